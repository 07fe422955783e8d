package schema

import (
	"cmp"
	"iter"
	"slices"

	"toolsift/internal/guard/schema/jsontree"
)

// checkInPlace applies the subschemas that n has for v itself.
func (w *walk) checkInPlace(n *node, v *jsontree.Value, m mode) (o outcome) {
	for _, s := range n.all {
		o.add(w.check(s, v, m))
	}
	for _, s := range w.conditionals(n, v) {
		o.add(w.check(s, v, m))
	}
	if n.anyOf != nil && w.countHolding(n.anyOf, v, m.quiet(), 1) == 0 {
		o.add(w.failUnion(n.anyOf, v, m))
	}
	if n.oneOf != nil {
		// A default or `nullable` can supply the one match, but not a second.
		matches := w.countHolding(n.oneOf, v, literal, 2)
		if matches > 1 {
			o.add(w.fail(m, Issue{Kind: Rule, Value: v, detail: ambiguityText(n.oneOf.alternatives)}))
		} else if matches == 0 && w.countHolding(n.oneOf, v, m.quiet(), 1) == 0 {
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
	if !w.spendOnSearches(len(n.dependents), v) {
		return nil
	}
	for _, d := range n.dependents {
		if v.Member(d.key) != nil {
			found = append(found, d.schema)
		}
	}
	return found
}

// holding returns the alternatives that v satisfies.
func (w *walk) holding(u *union, v *jsontree.Value, m mode) []*node {
	var found []*node
	for _, s := range u.candidates(v) {
		if w.recall(s, v, m).holds() {
			found = append(found, s)
		}
	}
	return found
}

// countHolding counts the alternatives that v satisfies, up to limit.
func (w *walk) countHolding(u *union, v *jsontree.Value, m mode, limit int) (count int) {
	for _, s := range u.candidates(v) {
		if count < limit && w.recall(s, v, m).holds() {
			count++
		}
	}
	return count
}

// likeliest returns the alternatives that v was most likely meant for, when it
// satisfies none. If it returns several, a tag tells them apart and matches
// none of them. certain is set if nothing else could have been meant.
func (w *walk) likeliest(u *union, v *jsontree.Value, m mode) (_ []*node, certain bool) {
	var wrongTag, possible []*node
	for _, s := range u.candidates(v) {
		o := w.recall(s, v, m)
		switch {
		case o.typeMismatch:
		case o.tag != nil:
			wrongTag = append(wrongTag, s)
		default:
			possible = append(possible, s)
		}
	}
	if len(possible) == 0 {
		return wrongTag, false
	}
	best := slices.MinFunc(possible, func(a, b *node) int {
		return cmp.Or(w.keysKnown(b, v)-w.keysKnown(a, v), w.recall(a, v, m).faults-w.recall(b, v, m).faults)
	})
	return []*node{best}, len(possible) == 1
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
func (w *walk) failUnion(u *union, v *jsontree.Value, m mode) outcome {
	likeliest, certain := w.likeliest(u, v, m.quiet())
	switch len(likeliest) {
	case 0:
		return w.mismatch(v, m, u.alternatives...)
	case 1:
		first := len(w.issues)
		o := w.recall(likeliest[0], v, m)
		for i := first; i < len(w.issues) && !certain; i++ {
			w.issues[i].Nullable = false // Adding the key would choose the alternative.
		}
		return o
	}
	first := w.recall(likeliest[0], v, m.quiet())
	var tags []*node
	for _, s := range likeliest {
		if o := w.recall(s, v, m.quiet()); o.tag == first.tag {
			tags = append(tags, o.tagSchema)
		}
	}
	w.mismatch(first.tag, m, tags...)
	return first
}

// companions yields the subschemas that describe v along with n, in groups.
// Every group applies; within a group, any one member is enough.
func (w *walk) companions(n *node, v *jsontree.Value, m mode) iter.Seq[[]*node] {
	return func(yield func([]*node) bool) {
		for _, list := range [...][]*node{n.all, w.conditionals(n, v)} {
			for i := range list {
				if !w.spend(1) || !yield(list[i:i+1]) {
					return
				}
			}
		}
		for _, u := range [...]*union{n.anyOf, n.oneOf} {
			if u == nil {
				continue
			}
			group := w.holding(u, v, m.quiet())
			if group == nil {
				group, _ = w.likeliest(u, v, m.quiet())
			}
			if group != nil && !yield(group) {
				return
			}
		}
	}
}
