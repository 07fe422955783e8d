package schema

import (
	"slices"

	"toolsift/internal/schema/jsontree"
)

// survey records which subschemas describe each container within v. An
// alternative that the value does not take describes nothing.
func (w *walk) survey(n *node, v *jsontree.Value) {
	if v.IsScalar() && !w.surveyScalars || w.surveyed[visit{n: n, v: v}] || !w.spend(1+len(v.Children)) {
		return
	}
	if w.applied == nil {
		w.applied = map[*jsontree.Value][]*node{}
	}
	if n.shared {
		if w.surveyed == nil {
			w.surveyed = map[visit]bool{}
		}
		w.surveyed[visit{n: n, v: v}] = true
	}
	w.applied[v] = append(w.applied[v], n)

	w.depth++
	for _, group := range w.companions(n, v, trying) {
		for _, s := range group {
			w.survey(s, v)
		}
	}
	if n.when != nil {
		w.survey(n.when, v) // a condition declares the keys that it reads
	}
	for _, child := range v.Children {
		if child.IsScalar() && !w.surveyScalars {
			continue
		}
		for _, s := range w.describing(n, child) {
			w.survey(s, child)
		}
		if w.isContained(n, child) {
			w.survey(n.contains, child)
		}
	}
	w.depth--
}

// describing returns the subschemas that n gives to a child, including the one
// for unevaluated children.
func (w *walk) describing(n *node, child *jsontree.Value) []*node {
	found := w.schemasFor(nil, n, child)
	rest := n.unevaluatedFor(child.Parent)
	if rest != nil && found == nil && !w.isEvaluated(w.evaluators(n, child.Parent, trying), child) {
		return []*node{rest}
	}
	return found
}

// findInvented reports the keys of closed objects within v that no subschema
// declares. It follows survey.
func (w *walk) findInvented(root *node, v *jsontree.Value) {
	applied := w.applied[v]
	if applied == nil || slices.ContainsFunc(applied, func(n *node) bool { return w.isDefault(n, v) }) {
		return
	}
	if undeclared := w.undeclared(applied, v); undeclared != nil && w.isClosed(root, v) {
		for _, member := range undeclared {
			if !w.blameValue(member) {
				w.fail(reporting, Issue{Kind: Invented, Value: member, schemas: applied})
			}
		}
	}
	for _, child := range v.Children {
		if !child.IsScalar() {
			w.findInvented(root, child)
		}
	}
}

// undeclared returns the members of v that would be invented if v is closed.
func (w *walk) undeclared(applied []*node, v *jsontree.Value) []*jsontree.Value {
	lists := func(n *node) bool { return n.lists(v) }
	if v.Kind != jsontree.Object || !slices.ContainsFunc(applied, lists) || slices.ContainsFunc(applied, (*node).opens) {
		return nil
	}
	var found []*jsontree.Value
	for _, member := range v.Children {
		if !w.isDeclared(applied, member.Key) {
			found = append(found, member)
		}
	}
	return found
}

// lists reports whether n lists the properties of v. An empty list counts only
// at the top, where it stands for a tool without parameters.
func (n *node) lists(v *jsontree.Value) bool {
	return len(n.properties) > 0 || n.properties != nil && v.Parent == nil
}

// opens reports whether n provides for keys that it does not list.
func (n *node) opens() bool {
	allows := func(s *node) bool { return s != nil && !s.never }
	return allows(n.additionalProperties) || allows(n.unevaluatedProperties) || allows(n.propertyNames)
}

func (w *walk) isDeclared(nodes []*node, key string) bool {
	w.spend(len(nodes))
	return slices.ContainsFunc(nodes, func(n *node) bool {
		return n.named[key] ||
			slices.ContainsFunc(n.patternProperties, func(p patternProperty) bool { return w.matches(p.pattern, key) })
	})
}

// isClosed reports whether every way in which the arguments satisfy the schema
// lists the properties of target. One free-form alternative, at any level
// above, leaves it free.
func (w *walk) isClosed(root *node, target *jsontree.Value) bool {
	path := []*jsontree.Value{target}
	for v := target.Parent; v != nil; v = v.Parent {
		path = append(path, v)
	}
	slices.Reverse(path)
	return w.closes(root, path, map[visit]bool{})
}

// closes reports whether n, applied to the first value of path, closes the last.
func (w *walk) closes(n *node, path []*jsontree.Value, known map[visit]bool) (closed bool) {
	v := path[0]
	if closed, ok := known[visit{n: n, v: v}]; ok || !w.spend(1) {
		return closed
	}
	w.depth++
	if len(path) == 1 {
		closed = n.lists(v)
	} else {
		closed = slices.ContainsFunc(w.describing(n, path[1]), func(s *node) bool { return w.closes(s, path[1:], known) })
	}
	leavesFree := func(s *node) bool { return !w.closes(s, path, known) }
	for _, group := range w.companions(n, v, trying) {
		closed = closed || !slices.ContainsFunc(group, leavesFree)
	}
	w.depth--
	known[visit{n: n, v: v}] = closed
	return closed
}

// rivals returns the schemas that list a member in alternatives which its object
// does not take, unless a tag in another member rules them out.
func (w *walk) rivals(member *jsontree.Value) []*node {
	var found []*node
	applied := w.applied[member.Parent]
	w.spend(len(applied))
	for _, n := range applied {
		for _, alternative := range slices.Concat(n.anyOf, n.oneOf) {
			o := w.recall(alternative, member.Parent, trying)
			if o.alien || o.tag != nil && o.tag != member || w.exhausted {
				continue
			}
			for _, part := range w.parts(alternative) {
				if s := part.properties[member.Key]; s != nil && !s.never {
					found = append(found, part)
				}
			}
		}
	}
	return found
}

// blameValue handles a key that is undeclared only because its value spoils the
// alternative that declares it. It reports whether it found that to be so.
func (w *walk) blameValue(member *jsontree.Value) bool {
	rivals := w.rivals(member)
	accepts := func(n *node) bool { return w.check(n.properties[member.Key], member, trying).holds() }
	if rivals == nil || slices.ContainsFunc(rivals, accepts) {
		return false
	}
	w.checkMember(rivals[0], rivals[0].properties[member.Key], member, reporting)
	return true
}

// separateMixtures relabels the keys that belong to another alternative than
// the one taken. They are not invented, and dropping them would be a guess.
func (w *walk) separateMixtures() {
	for i, issue := range w.issues {
		if issue.Kind == Invented && w.rivals(issue.Value) != nil {
			w.issues[i] = Issue{Kind: Rule, Value: issue.Value, detail: mixtureText}
		}
	}
}
