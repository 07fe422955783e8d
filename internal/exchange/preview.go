package exchange

import (
	"context"
	"log/slog"
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/plan"
	"toolsift/internal/session"
	"toolsift/internal/state"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// Previewer plans requests as a proxy would, and sends none.
type Previewer struct{ service *Service }

// NewPreviewer returns a Previewer that knows what store holds.
func NewPreviewer(settings config.Config, store *state.Store) *Previewer {
	settings.ControlShare = 0 // A preview shows what routing does.
	return &Previewer{&Service{
		settings: settings,
		logger:   slog.Default(),
		planner:  plan.New(settings.PlanOptions(), store),
		learner:  newLearner(settings.Routing.Learn, store),
		sessions: session.NewStore(store),
		quirks:   upstream.NewQuirkStore(store),
	}}
}

// Preview is the plan of a request that is not sent.
type Preview struct {
	*plan.Plan
	// RankerKnows is set if the ranker has learnt from the caller, and PlannerKnows
	// if the planner has a record of the caller, the upstream, the model and the tools.
	RankerKnows, PlannerKnows bool

	service *Service
	request *request
}

// Plan plans a request. The catalog stands in for the request's own tool list.
func (p *Previewer) Plan(ctx context.Context, scope session.Scope, tools *catalog.Catalog, wire *rewrite.Request) Preview {
	s := p.service
	r := &request{caller: scope.Caller, wire: wire, catalog: tools, generates: true, session: s.sessions.Open(scope, wire)}
	r.history = r.session.History
	r.tools = newDeclarations(r, s.settings.Guard.Undeclared)
	quirks := s.quirks.Open(scope.Caller, scope.Upstream, wire.Model, s.settings.Spec(wire.Model))
	quirks.Expect(nil, wire)
	spec := quirks.Spec()
	planned := s.makePlan(ctx, r, newGate(r, s.settings.Policy.Question), spec, r.catalog)
	return Preview{Plan: planned, RankerKnows: len(s.learner.recall(r).Tools) > 0, PlannerKnows: planned.IsFamiliar(), service: s, request: r}
}

// Answer has the Previewer learn from a reply that calls these tools, after a
// search for any that were not sent. The reply has no usage, so what the planner
// believes of the provider's cache stays as it is.
func (p Preview) Answer(reply rewrite.Message, called []int) {
	if missed := slices.DeleteFunc(slices.Clone(called), p.InNextRound); len(missed) > 0 {
		p.Answered(rewrite.Usage{})
		p.Add(missed)
	}
	p.Answered(rewrite.Usage{})
	p.Finish(called)
	p.request.session.Save(session.Reply{Message: reply})
	p.service.learner.learn(p.request, called)
}
