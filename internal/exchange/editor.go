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

// editor decides how each upstream request differs from the client's. Every
// rewrite.Edit is built here.
type editor struct {
	settings *config.Routing
	request  *request
	gate     *gate
	// plan and quirks are nil for a request that is only forwarded.
	plan   *plan.Plan
	quirks *upstream.Lessons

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
	edit.Forbidden = func(inline rewrite.Tool) bool { return e.gate.hides(tools.Describe(inline)) }
	edit.DropReasoning = e.request.session.Conversation.StaleReasoning
	if e.dropReasoning {
		edit.DropReasoning = math.MaxInt
	}
	if !e.unrouted {
		e.addRouting(&edit)
	}
	return e.request.wire.Write(edit)
}

func (e *editor) sends(tool int) bool { return e.unrouted || e.plan.Has(tool) }

// addRouting adds what toolsift itself puts into a request that it routes.
func (e *editor) addRouting(edit *rewrite.Edit) {
	tools := e.request.catalog
	edit.AskUsage = !e.quirks.RefusesUsage
	if finder := e.plan.Finder(); finder != nil {
		edit.Lead = finder.Definition
	}
	if e.plan.MayAddText() {
		edit.Describe = tools.Guidance()
		edit.Instruction = tools.Instruction(e.plan.Has)
	}
	unmatched := e.plan.Ranking.Evidence == routing.NoMatch && !tools.HasOwnWorkTools()
	if unmatched && e.settings.OnNoMatch == config.OutOfScope && !e.request.wire.MustCall && len(edit.Hidden) == 0 {
		edit.Instruction = outOfScope
	}
}
