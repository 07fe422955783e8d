package plan

import (
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/plan/ledger"
	"toolsift/rewrite"
	"toolsift/routing"
)

// Plan is the tools of one request, over all its rounds. It belongs to that
// request's goroutine.
type Plan struct {
	Reason  Reason
	Ranking routing.Ranking // zero if every tool is sent without ranking

	planner *Planner
	step    *step
	choice  choice

	// tools are those of the next round, and first those of the first.
	tools, first toolSet
	// uncut is set if tools is the client's own list, which no limit shortens.
	uncut bool
	// found holds what the latest search or repair added.
	found  []int
	rounds []ledger.Round
	// layout is nil unless the conversation has late tools.
	layout *Layout
}

// InNextRound reports whether the next round sends a tool.
func (p *Plan) InNextRound(tool int) bool { return p.tools.has(tool) }

// InFirstRound reports whether the first round sent a tool.
func (p *Plan) InFirstRound(tool int) bool { return p.first.has(tool) }

// Subset returns the tools of the first round, or nil if it had them all.
func (p *Plan) Subset() []int {
	if p.first.whole() {
		return nil
	}
	return p.first.list()
}

// Count is the number of the client's tools in the next round.
func (p *Plan) Count() int { return p.tools.count + p.step.Catalog.Fixed }

// Declared is the length of the next round's tool list, with the SearchTool.
func (p *Plan) Declared() int { return p.step.lists.count(p.tools) }

// SearchTool returns the search tool of the next round, or nil if it has none.
func (p *Plan) SearchTool() *catalog.SearchTool { return p.step.lists.searchTool(p.tools) }

// MayAddText reports whether the operator's guidance may be added to the request.
func (p *Plan) MayAddText() bool { return !p.uncut || p.Reason == Small }

// CanSendAll reports whether the upstream is not known to refuse that many tools.
func (p *Plan) CanSendAll() bool { return p.step.lists.fits(p.step.lists.all()) }

// Add sends more tools from the next round on. It reports whether that changes anything.
func (p *Plan) Add(tools []int) bool {
	if tools != nil {
		p.found = tools
	}
	return p.send(p.tools.with(tools))
}

// EndSearch sends, after the last search, as many tools as the upstream accepts.
func (p *Plan) EndSearch(found []int) {
	p.step.lists.searchEnded = true
	p.found = slices.Concat(found, p.tools.list())
	p.send(p.step.lists.all())
}

// SendAll sends every permitted tool from the next round on.
func (p *Plan) SendAll(reason Reason) {
	p.Reason, p.uncut, p.layout = reason, true, nil
	p.send(p.step.lists.all())
}

// LimitTools sends at most n tools from the next round on. It reports whether
// that changes anything.
func (p *Plan) LimitTools(n int) bool {
	p.step.lists.maxTools = n
	if p.Reason == Cheaper && len(p.rounds) == 0 {
		p.Reason = Ranked
		return p.send(p.step.picked())
	}
	return p.send(p.tools)
}

// LimitDescription keeps the SearchTool's description within n characters from the
// next round on. It reports whether that changes anything.
func (p *Plan) LimitDescription(n int) bool {
	before := p.SearchTool()
	if before == nil || p.step.Catalog.SearchToolWithin(n).Bytes >= before.Bytes {
		return false
	}
	if p.layout != nil && (p.step.Journal.Found || len(p.rounds) > 0) {
		return false // The conversation's opening must stay as it is.
	}
	p.step.lists.maxDescription = n
	if p.layout != nil {
		p.layout.Preamble = currentPreamble(&p.step.lists)
	}
	return true
}

// Answered notes the usage of a round that had the plan's current tools.
func (p *Plan) Answered(usage rewrite.Usage) {
	round := ledger.Round{Prefix: p.step.lists.prefix(p.tools), Usage: usage}
	switch {
	case p.step.Shadow:
		round.Prefix = p.step.lists.prefix(p.step.lists.all())
	case p.Layout() != nil:
		round = p.lateRound(usage)
	}
	p.rounds = append(p.rounds, round)
}

// Finish learns from the request, notes its tools in the session's Conversation,
// and returns its bill. called lists the tools that the model called. It reports
// false if no round was answered, and there is then nothing to save.
func (p *Plan) Finish(called []int) (bill ledger.Bill, answered bool) {
	if len(p.rounds) == 0 {
		return ledger.Bill{}, false
	}
	s := p.step
	result := outcome{choice: p.choice, reason: p.Reason, first: p.first, last: p.tools, rounds: p.rounds, called: called, layout: p.layout}
	p.planner.applications.Update(s.Session.Scope.Caller, applicationKey(s.Request, s.application), func(app *application) {
		s.Session.Conversation.Tools, bill = learn(app, s, result)
	})
	return bill, true
}

func (p *Plan) start(c choice) {
	p.choice, p.Reason = c, c.reason
	p.send(c.tools)
}

// send makes tools those of the next round, as far as the upstream accepts them.
// It reports whether they differ from the last.
func (p *Plan) send(tools toolSet) bool {
	s := p.step
	if !p.uncut && !s.lists.fits(tools) {
		tools = s.lists.trim(tools, slices.Concat(s.required, p.found, s.ranking.Picked, s.likeliest(tools.of)))
	}
	if p.layout != nil {
		tools = p.layout.load(tools.list(), len(p.rounds))
	}
	changed := !tools.equal(p.tools)
	p.tools = tools
	if len(p.rounds) == 0 {
		p.first = tools
	}
	return changed
}
