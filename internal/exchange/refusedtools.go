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

// refusedTools is the part of recovery that finds a form for the tools which the upstream refuses.
type refusedTools struct {
	request    *request
	adaptation *adaptation

	// first is the refusal that is being answered, by its message, and before is the
	// dialect that met it. Each of the remedies is tried in place of that dialect.
	first    error
	message  string
	before   adapt.Dialect
	remedies []adapt.Dialect
	leftOut  int
}

// blame is what an error says of the tools of its request.
type blame struct {
	sent *rewrite.Sent
	// culprit is nil unless the error names a tool.
	culprit *rewrite.Tool
}

// restate makes an error speak of the client's own list, in place.
func (t *refusedTools) restate(e *rewrite.Error, f failedRound) blame {
	view := t.adaptation.view()
	restate := view.Names().ToOriginals
	var b blame
	if e.MentionsTools() {
		b.sent = t.request.wire.ReadSent(f.sent, view.Original)
		keys := (*adapt.Table)(nil)
		if tool, named := b.sent.Culprit(e); named {
			b.culprit, keys = &tool, view.Keys(rewrite.Call{Namespace: tool.Namespace, Name: tool.Name})
		}
		restate = func(text string) string { return keys.ToOriginals(view.Names().ToOriginals(b.sent.Relocate(text))) }
	}
	e.Restate(restate)
	if r, ok := errors.AsType[*refusal](f.err); ok {
		r.body = restate(r.body)
	}
	return b
}

// mend tries the next form for the tools that an error is about. If none is left, stop
// is set for a tool that the request cannot do without, since no other list would help.
func (t *refusedTools) mend(e *rewrite.Error, b blame, err error) (kind string, stop error) {
	if e.Message != t.message {
		t.first, t.message, t.before = err, e.Message, t.adaptation.dialect()
		t.remedies = t.findRemedies(e, b)
	}
	if len(t.remedies) == 0 {
		t.adaptation.try(t.before)
		if b.culprit != nil {
			return "", t.first
		}
		return "", nil
	}
	t.adaptation.try(t.remedies[0])
	t.remedies = t.remedies[1:]
	if b.culprit != nil && t.adaptation.view().Made(b.culprit.Namespace, b.culprit.Name).Has(adapt.LeaveOut) {
		t.leftOut++
		return "tool_left_out", nil
	}
	return "tool_adapted", nil
}

func (t *refusedTools) findRemedies(e *rewrite.Error, b blame) []adapt.Dialect {
	refusal := adapt.Refusal{Message: e.Message, History: t.request.wire.Messages}
	if b.culprit != nil {
		refusal.Suspects, refusal.Named, refusal.Optional = []adapt.Tool{b.culprit.Declaration()}, true, t.canLeaveOut(b.culprit)
	} else {
		for _, tool := range b.sent.Tools() {
			refusal.Suspects = append(refusal.Suspects, tool.Declaration())
		}
	}
	return t.before.Remedies(refusal)
}

// canLeaveOut reports whether the request still makes sense without a tool.
func (t *refusedTools) canLeaveOut(tool *rewrite.Tool) bool {
	wire := t.request.wire
	isOnlyChoice := len(wire.Allowed) == 1 && wire.Allowed[0] == tool.Name
	return t.leftOut < min(maxLeftOut, t.request.countReceived()-1) && !slices.Contains(wire.Chosen, tool.Name) && !isOnlyChoice
}
