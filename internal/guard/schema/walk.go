package schema

import (
	"context"
	"errors"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"toolsift/internal/guard/schema/jsontree"
	"toolsift/internal/guard/schema/pattern"
)

// These limit a walk. A step is about the work of applying one subschema to one
// scalar, and larger arguments get more of them.
const (
	baseSteps    = 4_000_000
	stepsPerByte = 16
	maxSteps     = 32_000_000
	bytesPerStep = 16 // One step reads this much text.
	maxWalkDepth = 20_000

	basePatternSteps    = 10_000_000
	patternStepsPerByte = 32

	// Issues past these are counted and not kept.
	baseIssues    = 1000
	bytesPerIssue = 16

	// An outcome is remembered only if it took minRememberedSteps. The rest are
	// cheaper to work out again than to keep.
	minRememberedSteps = 64
	maxRemembered      = 1 << 15
)

// mode says how a subschema is applied.
type mode uint8

const (
	reporting mode = iota // Issues are recorded.
	trying                // Only the outcome matters.
	literal               // Only the outcome matters, and defaults, `nullable` and Open allow nothing more.
)

// quiet returns the mode for trying a subschema that need not hold.
func (m mode) quiet() mode { return max(m, trying) }

// walk is the state of one check.
type walk struct {
	ctx     context.Context
	keys    Keys
	matcher *pattern.Matcher

	issues    []Issue
	maxIssues int
	wants     map[*node]*Want

	outcomes        map[visit]outcome
	rememberedSteps int // These steps went into outcomes that were remembered.

	applied      []*node                   // It is the stack of a survey.
	lastSurveyed map[*node]*jsontree.Value // It keeps a shared node from being applied twice.

	steps, maxSteps int
	nextPoll        int // At this step, ctx is next looked at.
	depth           int
	stopped         bool   // A limit is reached or ctx is done, so outcomes mean nothing.
	costlyMatch     *Issue // It is set if a pattern is what stopped the walk.
}

func newWalk(ctx context.Context, arguments *jsontree.Value) *walk {
	size := arguments.Size()
	return &walk{
		ctx:       ctx,
		matcher:   pattern.NewMatcher(ctx, basePatternSteps+size*patternStepsPerByte),
		maxIssues: baseIssues + size/bytesPerIssue,
		maxSteps:  min(baseSteps+size*stepsPerByte, maxSteps),
	}
}

type visit struct {
	n *node
	v *jsontree.Value
	m mode
}

// outcome says how far a value is from satisfying a subschema, which picks the
// alternative of a union that the model most likely meant.
type outcome struct {
	faults       int
	typeMismatch bool // The value has the wrong type, or is none of the choices.

	// tag is a member that differs from the constant which marks this alternative.
	tag       *jsontree.Value
	tagSchema *node
}

func (o outcome) holds() bool { return o.faults == 0 }

// add merges the outcome of another subschema for the same value.
func (o *outcome) add(other outcome) {
	o.count(other)
	o.typeMismatch = o.typeMismatch || other.typeMismatch
	if o.tag == nil {
		o.tag, o.tagSchema = other.tag, other.tagSchema
	}
}

// count merges the outcome for one of the value's children. Shared subschemas
// can double the count at each level, hence the cap.
func (o *outcome) count(child outcome) { o.faults = min(o.faults+child.faults, 1<<20) }

// spend counts steps, and reports whether the walk may go on.
func (w *walk) spend(steps int) bool {
	const stepsPerPoll = 1 << 14
	w.steps += steps
	if w.steps >= w.nextPoll {
		w.nextPoll = w.steps + stepsPerPoll
		w.stopped = w.stopped || w.ctx.Err() != nil
	}
	w.stopped = w.stopped || w.steps > w.maxSteps || w.depth > maxWalkDepth
	return !w.stopped
}

// spendOnSearches counts the steps of looking for so many keys in v.
func (w *walk) spendOnSearches(keys int, v *jsontree.Value) bool {
	const membersPerStep = 32
	return w.spend(keys * (1 + len(v.Children)/membersPerStep))
}

