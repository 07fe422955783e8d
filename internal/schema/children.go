package schema

import (
	"fmt"
	"slices"

	"toolsift/internal/schema/jsontree"
)

// schemasFor returns the subschemas that n itself gives to a member or an item,
// in the empty buffer found.
func (w *walk) schemasFor(found []*node, n *node, child *jsontree.Value) []*node {
	if child.Parent.Kind == jsontree.Array {
		if child.Index < len(n.prefixItems) {
			found = append(found, n.prefixItems[child.Index])
		} else if n.items != nil {
			found = append(found, n.items)
		}
		return found
	}
	if s := n.properties[child.Key]; s != nil {
		found = append(found, s)
	}
	for _, p := range n.patternProperties {
		if w.matches(p.pattern, child.Key) {
			found = append(found, p.schema)
		}
	}
	if len(found) == 0 && n.additionalProperties != nil {
		found = append(found, n.additionalProperties)
	}
	return found
}

func (w *walk) checkObject(n *node, v *jsontree.Value, m mode) (o outcome) {
	w.spend(len(n.required))
	for _, key := range n.required {
		if v.Member(key) == nil {
			o.add(w.fail(m, Issue{Kind: Missing, Value: v, key: key, schemas: []*node{n}}))
		}
	}
	for _, member := range v.Children {
		for _, s := range w.schemasFor(make([]*node, 0, 1), n, member) {
			o.add(w.checkMember(n, s, member, m))
		}
		if n.propertyNames == nil {
			continue
		}
		name := &jsontree.Value{Kind: jsontree.String, Text: member.Key}
		if !w.check(n.propertyNames, name, m.quiet()).holds() {
			o.add(w.fail(m, Issue{Kind: Rule, Value: member, detail: nameText(n.propertyNames)}))
		}
	}
	return o
}

// checkMember applies s, which the object's schema n gives to the member.
func (w *walk) checkMember(n, s *node, member *jsontree.Value, m mode) (o outcome) {
	if s.never {
		return w.fail(m, Issue{Kind: Invented, Value: member, schemas: []*node{n}})
	}
	first := len(w.issues)
	result := w.check(s, member, m)
	if result.holds() {
		return o
	}
	o.count(result)
	if s != n.properties[member.Key] {
		return o
	}
	if result.alien && s.isConstant() {
		o.tag, o.tagSchema = member, s
	}
	if member.Kind == jsontree.Null && !slices.Contains(n.required, member.Key) {
		for i := first; i < len(w.issues); i++ {
			w.issues[i].Optional = true
		}
	}
	return o
}

// isConstant reports whether n, or what it merely refers to, admits one value.
func (n *node) isConstant() bool {
	const maxReferences = 4
	for i := 0; i < maxReferences && n.choices == nil && len(n.all) == 1; i++ {
		n = n.all[0]
	}
	return n.choices != nil && len(n.members()) == 1
}

func (w *walk) checkArray(n *node, v *jsontree.Value, m mode) (o outcome) {
	contained := 0
	for _, item := range v.Children {
		for _, s := range w.schemasFor(make([]*node, 0, 1), n, item) {
			o.count(w.check(s, item, m))
		}
		if n.itemChoices != nil {
			o.count(w.check(n.itemChoices, item, m))
		}
		if w.isContained(n, item) {
			contained++
		}
	}
	const text = "must have at %s %d items that match the schema's `contains`, not %d"
	switch {
	case n.contains == nil:
	case contained < n.minContains:
		o.add(w.fail(m, Issue{Kind: Rule, Value: v, detail: fmt.Sprintf(text, "least", n.minContains, contained)}))
	case n.maxContains >= 0 && contained > n.maxContains:
		o.add(w.fail(m, Issue{Kind: Rule, Value: v, detail: fmt.Sprintf(text, "most", n.maxContains, contained)}))
	}
	return o
}

func (w *walk) isContained(n *node, child *jsontree.Value) bool {
	return n.contains != nil && child.Parent.Kind == jsontree.Array && w.recall(n.contains, child, literal).holds()
}

// unevaluatedFor returns n's subschema for the children of v that nothing else
// describes, or nil.
func (n *node) unevaluatedFor(v *jsontree.Value) *node {
	switch v.Kind {
	case jsontree.Object:
		return n.unevaluatedProperties
	case jsontree.Array:
		return n.unevaluatedItems
	}
	return nil
}

func (w *walk) checkUnevaluated(n *node, v *jsontree.Value, m mode) (o outcome) {
	s := n.unevaluatedFor(v)
	if s == nil {
		return o
	}
	parts := w.evaluators(n, v, m)
	for _, child := range v.Children {
		switch {
		case w.isEvaluated(parts, child):
		case s.never && v.Kind == jsontree.Object:
			o.add(w.fail(m, Issue{Kind: Invented, Value: child, schemas: parts}))
		default:
			o.count(w.check(s, child, m))
		}
	}
	return o
}

// evaluators returns n, and then the subschemas that describe v along with it.
func (w *walk) evaluators(n *node, v *jsontree.Value, m mode) []*node {
	return reach([]*node{n}, func(part *node) []*node {
		next := slices.Concat(w.companions(part, v, m)...)
		if part.when != nil && w.recall(part.when, v, literal).holds() {
			next = append(next, part.when)
		}
		return next
	})
}

func (w *walk) isEvaluated(evaluators []*node, child *jsontree.Value) bool {
	w.spend(len(evaluators))
	for i, part := range evaluators {
		if i > 0 && part.unevaluatedFor(child.Parent) != nil || w.isContained(part, child) ||
			len(w.schemasFor(nil, part, child)) > 0 {
			return true
		}
	}
	return false
}
