package plan

import (
	"context"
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
	// unfiltered is set if tools is the client's own list.
	unfiltered bool
	// needed holds, in the round after the last search, the tools that were asked for.
	needed toolSet
	// postponed is set while the last search has not yet brought every tool.
	postponed bool
	// found holds what the latest search or repair added.
	found  []int
	rounds []ledger.Round
	// layout is nil unless the conversation has late tools.
	layout *Layout
	listed listing
	// rehearsal is nil unless the request is to have every tool for being in the control group.
	rehearsal *Rehearsal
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

// Catalog is the request's catalog. One that would pass whole can be searched
// once the plan has had to filter it.
func (p *Plan) Catalog() *catalog.Catalog { return p.step.Catalog }

// Unfiltered reports whether the next round has the client's own list.
func (p *Plan) Unfiltered() bool { return p.unfiltered }

// SearchTool returns the search tool of the next round, or nil if it has none.
func (p *Plan) SearchTool() *catalog.SearchTool {
	if p.tools.whole() || p.step.lists.searchEnded {
		return nil
	}
	return p.listing().search
}

// MayAddText reports whether the operator's guidance may be added to the request.
func (p *Plan) MayAddText() bool { return !p.unfiltered || p.Reason == Small }

// CanSendAll reports whether the client's own list is within the upstream's known limits.
func (p *Plan) CanSendAll() bool { return p.step.lists.accepts(p.step.lists.all()) }

// Add sends more tools from the next round on. It reports whether that changes anything.
func (p *Plan) Add(tools []int) bool {
	if tools != nil {
		p.found = tools
	}
	return p.send(p.tools.with(tools))
}

// SendAll sends the client's own list from the next round on, if it fits.
func (p *Plan) SendAll(ctx context.Context, reason Reason) {
	p.found = slices.Concat(p.found, p.tools.list())
	p.Reason, p.unfiltered, p.layout, p.needed, p.choice = reason, true, nil, toolSet{}, choice{}
	p.send(p.step.lists.all())
	p.fit(ctx)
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
	p.rounds, p.needed = append(p.rounds, round), toolSet{}
}

// Finish learns from the request, notes its tools in the session's Conversation,
// and returns its bill. called lists the tools that the model called. It reports
// false if no round was answered, and there is then nothing to save.
func (p *Plan) Finish(called []int) (bill ledger.Bill, answered bool) {
	if len(p.rounds) == 0 {
		return ledger.Bill{}, false
	}
	s := p.step
	p.saveListing()
	result := outcome{choice: p.choice, reason: p.Reason, first: p.first, last: p.tools, rounds: p.rounds, called: called, layout: p.layout, rehearsal: p.rehearsal}
	p.planner.applications.Update(s.Session.Scope.Caller, applicationKey(s.Request, s.application), func(app *application) {
		s.Session.Conversation.Tools, bill = learn(app, s, result)
	})
	return bill, true
}

func (p *Plan) start(c choice) {
	p.choice, p.Reason = c, c.reason
	if lists := &p.step.lists; !lists.budget.allowsSurplus(lists.bytes(c.tools)) {
		p.Reason, c.tools = Ranked, p.step.picked()
	}
	p.send(c.tools)
}

// rank has the step ranked, unless it is already. A catalog that would pass whole gets a ranker for it.
func (p *Plan) rank(ctx context.Context) {
	s := p.step
	if s.ranked {
		return
	}
	if s.Catalog.Ranker == nil {
		s.Catalog, s.OpensLate = s.Catalog.Filterable(), false
		s.lists.catalog = s.Catalog
	}
	s.rank(ctx, p.planner.rank)
	if b := &s.lists.budget; b.forSmallModel && s.ranking.Correction {
		b.maxPicks = 2 * smallModelPicks
	}
	s.ranked, s.lists.required, p.Ranking = true, s.required, s.ranking
	s.lists.update()
}

// priorities returns tools in the order in which they are kept if not all fit.
func (p *Plan) priorities() []int {
	s := p.step
	return slices.Concat(s.required, p.found, s.ranking.Picked, s.likeliest(len(s.Catalog.Tools)))
}

// send makes tools those of the next round, as far as the budget allows. It
// reports whether they differ from the last.
func (p *Plan) send(tools toolSet) bool {
	lists := &p.step.lists
	var visible toolSet
	if p.layout != nil {
		if len(p.rounds) > 0 {
			p.layout.unload(len(p.rounds))
		}
		visible = p.layout.visible()
	}
	lists.late = nil
	if !p.opens() {
		lists.late = p.Layout()
	}
	lists.update()
	if !p.unfiltered && !lists.fits(tools) {
		tools = lists.trim(tools, slices.Concat(visible.list(), p.priorities()))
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
