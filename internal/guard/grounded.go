package guard

import (
	"slices"
	"strings"
	"sync"

	"toolsift/internal/schema"
	"toolsift/internal/schema/jsontree"
)

// ungrounded returns the scalars under the paths that neither occur in the
// conversation nor are a schema's default.
func ungrounded(root *jsontree.Value, paths []string, r rules, said func() []string) []*jsontree.Value {
	g := grounding{conversation: sync.OnceValue(func() *conversation {
		if said == nil {
			return newConversation(nil)
		}
		return newConversation(said())
	})}
	for _, s := range []*schema.Schema{r.client, r.extra} {
		if s != nil {
			g.defaults = append(g.defaults, s.Defaults(root, r.budget))
		}
	}
	for _, path := range paths {
		g.visit(root, strings.ReplaceAll(strings.TrimSpace(path), "[]", ""))
	}
	return g.found
}

type grounding struct {
	conversation func() *conversation
	defaults     []func(*jsontree.Value) bool
	found        []*jsontree.Value
}

func (g *grounding) isDefault(v *jsontree.Value) bool {
	return slices.ContainsFunc(g.defaults, func(test func(*jsontree.Value) bool) bool { return test(v) })
}

// visit checks what path names within v, or all of v once path is empty. A
// path passes through arrays, to every item.
func (g *grounding) visit(v *jsontree.Value, path string) {
	if len(g.found) > maxFaults || g.isDefault(v) {
		return
	}
	if path == "" && v.IsScalar() && v.Kind != jsontree.Null && !g.conversation().gives(v) {
		g.found = append(g.found, v)
	}
	for _, child := range v.Children {
		if path == "" || v.Kind == jsontree.Array {
			g.visit(child, path)
		} else if rest, ok := cutKey(path, child.Key); ok {
			g.visit(child, rest)
		}
	}
}

// cutKey removes a key from the start of a path. Letter case is ignored, or a
// slip of the operator's would silently enforce nothing.
func cutKey(path, key string) (rest string, ok bool) {
	if len(path) < len(key) || !strings.EqualFold(path[:len(key)], key) {
		return "", false
	}
	rest, dotted := strings.CutPrefix(path[len(key):], ".")
	return rest, dotted || rest == ""
}
