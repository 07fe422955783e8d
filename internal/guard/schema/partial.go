package schema

import (
	"cmp"
	"errors"
	"slices"
)

// A part of a schema that cannot be read costs only itself. The rest is enforced,
// and refuses nothing that the whole might have admitted.

// assertionKeywords are those that declare no key.
var assertionKeywords = append([]string{"type", "enum", "uniqueItems", "required"}, numberKeywords...)

// skip notes that one of n's keywords is not enforced.
func (b *builder) skip(n *node, keyword string, cause error) {
	b.skipped = cmp.Or(b.skipped, cause)
	b.partial = append(b.partial, n)
	switch keyword {
	case "properties", hiddenPatternProperties:
		n.additionalProperties = nil
	case "prefixItems":
		n.items = nil
	}
	n.incomplete = n.incomplete || keyword != hiddenPattern && !slices.Contains(assertionKeywords, keyword)
}

// cutLoops keeps n from being applied to a value again while it is being applied
// to that value. finished holds false for the nodes on the current path.
func (b *builder) cutLoops(n *node, finished map[*node]bool) {
	if _, seen := finished[n]; seen {
		return
	}
	finished[n] = false
	for _, next := range n.inPlace() {
		if done, seen := finished[next]; seen && !done {
			n.all, n.anyOf, n.oneOf, n.dependents = nil, nil, nil, nil
			n.not, n.when, n.then, n.els = nil, nil, nil, nil
			b.skip(n, hiddenRef, errors.New("a reference leads back to itself without entering the value"))
			break
		}
		b.cutLoops(next, finished)
	}
	finished[n] = true
}

// loosen drops the rules that would refuse more because a subschema of theirs,
// which is only partly enforced, admits more.
func (b *builder) loosen() {
	affected := reach(b.partial, func(n *node) []*node { return b.parents[n] })
	partial := map[*node]bool{}
	for _, n := range affected {
		partial[n] = true
	}
	for _, n := range affected {
		if partial[n.not] {
			n.not = nil
		}
		if partial[n.when] {
			n.when, n.then, n.els, n.incomplete = nil, nil, nil, true
		}
		if partial[n.contains] {
			n.maxContains = -1
		}
		if n.oneOf != nil && slices.ContainsFunc(n.oneOf.alternatives, func(s *node) bool { return partial[s] }) {
			n.all, n.oneOf = append(n.all, &node{anyOf: n.oneOf}), nil
		}
	}
}
