package guard

import (
	"strings"

	"toolsift/internal/guard/schema/jsontree"
)

// ungrounded returns the scalars under the paths that neither occur in the
// conversation nor are among the defaults.
func ungrounded(root *jsontree.Value, paths []string, defaults map[*jsontree.Value]bool, c *Conversation) []*jsontree.Value {
	g := grounding{conversation: c, defaults: defaults}
	for _, path := range paths {
		g.visit(root, strings.ReplaceAll(strings.TrimSpace(path), "[]", ""))
	}
	return g.found
}

type grounding struct {
	conversation *Conversation
	defaults     map[*jsontree.Value]bool
	found        []*jsontree.Value
}

// visit checks what path names within v, or all of v once path is empty. A
// path passes through arrays, to every item.
func (g *grounding) visit(v *jsontree.Value, path string) {
	if len(g.found) > maxFaults || g.defaults[v] {
		return
	}
	if path == "" && v.IsScalar() && v.Kind != jsontree.Null && !g.conversation.gives(v) {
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
