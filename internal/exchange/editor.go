package exchange

import (
	"math"

	"toolsift/internal/config"
	"toolsift/internal/plan"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
	"toolsift/routing"
)

const outOfScope = "None of your tools fits this request. Say that it is outside what you can do here, and do not attempt it."

// editor decides how each upstream request differs from the client's. It
// completes the rewrite.Edit that the session began, and applies it.
type editor struct {
	settings *config.Routing
	request  *request
	gate     *gate
	// A request that is only forwarded has no quirks, and a plan only if it has late tools.
	plan   *plan.Plan
	quirks *upstream.LearntQuirks

	// history is what must change for the upstream to accept the conversation.
	// Recovery adds to it.
	history rewrite.Edit
	// unrouted is set if the upstream gets the client's own tools, less those that policy hides.
	unrouted bool
	// dropReasoning removes all reasoning, that of the hidden turns too.
	dropReasoning bool
}

// write returns the upstream request that continues after the hidden turns.
func (e *editor) write(hidden []rewrite.Answer) rewrite.Outgoing {
	tools := e.request.catalog
	edit := e.history
	edit.Hidden = hidden
	edit.Keep = tools.Keep(e.sends, e.gate.canAsk)
	edit.DropMismatched = e.dropsMismatched()
	edit.Forbidden = func(inline rewrite.Tool) bool { return e.gate.hides(tools.Describe(inline)) }
	edit.DropReasoning = e.request.session.Conversation.StaleReasoning
	if e.dropReasoning {
		edit.DropReasoning = math.MaxInt
	}
	switch {
	case e.unrouted:
	case e.plan.Layout() != nil:
		addLateTools(&edit, e.plan.Layout())
	default:
		e.addRouting(&edit)
	}
	return e.request.wire.Write(edit)
}

// sends reports whether a tool is kept. With late tools each is, and the layout says where.
func (e *editor) sends(tool int) bool {
	return e.unrouted || e.plan.Layout() != nil || e.plan.InNextRound(tool)
}

// dropsMismatched reports whether the upstream must be told to ignore stale
// reasoning, because it holds the history and toolsift cannot remove any.
func (e *editor) dropsMismatched() bool {
	return e.plan != nil && e.request.wire.Previous != "" && (e.dropReasoning || e.plan.DroppedMismatched())
}

// addLateTools adds what toolsift puts into every request of a conversation with
// late tools. Nothing in it may depend on the request.
func addLateTools(edit *rewrite.Edit, layout *plan.Layout) {
	edit.Late = layout.Tools()
	edit.Describe, edit.Instruction = layout.Preamble.Guidance, layout.Preamble.Instruction
	if searchTool := layout.Preamble.SearchTool; searchTool != nil {
		edit.SearchTool = searchTool.Definition
	}
}

// addRouting adds what toolsift itself puts into a request that it routes.
func (e *editor) addRouting(edit *rewrite.Edit) {
	tools := e.request.catalog
	edit.AskUsage = !e.quirks.RefusesUsage
	if searchTool := e.plan.SearchTool(); searchTool != nil {
		edit.SearchTool = searchTool.Definition
	}
	if e.plan.MayAddText() {
		edit.Describe = tools.Guidance()
		edit.Instruction = tools.Instruction(e.plan.InNextRound)
	}
	unmatched := e.plan.Ranking.Evidence == routing.NoMatch && !tools.HasOwnWorkTools()
	if unmatched && e.settings.OnNoMatch == config.OutOfScope && !e.request.wire.MustCall && len(edit.Hidden) == 0 {
		edit.Instruction = outOfScope
	}
}
