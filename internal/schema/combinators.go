package schema

import (
	"cmp"
	"slices"

	"toolsift/internal/schema/jsontree"
)

// checkInPlace applies the subschemas that n has for v itself.
func (w *walk) checkInPlace(n *node, v *jsontree.Value, m mode) (o outcome) {
	for _, s := range n.all {
		o.add(w.check(s, v, m))
	}
	for _, s := range w.conditionals(n, v) {
		o.add(w.check(s, v, m))
	}
	if n.anyOf != nil && len(w.holding(n.anyOf, v, m.quiet())) == 0 {
		o.add(w.failUnion(n.anyOf, v, m))
	}
	if n.oneOf != nil {
		// An excuse can supply the one match, but not a second.
		if len(w.holding(n.oneOf, v, literal)) > 1 {
			o.add(w.fail(m, Issue{Kind: Rule, Value: v, detail: ambiguityText(n.oneOf)}))
		} else if len(w.holding(n.oneOf, v, m.quiet())) == 0 {
			o.add(w.failUnion(n.oneOf, v, m))
		}
	}
	if n.not != nil && w.check(n.not, v, literal).holds() {
		o.add(w.fail(m, Issue{Kind: Rule, Value: v, detail: exclusionText(n.not, v)}))
	}
	return o
}

// conditionals returns the `then`, `else` and dependent subschemas that v sets off.
func (w *walk) conditionals(n *node, v *jsontree.Value) []*node {
	var found []*node
	if n.when != nil {
		branch := n.els
		if w.recall(n.when, v, literal).holds() {
			branch = n.then
		}
		if branch != nil {
			found = append(found, branch)
		}
	}
	w.spend(len(n.dependents))
	for _, d := range n.dependents {
		if v.Member(d.key) != nil {
			found = append(found, d.schema)
		}
	}
	return found
}

// holding returns the alternatives that v satisfies.
func (w *walk) holding(union []*node, v *jsontree.Value, m mode) []*node {
	var found []*node
	for _, s := range union {
		if w.recall(s, v, m).holds() {
			found = append(found, s)
		}
	}
	return found
}

// meant returns the alternatives that v was most likely meant for, when it
// satisfies none. Several means that a tag tells them apart and matches none.
func (w *walk) meant(union []*node, v *jsontree.Value, m mode) []*node {
	var tagged, untagged []*node
	for _, s := range union {
		switch o := w.recall(s, v, m); {
		case o.alien:
		case o.tag != nil:
			tagged = append(tagged, s)
		default:
			untagged = append(untagged, s)
		}
	}
	if len(untagged) == 0 {
		return tagged
	}
	return []*node{slices.MinFunc(untagged, func(a, b *node) int {
		return cmp.Or(w.keysKnown(b, v)-w.keysKnown(a, v), w.recall(a, v, m).faults-w.recall(b, v, m).faults)
	})}
}

// keysKnown counts the members of v that an alternative names.
func (w *walk) keysKnown(n *node, v *jsontree.Value) int {
	if v.Kind != jsontree.Object {
		return 0
	}
	parts, known := w.parts(n), 0
	for _, member := range v.Children {
		if w.isDeclared(parts, member.Key) {
			known++
		}
	}
	return known
}

// parts returns n and what it includes by reference or allOf.
func (w *walk) parts(n *node) []*node {
	parts := reach([]*node{n}, func(part *node) []*node { return part.all })
	w.spend(len(parts))
	return parts
}

// failUnion explains why v satisfies no alternative.
func (w *walk) failUnion(union []*node, v *jsontree.Value, m mode) outcome {
	meant := w.meant(union, v, m.quiet())
	switch len(meant) {
	case 0:
		return w.mismatch(v, m, union...)
	case 1:
		return w.recall(meant[0], v, m)
	}
	first := w.recall(meant[0], v, m.quiet())
	var tags []*node
	for _, s := range meant {
		if o := w.recall(s, v, m.quiet()); o.tag == first.tag {
			tags = append(tags, o.tagSchema)
		}
	}
	w.mismatch(first.tag, m, tags...)
	return first
}

// companions returns the subschemas that describe v along with n, in groups.
// Every group applies; within a group, any one member is enough.
func (w *walk) companions(n *node, v *jsontree.Value, m mode) [][]*node {
	var groups [][]*node
	for _, list := range [][]*node{n.all, w.conditionals(n, v)} {
		for i := range list {
			groups = append(groups, list[i:i+1])
		}
	}
	for _, union := range [][]*node{n.anyOf, n.oneOf} {
		group := w.holding(union, v, m.quiet())
		if group == nil {
			group = w.meant(union, v, m.quiet())
		}
		if group != nil {
			groups = append(groups, group)
		}
	}
	w.spend(len(groups))
	return groups
}
