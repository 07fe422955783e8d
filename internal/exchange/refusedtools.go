package exchange

import (
	"errors"
	"slices"

	"toolsift/internal/catalog/adapt"
	"toolsift/rewrite"
)

// maxLeftOut bounds the tools that one request finds to be refused in every form.
// Past that, the fault is hardly in single tools.
const maxLeftOut = 8

// errMisread ends a round, before any of it is read, whose reply shows a backend that
// has misread some of its tools.
var errMisread = errors.New("the upstream needs its tools in another form")

// remedies are the forms that recovery has yet to try for the tools of a refusal.
type remedies struct {
	// refusal is the first error with this message, and before is the dialect that met it.
	refusal error
	message string
	before  adapt.Dialect
	// Each of the untried dialects takes the place of before in turn.
	untried []adapt.Dialect
}

// blame is what an error says of the tools of its request.
type blame struct {
	sent *rewrite.Sent
	// culprit is nil unless the error names a tool.
	culprit *rewrite.Tool
}

// restate makes an error speak of the client's own list, in place.
func (r *recovery) restate(e *rewrite.Error, f failedRound) blame {
	view := r.editor.adaptation.view()
	restate := view.Names().ToOriginals
	var b blame
	if e.MentionsTools() {
		b.sent = r.request.wire.ReadSent(f.sent, view.Original)
		keys := (*adapt.Table)(nil)
		if tool, named := b.sent.Culprit(e); named {
			b.culprit, keys = &tool, view.Keys(rewrite.Call{Namespace: tool.Namespace, Name: tool.Name})
		}
		restate = func(text string) string { return keys.ToOriginals(view.Names().ToOriginals(b.sent.Relocate(text))) }
	}
	e.Restate(restate)
	if refused, ok := errors.AsType[*refusal](f.err); ok {
		refused.body = restate(refused.body)
	}
	return b
}

// mendTool tries the next form for the tools that an error is about. If none is left, stop
// is set for a tool that the request cannot do without, since no other list would help.
func (r *recovery) mendTool(e *rewrite.Error, b blame, err error) (kind string, stop error) {
	a, left := r.editor.adaptation, &r.remedies
	if e.Message != left.message {
		before := a.dialect()
		*left = remedies{refusal: err, message: e.Message, before: before, untried: before.Remedies(r.describeRefusal(e, b))}
	}
	if len(left.untried) == 0 {
		a.try(left.before)
		if b.culprit != nil {
			return "", left.refusal
		}
		return "", nil
	}
	a.try(left.untried[0])
	left.untried = left.untried[1:]
	if b.culprit != nil && a.view().Made(b.culprit.Namespace, b.culprit.Name).Has(adapt.LeaveOut) {
		r.leftOut++
		return "tool_left_out", nil
	}
	return "tool_adapted", nil
}

func (r *recovery) describeRefusal(e *rewrite.Error, b blame) adapt.Refusal {
	refusal := adapt.Refusal{Message: e.Message, History: r.request.wire.Messages}
	if b.culprit != nil {
		refusal.Suspects, refusal.Named, refusal.Optional = []adapt.Tool{b.culprit.Declaration()}, true, r.canLeaveOut(b.culprit)
	} else {
		for _, tool := range b.sent.Tools() {
			refusal.Suspects = append(refusal.Suspects, tool.Declaration())
		}
	}
	return refusal
}

// canLeaveOut reports whether the request still makes sense without a tool.
func (r *recovery) canLeaveOut(tool *rewrite.Tool) bool {
	wire := r.request.wire
	isOnlyChoice := len(wire.Allowed) == 1 && wire.Allowed[0] == tool.Name
	return r.leftOut < min(maxLeftOut, r.request.countReceived()-1) && !slices.Contains(wire.Chosen, tool.Name) && !isOnlyChoice
}

// flatten gives up the client's own schemes for tools, and reports whether that changes the request.
// Late tools are toolsift's own use of such a scheme, and are given up first.
func (r *recovery) flatten(f failedRound) bool {
	a := r.editor.adaptation
	if a.flattens() || r.plan.Layout() != nil {
		return false
	}
	before := a.dialect()
	flat := before
	flat.Changes |= adapt.Flat
	if a.try(flat); !r.differsFrom(f) {
		a.try(before)
		return false
	}
	return true
}