// fail records an issue, if the mode asks for it.
func (w *walk) fail(m mode, issue Issue) outcome {
	if m == reporting && len(w.issues) < w.maxIssues {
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

// recall applies n to v, unless it remembers the outcome.
func (w *walk) recall(n *node, v *jsontree.Value, m mode) outcome {
	if o, ok := w.outcomes[visit{n, v, m}]; ok {
		w.spend(1)
		return o
	}
	issuesBefore, stepsBefore := len(w.issues), w.steps-w.rememberedSteps
	o := w.apply(n, v, m)
	steps := w.steps - w.rememberedSteps - stepsBefore
	// An outcome with issues is remembered so that they are reported once.
	if steps >= minRememberedSteps || len(w.issues) > issuesBefore {
		if w.outcomes == nil || len(w.outcomes) == maxRemembered {
			w.outcomes = map[visit]outcome{}
		}
		w.outcomes[visit{n, v, m}] = o
		w.rememberedSteps += steps
	}
	return o
}

func (w *walk) apply(n *node, v *jsontree.Value, m mode) outcome {
	if !w.spend(1) || m != literal && w.acceptsDefault(n, v) {
		return outcome{}
	}
	if !w.admits(n, v) {
		return w.mismatch(v, m, n)
	}
	w.spend(len(v.Children))
	w.depth++
	o := w.checkBounds(n, v, m)
	o.add(w.checkPattern(n, v, m))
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
		want := w.expectation(nodes...)
		w.fail(m, Issue{Kind: want.kind(), Value: v, Want: want})
	}
	return outcome{faults: 1, typeMismatch: true}
}

// expectation returns what the nodes admit. The items of a long list tend to
// fail alike, so the answer for a single node is kept.
func (w *walk) expectation(nodes ...*node) *Want {
	if len(nodes) == 1 && w.wants[nodes[0]] != nil {
		return w.wants[nodes[0]]
	}
	want := expectation(nodes...)
	w.spend(want.nodesRead + len(want.Choices))
	if len(nodes) == 1 {
		if w.wants == nil {
			w.wants = map[*node]*Want{}
		}
		w.wants[nodes[0]] = want
	}
	return want
}

// acceptsDefault reports whether v is n's default, or a null that n marks as
// nullable. The schema's author accepts those whatever else n says.
func (w *walk) acceptsDefault(n *node, v *jsontree.Value) bool {
	return n.nullable && v.Kind == jsontree.Null || w.isDefault(n, v)
}

func (w *walk) isDefault(n *node, v *jsontree.Value) bool {
	return n.defaultValue != nil && w.isAmong(n.defaultValue, v)
}

// admits reports whether v has one of n's types and is one of its choices.
func (w *walk) admits(n *node, v *jsontree.Value) bool {
	if n.never || len(n.types) > 0 && !hasType(v, n.types) {
		return false
	}
	return n.choices == nil || n.itemChoices != nil && v.Kind == jsontree.Array || w.isAmong(n.choices, v)
}

func hasType(v *jsontree.Value, types []string) bool {
	return slices.Contains(types, v.Kind.String()) ||
		v.Kind == jsontree.Number && slices.Contains(types, "integer") && jsontree.IsInteger(v.Text)
}

func (w *walk) checkBounds(n *node, v *jsontree.Value, m mode) (o outcome) {
	const stepsPerCall = 8 // The library allocates, and computes with big numbers.
	if n.bounds == nil || !w.spend(stepsPerCall+len(v.Text)/bytesPerStep) {
		return o
	}
	if broken, ok := errors.AsType[*jsonschema.ValidationError](n.bounds.Validate(w.measured(n.bounds, v))); ok {
		for _, cause := range causes(broken) {
			o.add(w.fail(m, Issue{Kind: Range, Value: v, detail: boundText(n.bounds, cause)}))
		}
	}
	return o
}

// measured returns as much of v as the bounds read: of a container, only its
// length, unless its items must be unique.
func (w *walk) measured(bounds *jsonschema.Schema, v *jsontree.Value) any {
	switch v.Kind {
	case jsontree.Object:
		members := make(object, len(v.Children))
		for _, member := range v.Children {
			members[member.Key] = nil
		}
		return members
	case jsontree.Array:
		items := make([]any, len(v.Children))
		if bounds.UniqueItems && w.spend(v.Size()) {
			for i, item := range v.Children {
				items[i] = item.Canonical()
			}
		}
		return items
	}
	return v.Plain()
}

func (w *walk) checkPattern(n *node, v *jsontree.Value, m mode) outcome {
	if n.pattern == nil || v.Kind != jsontree.String || w.stopped || w.matches(n.pattern, v.Text) {
		return outcome{}
	}
	if w.stopped {
		w.costlyMatch = &Issue{Kind: Limit, Value: v, detail: "takes too long to check; it " + patternText(n.pattern)}
	}
	return w.fail(m, Issue{Kind: Pattern, Value: v, detail: patternText(n.pattern)})
}

// matches reports whether text holds a match. One that cannot be decided stops the walk.
func (w *walk) matches(p *pattern.Pattern, text string) bool {
	if !w.spend(1 + len(text)/bytesPerStep) {
		return false
	}
	found, err := w.matcher.Match(p, text)
	w.stopped = err != nil
	return found
}
