package plan

import (
	"context"
	"slices"
)

// continuesLate reports whether a request belongs to a conversation with late
// tools, and can go on as one.
func continuesLate(r Request) bool {
	j := r.Journal
	if j == nil || !j.Found || j.Previous.Closed || r.Catalog.Ranker == nil {
		return false
	}
	// A client that starts a search of its own may, but the prompt so far must stand.
	return r.Unfiltered == "" || r.Unfiltered == ClientSearch || loadsAll(r) && j.Shaped()
}

// loadsAll reports whether a request is to have every tool without being ranked.
// If its conversation has late tools, the rest are inserted.
func loadsAll(r Request) bool { return r.Unfiltered == RoutingOff || r.Unfiltered == RoutingFault }

// mayOpenLate reports whether a request could be the first of its conversation
// with late tools, if the reasoning so far did not matter.
func mayOpenLate(r Request) bool {
	return r.Journal != nil && r.OpensLate && r.Unfiltered == "" && r.Catalog.Ranker != nil && !r.Session.Previous.Unfiltered
}

// opensLate reports whether a request is that. A conversation that has begun
// otherwise stays as it is, since a new opening would forfeit its cache, and the
// reasoning of a model that signs it.
func opensLate(r Request) bool {
	return mayOpenLate(r) && !r.Journal.Found && !r.Session.Continues && (!r.Spec.SignedReasoning || !r.Journal.HasReasoning())
}

// startLate plans the first round with late tools: in the layout of the journal,
// or in a new one if opens is set.
func (p *Plan) startLate(ctx context.Context, opens bool) {
	s := p.step
	p.rank(ctx)
	layout := newLayout(s)
	if !opens {
		layout.resume(s)
	}
	p.planner.viewApplication(s, func(app *application) {
		layout.proven = app.ShowsInsertions
		p.planner.chooseLate(layout, s, app, opens)
	})
	p.follow(layout)

	tools := p.tools
	// A retry must send what it sent before.
	if opens || !s.Journal.Repeats {
		added := slices.DeleteFunc(slices.Concat(layout.pending, layout.wanted), p.tools.has)
		if len(layout.wanted) < tools.of {
			added = added[:min(len(added), maxAdditions)]
		}
		tools = tools.with(added)
	}
	if opens || !s.Journal.Paused() {
		tools = tools.with(s.required)
	}
	p.send(tools)
}

// loadAll plans the first round in the layout of the journal, with every tool.
func (p *Plan) loadAll() {
	p.resumeLayout()
	p.Reason = p.step.Unfiltered
	if !p.step.Journal.Paused() {
		p.send(p.step.lists.all())
	}
}

func (p *Plan) resumeLayout() {
	layout := newLayout(p.step)
	layout.resume(p.step)
	p.follow(layout)
	p.first = p.tools
}

// follow gives the plan the tools that a layout has so far.
func (p *Plan) follow(layout *Layout) {
	p.layout, p.tools = layout, layout.visible()
	p.Reason, p.unfiltered = LateTools, false
	if layout.opening.whole() {
		p.Reason, p.unfiltered = Cheaper, true
	}
}

// Replay returns a plan with the late tools that a conversation has so far, for a
// request in which the model takes no turn. It is nil for any other conversation.
func (p *Planner) Replay(r Request) *Plan {
	if !continuesLate(r) {
		return nil
	}
	plan := p.resume(r)
	plan.resumeLayout()
	return plan
}

// Layout returns where the next round has its tools, or nil if they are all in its tool list.
func (p *Plan) Layout() *Layout {
	if p.layout == nil || p.layout.opening.whole() {
		return nil
	}
	return p.layout
}

// OpenLate gives a conversation whose reasoning is lost anyway a new opening with
// late tools, if it can have them.
func (p *Plan) OpenLate(ctx context.Context) {
	if p.layout == nil && len(p.rounds) == 0 && (p.Reason == Signed || p.Reason == CutToFit) && mayOpenLate(p.step.Request) {
		p.startLate(ctx, true)
	}
}

// LeaveLate puts the tools of the next round into its tool list. A model that
// signs its reasoning gets them all, so that the list need not change again.
func (p *Plan) LeaveLate(ctx context.Context) {
	p.layout, p.Reason, p.step.OpensLate = nil, Grown, false
	if p.step.Spec.SignedReasoning {
		p.SendAll(ctx, Signed)
	}
}
