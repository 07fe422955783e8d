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

// editor writes each upstream request, as a function of the client's request, the
// plan, what recovery has changed and the hidden turns. It changes none of them.
type editor struct {
	settings *config.Routing
	request  *request
	gate     *gate
	// adaptation is the exchange's only one, since it holds the view that the upstream has last got.
	adaptation *adaptation
	// A request that is only forwarded may have no quirks, and has a plan only if it has late tools.
	plan   *plan.Plan
	quirks *upstream.LearntQuirks
	// unfiltered is set if every round has the client's own list, less the tools that policy hides.
	unfiltered bool
}

func (x *Exchange) newEditor(p *plan.Plan, quirks *upstream.LearntQuirks, unfiltered bool) *editor {
	return &editor{
		settings: &x.service.settings.Routing, request: x.request, gate: x.gate, plan: p, quirks: quirks, unfiltered: unfiltered,
		adaptation: &adaptation{request: x.request, quirks: quirks},
	}
}

// write returns the upstream request that continues after the hidden turns.
func (e *editor) write(c changes, hidden []rewrite.Answer) rewrite.Outgoing {
	tools := e.request.catalog
	unfiltered := e.unfiltered || c.unfiltered && e.plan.Reason != plan.CutToFit
	edit := c.applyTo(e.request.history.Edit)
	edit.Hidden = hidden
	// With late tools each tool is kept, and the layout says where.
	edit.Keep = tools.Keep(func(tool int) bool { return unfiltered || e.plan.Layout() != nil || e.plan.InNextRound(tool) }, e.gate.canAsk)
	edit.DropMismatched = e.dropsMismatched(c)
	edit.Forbidden = func(inline rewrite.Tool) bool { return e.gate.hides(tools.Describe(inline)) }
	edit.DropReasoning = e.request.session.Conversation.StaleReasoning
	if c.dropReasoning {
		edit.DropReasoning = math.MaxInt
	}
	switch {
	case unfiltered:
	case e.plan.Layout() != nil:
		edit.Order = e.plan.Order()
		addLateTools(&edit, e.plan.Layout())
	default:
		e.addRouting(&edit)
	}
	e.adaptation.apply(&edit)
	return e.request.wire.Write(edit)
}

// dropsMismatched reports whether the upstream must be told to ignore stale
// reasoning, because it holds the history and toolsift cannot remove any.
func (e *editor) dropsMismatched(c changes) bool {
	return e.plan != nil && e.request.wire.Previous != "" && (c.dropReasoning || e.plan.DroppedMismatched())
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
	edit.Order = e.plan.Order()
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
