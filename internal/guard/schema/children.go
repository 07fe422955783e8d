package schema

import (
	"fmt"
	"slices"

	"toolsift/internal/guard/schema/jsontree"
)

// schemasFor appends to found the subschemas that n itself gives to a member or
// an item.
func (w *walk) schemasFor(found []*node, n *node, child *jsontree.Value) []*node {
	before := len(found)
	if child.Parent.Kind == jsontree.Array {
		if int(child.Index) < len(n.prefixItems) {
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
	if len(found) == before && n.additionalProperties != nil {
		found = append(found, n.additionalProperties)
	}
	return found
}

func (w *walk) checkObject(n *node, v *jsontree.Value, m mode) (o outcome) {
	if !w.spendOnSearches(len(n.required), v) {
		return o
	}
	for _, key := range n.required {
		if v.Member(key) == nil {
			o.add(w.fail(m, Issue{Kind: Missing, Value: v, Key: key, Nullable: m == reporting && w.isNullable(n.properties[key]), schemas: []*node{n}}))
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

// isNullable reports whether a property says that it takes null, and has no
// other default that leaving it out could stand for.
func (w *walk) isNullable(property *node) bool {
	if property == nil || property.defaultValue != nil && property.defaultValue.members[0] != nil {
		return false
	}
	want := w.expectation(property)
	return slices.Contains(want.Types, "null") || slices.Contains(want.Choices, nil)
}

// checkMember applies s, which the object's schema n gives to the member.
func (w *walk) checkMember(n, s *node, member *jsontree.Value, m mode) (o outcome) {
	if s.never {
		if s == n.additionalProperties && w.allowsUndeclared(m) {
			return o
		}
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
	if result.typeMismatch && s.isConstant() {
		o.tag, o.tagSchema = member, s
	}
	if member.IsScalar() && first < len(w.issues) && !slices.Contains(n.required, member.Key) {
		for i := first; i < len(w.issues); i++ {
			w.issues[i].Optional = true
		}
	}
	return o
}

// allowsUndeclared reports whether a key passes although the schema forbids all
// that it does not declare.
func (w *walk) allowsUndeclared(m mode) bool { return w.keys == Open && m != literal }

// isConstant reports whether n, or what it merely refers to, admits one value.
func (n *node) isConstant() bool {
	n = n.target()
	return n.choices != nil && len(n.choices.members) == 1
}

// target follows a few references from n, until one lists choices.
func (n *node) target() *node {
	const maxReferences = 4
	for i := 0; i < maxReferences && n.choices == nil && len(n.all) == 1; i++ {
		n = n.all[0]
	}
	return n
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
			if !w.allowsUndeclared(m) {
				o.add(w.fail(m, Issue{Kind: Invented, Value: child, schemas: parts}))
			}
		default:
			o.count(w.check(s, child, m))
		}
	}
	return o
}

// evaluators returns n, and then the subschemas that describe v along with it.
func (w *walk) evaluators(n *node, v *jsontree.Value, m mode) []*node {
	return reach([]*node{n}, func(part *node) []*node {
		next := slices.Concat(slices.Collect(w.companions(part, v, m))...)
		if part.when != nil && w.recall(part.when, v, literal).holds() {
			next = append(next, part.when)
		}
		return next
	})
}

func (w *walk) isEvaluated(evaluators []*node, child *jsontree.Value) bool {
	w.spend(len(evaluators))
	for i, part := range evaluators {
		if part.incomplete || i > 0 && part.unevaluatedFor(child.Parent) != nil || w.isContained(part, child) ||
			len(w.schemasFor(nil, part, child)) > 0 {
			return true
		}
	}
	return false
}
