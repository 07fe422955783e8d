package schema

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolsift/internal/guard/schema/jsontree"
)

// survey calls visit with v and the subschemas that describe it, and then does
// so for v's children unless visit returns false. An alternative that a value
// does not take describes nothing. Scalars are visited only if withScalars is set.
//
// The subschemas are kept on the stack w.applied, so a survey holds only those
// of the values on one path. Those that v's parent gives it start at first.
func (w *walk) survey(v *jsontree.Value, first int, withScalars bool, visit func(v *jsontree.Value, applied []*node) bool) {
	applied := w.addCompanions(v, first)
	if len(applied) > 0 && visit(v, applied) {
		for _, child := range v.Children {
			if child.IsScalar() && !withScalars || !w.spend(len(applied)) {
				continue
			}
			top := len(w.applied)
			for _, n := range applied {
				w.applied = w.describing(w.applied, n, child)
				if w.isContained(n, child) {
					w.applied = append(w.applied, n.contains)
				}
			}
			w.survey(child, top, withScalars, visit)
		}
	}
	w.applied = w.applied[:first]
}

// addCompanions completes the subschemas of v, which are on the stack from the
// index first on, and returns each of them once.
func (w *walk) addCompanions(v *jsontree.Value, first int) []*node {
	end := first
	for next := first; next < len(w.applied) && w.spend(1); next++ {
		n := w.applied[next]
		if n.shared {
			if w.lastSurveyed[n] == v {
				continue
			}
			w.lastSurveyed[n] = v
		}
		w.applied[end] = n
		end++
		for group := range w.companions(n, v, trying) {
			w.applied = append(w.applied, group...)
		}
		if n.when != nil {
			w.applied = append(w.applied, n.when) // A condition declares the keys that it reads.
		}
	}
	w.applied = w.applied[:end]
	return w.applied[first:]
}

// surveyAll runs a survey of the whole arguments.
func (w *walk) surveyAll(root *node, arguments *jsontree.Value, withScalars bool, visit func(*jsontree.Value, []*node) bool) {
	w.applied = append(make([]*node, 0, 8), root)
	w.lastSurveyed = map[*node]*jsontree.Value{}
	w.survey(arguments, 0, withScalars, visit)
}

// describing appends to found the subschemas that n gives to a child, including
// the one for unevaluated children.
func (w *walk) describing(found []*node, n *node, child *jsontree.Value) []*node {
	before := len(found)
	found = w.schemasFor(found, n, child)
	rest := n.unevaluatedFor(child.Parent)
	if rest != nil && len(found) == before && !w.isEvaluated(w.evaluators(n, child.Parent, trying), child) {
		return append(found, rest)
	}
	return found
}

// findInvented reports the keys of closed objects that no subschema declares.
// A key that one of the descriptions names is declared, if it is at the top
// level and the schema lists no property there.
func (w *walk) findInvented(root *node, arguments *jsontree.Value, descriptions ...string) {
	refused := map[*jsontree.Value][]int{} // These are the Invented issues so far, by object.
	for i, issue := range w.issues {
		if issue.Kind == Invented {
			refused[issue.Value.Parent] = append(refused[issue.Value.Parent], i)
		}
	}
	w.surveyAll(root, arguments, false, func(v *jsontree.Value, applied []*node) bool {
		if w.isAnyDefault(applied, v) {
			return false
		}
		for _, i := range refused[v] {
			if member := w.issues[i].Value; w.rivals(applied, member) != nil {
				w.issues[i] = mixture(member)
			}
		}
		undeclared := w.undeclared(applied, v)
		if v.Parent == nil && !slices.ContainsFunc(applied, (*node).hasProperties) {
			undeclared = slices.DeleteFunc(undeclared, func(member *jsontree.Value) bool { return w.isNamedIn(descriptions, member.Key) })
		}
		if len(undeclared) > 0 && w.isClosed(root, v) {
			applied = slices.Clone(applied) // The issues outlive the stack.
			for _, member := range undeclared {
				w.failUndeclared(applied, member)
			}
		}
		return true
	})
}

func (w *walk) isAnyDefault(nodes []*node, v *jsontree.Value) bool {
	return slices.ContainsFunc(nodes, func(n *node) bool { return w.isDefault(n, v) })
}

// isNamedIn reports whether key stands as a whole word in one of the texts.
func (w *walk) isNamedIn(texts []string, key string) bool {
	continuesWord := func(r rune, _ int) bool {
		return r == '_' || unicode.IsDigit(r) || unicode.Is(unicode.Latin, r)
	}
	for _, text := range texts {
		w.spend(len(text) / bytesPerStep)
		for from := 0; key != "" && w.spend(1); from++ {
			skip := strings.Index(text[from:], key)
			if skip < 0 {
				break
			}
			from += skip
			if !continuesWord(utf8.DecodeLastRuneInString(text[:from])) && !continuesWord(utf8.DecodeRuneInString(text[from+len(key):])) {
				return true
			}
		}
	}
	return false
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
	return n.hasProperties() || n.properties != nil && v.Parent == nil
}

func (n *node) hasProperties() bool { return len(n.properties) > 0 }

// opens reports whether n provides for keys that it does not list.
func (n *node) opens() bool {
	allows := func(s *node) bool { return s != nil && !s.never }
	return n.incomplete || allows(n.additionalProperties) || allows(n.unevaluatedProperties) || allows(n.propertyNames)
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
		closed = slices.ContainsFunc(w.describing(nil, n, path[1]), func(s *node) bool { return w.closes(s, path[1:], known) })
	}
	leavesFree := func(s *node) bool { return !w.closes(s, path, known) }
	for group := range w.companions(n, v, trying) {
		closed = closed || !slices.ContainsFunc(group, leavesFree)
	}
	w.depth--
	known[visit{n: n, v: v}] = closed
	return closed
}

// rivals returns the schemas that list a member in alternatives which its object
// does not take, unless a tag in another member rules them out.
func (w *walk) rivals(applied []*node, member *jsontree.Value) []*node {
	var found []*node
	w.spend(len(applied))
	for _, n := range applied {
		for _, alternative := range slices.Concat(n.anyOf.candidates(member.Parent), n.oneOf.candidates(member.Parent)) {
			o := w.recall(alternative, member.Parent, trying)
			if o.typeMismatch || o.tag != nil && o.tag != member || w.stopped {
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

// failUndeclared reports a key that none of the applied subschemas declares. It
// is invented only if no other alternative declares it either.
func (w *walk) failUndeclared(applied []*node, member *jsontree.Value) {
	rivals := w.rivals(applied, member)
	accepts := func(n *node) bool { return w.check(n.properties[member.Key], member, trying).holds() }
	switch {
	case rivals == nil:
		w.fail(reporting, Issue{Kind: Invented, Value: member, schemas: applied})
	case slices.ContainsFunc(rivals, accepts):
		w.fail(reporting, mixture(member))
	default:
		// Its value is why the alternative that declares it was not taken.
		w.checkMember(rivals[0], rivals[0].properties[member.Key], member, reporting)
	}
}

// mixture is the issue of a key that belongs to another alternative than the
// one taken. Such a key is not invented, and dropping it would be a guess.
func mixture(member *jsontree.Value) Issue {
	return Issue{Kind: Rule, Value: member, detail: mixtureText}
}
