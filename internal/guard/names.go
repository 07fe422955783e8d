package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// namespaces are what models put before a tool's name when their prompt format
// shows through. Any other prefix may name a different tool.
var namespaces = []string{"functions", "function", "tools", "tool", "default_api"}

const ambiguous = -1

// Names finds the declared name that a model meant. It is safe for concurrent use.
type Names struct {
	names  []string
	exact  map[string]int
	folded map[string]int // ambiguous where several names fold alike
}

// NewNames indexes names, which it keeps. Of equal names, the first counts.
func NewNames(names []string) *Names {
	n := &Names{names: names, exact: make(map[string]int, len(names)), folded: make(map[string]int, len(names))}
	for i, name := range names {
		if _, repeated := n.exact[name]; repeated {
			continue
		}
		n.exact[name] = i
		key := fold(name)
		if _, taken := n.folded[key]; taken {
			i = ambiguous
		}
		n.folded[key] = i
	}
	return n
}

// Resolve returns the index of the name that was called: the exact one, or else
// the only one that differs just in case, separators or a prefix such as
// `functions.`.
func (n *Names) Resolve(called string) (index int, ok bool) {
	if i, ok := n.exact[called]; ok {
		return i, true
	}
	called = strings.TrimSpace(called)
	for _, name := range []string{called, withoutNamespace(called)} {
		if i, ok := n.exact[name]; ok {
			return i, true
		}
		if i, ok := n.folded[fold(name)]; ok {
			return max(i, 0), i != ambiguous
		}
	}
	return 0, false
}

// respell returns the only name that differs from key just in case or separators.
func (n *Names) respell(key string) (string, bool) {
	if i, ok := n.folded[fold(key)]; ok && i != ambiguous {
		return n.names[i], true
	}
	return "", false
}

// Nearest returns up to three names that resemble the one called, closest first.
func (n *Names) Nearest(called string) []string {
	const maxNearest, minContained = 3, 3
	type candidate struct{ index, distance int }

	target := fold(withoutNamespace(clip(strings.TrimSpace(called))))
	var near []candidate
	for name, i := range n.exact {
		name = fold(clip(name))
		distance := levenshtein.ComputeDistance(name, target)
		contained := min(len(name), len(target)) >= minContained &&
			(strings.Contains(name, target) || strings.Contains(target, name))
		if contained || 2*distance <= max(len(name), len(target)) {
			near = append(near, candidate{i, distance})
		}
	}
	slices.SortFunc(near, func(a, b candidate) int { return cmp.Or(a.distance-b.distance, a.index-b.index) })
	var names []string
	for _, c := range near[:min(len(near), maxNearest)] {
		names = append(names, n.names[c.index])
	}
	return names
}

func withoutNamespace(name string) string {
	if i := strings.IndexAny(name, ".:/"); i > 0 && slices.Contains(namespaces, strings.ToLower(name[:i])) {
		return name[i+1:]
	}
	return name
}

var separators = strings.NewReplacer("_", "", "-", "", ".", "", " ", "")

// fold drops case and the separators between words. A leading one stays,
// since `_id` and `id` are different names.
func fold(name string) string {
	rest := strings.TrimLeft(name, "_-.")
	return name[:len(name)-len(rest)] + strings.ToLower(separators.Replace(rest))
}
