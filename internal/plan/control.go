package plan

import (
	"context"
	"slices"
	"time"

	"toolsift/internal/plan/ledger"
	"toolsift/internal/session"
)

// Rehearsal is what routing would have done with a request of the control group.
type Rehearsal struct {
	// Took is the time that it took, which a request without toolsift would not have waited.
	Took time.Duration

	tools    toolSet
	strategy strategy
}

// Lacks reports whether the first round would have lacked a tool.
func (r *Rehearsal) Lacks(tool int) bool { return !r.tools.has(tool) }

// Rehearsal returns nil unless the first round had every tool for being in the control group.
func (p *Plan) Rehearsal() *Rehearsal {
	if !p.first.whole() {
		return nil
	}
	return p.rehearsal
}

// mayJoinGroup reports whether a conversation that opens with a request takes part in the
// comparison. One that is not toolsift's to route would be the same in both groups.
func mayJoinGroup(r Request) bool {
	return r.ControlShare > 0 && !r.Shadow && r.Unfiltered == "" && r.Catalog.Ranker != nil && !r.Session.History.Partial && !isShaped(r)
}

// isShaped reports whether a request continues a prompt that has late tools.
func isShaped(r Request) bool { return continuesLate(r) && r.Journal.Shaped() }

// inControl reports whether a request is served as one of the control group.
func inControl(r Request) bool { return r.Session.Conversation.Group.Control && !r.Shadow }

// startControl sends every tool that fits, and rehearses what it would have sent instead.
func (p *Plan) startControl(ctx context.Context) {
	p.SendAll(ctx, Control)
	if p.Reason != Control {
		return
	}
	start := time.Now()
	s := new(*p.step)
	s.sent = s.setByStrategy[known(strategy(s.Session.Previous.Tools.Strategy))]
	paper := &Plan{planner: p.planner, step: s}
	switch late := mayOpenLate(s.Request); {
	case late && !s.sent.exists():
		paper.startLate(ctx, true)
	case late:
		var l Layout
		paper.rank(ctx)
		p.planner.viewApplication(s, func(app *application) { p.planner.chooseLate(&l, s, app, false) })
		added := slices.DeleteFunc(slices.Clone(l.wanted), s.sent.has)
		paper.send(s.sent.with(s.required, added[:min(len(added), maxAdditions)]))
	case reasonToSendAll(s.Request) != "":
		paper.first = s.lists.all()
	default:
		paper.rank(ctx)
		paper.start(p.planner.choose(s))
	}
	p.rehearsal = &Rehearsal{Took: time.Since(start), tools: paper.first, strategy: paper.choice.strategy}
}

// learnControl returns the bill of a step in the control group, and notes in record the tools
// that routing would go on with. No strategy is charged for the step and no call is counted,
// so that the other group is routed as it would be without this one.
func (l *learner) learnControl(record *session.Tools) ledger.Bill {
	s, cache := l.step, &l.app.ControlCache
	if r := l.rehearsal; r != nil {
		record.Strategy, record.SetByStrategy = int(r.strategy), make([]session.ToolSet, strategies)
		record.SetByStrategy[r.strategy] = s.lists.stored(r.tools.with(l.called))
	}
	cache.Learn(l.described, l.rounds[0])
	cache.Record(l.rounds[len(l.rounds)-1].Prefix.ID, s.now)

	direct := l.input(everything, s.sent, l.first)
	billed := cache.Bill(l.described, l.rounds, direct)
	bill := ledger.Bill{Billed: billed.Billed, ControlCost: billed.With.Cost}
	if cache.Reported && (cache.MayExist() || l.app.Cache.HasHit()) {
		bill.ColdCost = ledger.ColdCost(s.Spec, l.rounds[0].Usage, direct)
	}
	return bill
}
