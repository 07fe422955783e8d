package exchange

import (
	"slices"

	"toolsift/internal/model"
	"toolsift/internal/plan"
	"toolsift/internal/session"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// openJournal returns the journal of the request's conversation, or nil if its
// model takes no late tools on its protocol.
func (r *request) openJournal(spec model.Spec) *session.Journal {
	protocol := r.wire.Protocol
	takes := protocol == rewrite.Messages && spec.LateTools.Messages || protocol == rewrite.Responses && spec.LateTools.Responses
	// In a shared history the client would read the insertions.
	if !takes || r.wire.UpstreamHistory || len(r.wire.Toolset.Tools) == 0 {
		return nil
	}
	return r.session.OpenJournal(r.catalog.ID, r.shadow)
}

// mayOpenLate reports whether the request and its upstream allow a conversation
// to begin with late tools.
func (r *request) mayOpenLate(spec model.Spec) bool {
	addsItsOwn := slices.ContainsFunc(r.history.Inline, func(tool rewrite.Tool) bool { return tool.Withdrawn || !tool.Fixed })
	// Messages declares the deferred tools too, and the search tool beside them.
	tooMany := r.wire.Protocol == rewrite.Messages && spec.MaxTools > 0 && len(r.wire.Toolset.Tools) >= spec.MaxTools
	return !spec.FailsLateTools && !addsItsOwn && !tooMany && r.wire.Previous == ""
}

// hideNamespace takes from the call of a routed tool the namespace that OpenAI
// gives to a tool which was loaded late. The client declared none, and could not run it.
func (r *request) hideNamespace(call *rewrite.Call) {
	if call.Namespace != call.Name {
		return
	}
	if tool, ok := r.tools.find(*call); ok && tool.Namespace == "" && tool.Position >= 0 {
		call.Namespace = ""
	}
}

// lateMonitor notices when late tools fail on an upstream, and when the model
// loses reasoning for any cause.
type lateMonitor struct {
	request *request
	record  *telemetry.Request
	plan    *plan.Plan
	quirks  *upstream.LearntQuirks
	editor  *editor
}

// noteAnswer records why the model lacked earlier reasoning in a round, if it did.
func (m *lateMonitor) noteAnswer(round *rewrite.Round) {
	switch {
	case m.editor.dropReasoning:
		m.record.ReasoningLost = telemetry.ReasoningRefused
	case round.LostReasoning():
		m.record.ReasoningLost = telemetry.ReasoningWithheld
	case m.plan.UnbindsReasoning():
		m.record.ReasoningLost = telemetry.ReasoningUnbound
	}
}

// checkInsertion gives up late tools if the upstream has dropped an insertion: its
// usage lacks the tools, and the model has searched again or given up.
func (m *lateMonitor) checkInsertion(verdicts review) {
	if len(verdicts) > 0 && !verdicts.hasSearch() || !m.plan.InsertionDropped() {
		return
	}
	m.record.Recoveries = append(m.record.Recoveries, "insertion_dropped")
	m.giveUp()
	m.quirks.Confirm("")
}

// giveUp puts the tools into the tool list, here and in the conversations that
// open later. The upstream's next answer confirms that.
func (m *lateMonitor) giveUp() {
	m.quirks.FailsLateTools = true
	m.plan.LeaveLate()
}

// explainsRefusal reports whether late tools are the likely cause of a refusal
// that the client's own request does not meet. A tool choice that names a late
// tool is a cause of its own, which spares other conversations.
func (m *lateMonitor) explainsRefusal() bool {
	layout, wire := m.plan.Layout(), m.request.wire
	if layout == nil {
		return false
	}
	isLate := func(name string) bool { return slices.ContainsFunc(m.request.catalog.Positions(name), layout.IsLate) }
	return !slices.ContainsFunc(slices.Concat(wire.Chosen, wire.Allowed), isLate)
}
