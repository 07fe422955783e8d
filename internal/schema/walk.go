package schema

import (
	"errors"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"toolsift/internal/schema/jsontree"
)

// Limits on a walk. A step is about the work of applying one subschema to one
// scalar.
const (
	maxSteps     = 4_000_000
	bytesPerStep = 16
	maxWalkDepth = 20_000
)

// mode says how a subschema is applied.
type mode uint8

const (
	reporting mode = iota // issues are recorded
	trying                // only the outcome matters
	literal               // as trying, but a default or `nullable` excuses nothing
)

// quiet returns the mode for trying a subschema that need not hold.
func (m mode) quiet() mode { return max(m, trying) }

// walk is the state of one check.
type walk struct {
	issues   []Issue
	outcomes map[visit]outcome

	applied       map[*jsontree.Value][]*node // filled by survey
	surveyed      map[visit]bool
	surveyScalars bool

	steps     int
	depth     int
	budget    *Budget
	exhausted bool   // a limit is reached, and outcomes mean nothing
	stalled   *Issue // the match that reached it, if one did
}

type visit struct {
	n *node
	v *jsontree.Value
	m mode
}

// outcome says how far a value is from satisfying a subschema, which picks the
// alternative of a union that the model most likely meant.
type outcome struct {
	faults int
	alien  bool // the value has the wrong type, or is none of the choices

	// A member that is not the constant which tags this alternative.
	tag       *jsontree.Value
	tagSchema *node
}

func (o outcome) holds() bool { return o.faults == 0 }

// add merges the outcome of another subschema for the same value.
func (o *outcome) add(other outcome) {
	o.count(other)
	o.alien = o.alien || other.alien
	if o.tag == nil {
		o.tag, o.tagSchema = other.tag, other.tagSchema
	}
}

// count merges the outcome for one of the value's children. Shared subschemas
// can double the count at each level, hence the cap.
func (o *outcome) count(child outcome) { o.faults = min(o.faults+child.faults, 1<<20) }

// spend counts steps, and reports whether the walk may go on.
func (w *walk) spend(steps int) bool {
	w.steps += steps
	w.exhausted = w.exhausted || w.steps > maxSteps || w.depth > maxWalkDepth
	return !w.exhausted
}

// fail records an issue, if the mode asks for it.
func (w *walk) fail(m mode, issue Issue) outcome {
	if m == reporting {
		w.issues = append(w.issues, issue)
	}
	return outcome{faults: 1}
}

// check applies n to v. Only a shared node can meet a value twice, so
// remembering those outcomes keeps the walk polynomial.
func (w *walk) check(n *node, v *jsontree.Value, m mode) outcome {
	if n.shared {
		return w.recall(n, v, m)
	}
	return w.apply(n, v, m)
}

// recall applies n to v at most once.
func (w *walk) recall(n *node, v *jsontree.Value, m mode) outcome {
	o, ok := w.outcomes[visit{n, v, m}]
	if !ok {
		o = w.apply(n, v, m)
		if w.outcomes == nil {
			w.outcomes = map[visit]outcome{}
		}
		w.outcomes[visit{n, v, m}] = o
	}
	w.spend(1)
	return o
}

func (w *walk) apply(n *node, v *jsontree.Value, m mode) outcome {
	if !w.spend(1+len(v.Children)) || m != literal && w.excuses(n, v) {
		return outcome{}
	}
	if !w.admits(n, v) {
		return w.mismatch(v, m, n)
	}
	w.depth++
	o := w.checkBounds(n, v, m)
	switch v.Kind {
	case jsontree.Object:
		o.add(w.checkObject(n, v, m))
	case jsontree.Array:
		o.add(w.checkArray(n, v, m))
	}
	o.add(w.checkInPlace(n, v, m))
	o.add(w.checkUnevaluated(n, v, m))
	w.depth--
	return o
}

// mismatch fails a value that is of a sort which none of the nodes admits.
func (w *walk) mismatch(v *jsontree.Value, m mode, nodes ...*node) outcome {
	if m == reporting {
		want := expectation(nodes...)
		w.spend(want.nodes + len(want.Choices)/bytesPerStep)
		w.fail(m, Issue{Kind: want.kind(), Value: v, Want: want})
	}
	return outcome{faults: 1, alien: true}
}

// excuses reports whether the schema's author accepts v whatever else n says.
func (w *walk) excuses(n *node, v *jsontree.Value) bool {
	return n.nullable && v.Kind == jsontree.Null || w.isDefault(n, v)
}

func (w *walk) isDefault(n *node, v *jsontree.Value) bool {
	if n.fallback == nil {
		return false
	}
	if text, ok := n.fallback.Constant[0].(string); ok { // spares the library building an error
		return v.Kind == jsontree.String && v.Text == text
	}
	return w.assert(n.fallback, v) == nil
}

// admits reports whether v has one of n's types and is one of its choices.
func (w *walk) admits(n *node, v *jsontree.Value) bool {
	if n.never || n.types != nil && n.types.Validate(specimen(v)) != nil {
		return false
	}
	if n.choices == nil || n.itemChoices != nil && v.Kind == jsontree.Array {
		return true
	}
	cost := n.cost
	if v.Kind == jsontree.Number { // the library parses it anew for each member
		cost *= 1 + len(v.Text)/bytesPerStep
	}
	return w.spend(cost) && w.assert(n.choices, v) == nil
}

// specimen returns a value of v's type, without decoding a container.
func specimen(v *jsontree.Value) any {
	switch v.Kind {
	case jsontree.Object:
		return object(nil)
	case jsontree.Array:
		return []any(nil)
	}
	return v.Plain()
}

// assert has the library decide assertions that may read all of v.
func (w *walk) assert(s *jsonschema.Schema, v *jsontree.Value) error {
	size := len(v.Text)/bytesPerStep + len(v.Children)
	if s.UniqueItems {
		size += (v.End - v.Start) / bytesPerStep
	}
	w.spend(size)
	return s.Validate(v.Plain())
}

func (w *walk) checkBounds(n *node, v *jsontree.Value, m mode) (o outcome) {
	if n.bounds != nil {
		if broken, ok := errors.AsType[*jsonschema.ValidationError](w.assert(n.bounds, v)); ok {
			for _, cause := range causes(broken) {
				o.add(w.fail(m, Issue{Kind: Range, Value: v, detail: boundText(n.bounds, cause)}))
			}
		}
	}
	if n.pattern == nil || v.Kind != jsontree.String || w.exhausted {
		return o
	}
	if ok := w.matches(n.pattern, v.Text); w.exhausted {
		w.stalled = &Issue{Kind: Limit, Value: v, detail: "takes too long to check; it " + patternText(n.pattern)}
	} else if !ok {
		o.add(w.fail(m, Issue{Kind: Pattern, Value: v, detail: patternText(n.pattern)}))
	}
	return o
}
