package exchange

import (
	"slices"

	"toolsift/internal/model"
	"toolsift/internal/plan"
	"toolsift/internal/session"
	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

// takesLateTools reports whether the request's model takes late tools on its protocol.
func (r *request) takesLateTools(spec model.Spec) bool {
	_, loads := r.wire.Codec.(rewrite.LateLoader)
	// In a shared history the client would read the insertions.
	return loads && spec.LateTools.On(r.wire.Protocol.String()) && !r.wire.UpstreamHistory && len(r.wire.Toolset.Tools) > 0
}

// openJournal returns the journal of the request's conversation, or nil if it takes no late tools.
func (r *request) openJournal(spec model.Spec) *session.Journal {
	if !r.takesLateTools(spec) {
		return nil
	}
	return r.session.OpenJournal(r.catalog.ID, r.shadow)
}

// mayOpenLate reports whether the request and its upstream allow a conversation
// to begin with late tools.
func (r *request) mayOpenLate(spec model.Spec) bool {
	addsItsOwn := slices.ContainsFunc(r.history.Inline, func(tool rewrite.Tool) bool { return tool.Withdrawn || !tool.Fixed })
	return !spec.FailsLateTools && !addsItsOwn && !r.declaresTooMany(spec.MaxTools) && r.wire.Previous == ""
}

// declaresTooMany reports whether late tools would take the request past a limit
// on tools. A protocol may declare the deferred tools too, and the search tool beside them.
func (r *request) declaresTooMany(maxTools int) bool {
	loader, ok := r.wire.Codec.(rewrite.LateLoader)
	return ok && loader.DeclaresDeferred() && maxTools > 0 && len(r.wire.Toolset.Tools) >= maxTools
}

// hideNamespace takes from the call of a routed tool the namespace that OpenAI
// gives to a tool which was loaded late. The client declared none, and could not run it.
func (r *request) hideNamespace(call *rewrite.Call) {
	if call.Namespace != call.Name {
		return
	}
	// A stored response does not echo the tools that were loaded late.
	tool, ok := r.tools.find(*call)
	if ok && tool.Namespace == "" && tool.Position >= 0 || !ok && r.tools.echoed && !r.wire.Defers {
		call.Namespace = ""
	}
}

// lostReasoning returns why the model lacked earlier reasoning in a round, or "" if it had it all.
func lostReasoning(c changes, p *plan.Plan, round *rewrite.Round) telemetry.ReasoningLoss {
	switch {
	case c.dropReasoning:
		return telemetry.ReasoningRefused
	case round.LostReasoning:
		return telemetry.ReasoningWithheld
	case p.UnbindsReasoning():
		return telemetry.ReasoningUnbound
	case p.HasUnknownReasoning() && round.MayHideLoss:
		return telemetry.ReasoningUnknown
	}
	return ""
}

// blamesLateTools reports whether late tools are the likely cause of a refusal
// that the client's own request does not meet. A tool choice that names a late
// tool is a cause of its own, which spares other conversations.
func (r *request) blamesLateTools(layout *plan.Layout) bool {
	if layout == nil {
		return false
	}
	isLate := func(name string) bool { return slices.ContainsFunc(r.catalog.Positions(name), layout.IsLate) }
	return !slices.ContainsFunc(slices.Concat(r.wire.Chosen, r.wire.Allowed), isLate)
}
