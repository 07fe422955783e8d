package exchange

import (
	"context"
	"runtime/debug"
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/model"
	"toolsift/internal/plan"
	"toolsift/internal/upstream"
)

// openQuirks returns what is known of the request's model on its upstream.
func (s *Service) openQuirks(r *request) *upstream.LearntQuirks {
	quirks := s.quirks.Open(r.caller, r.upstream.Name, r.wire.Model, s.settings.Spec(r.wire.Model))
	quirks.Expect(r.upstream, r.wire)
	return quirks
}

// makePlan chooses the tools of the first round. If routing fails, that is all of them.
// tools is the request's catalog, with the sizes that the upstream gets.
func (s *Service) makePlan(ctx context.Context, r *request, g *gate, spec model.Spec, tools *catalog.Catalog) (p *plan.Plan) {
	input := planRequest(r, g, spec)
	input.Catalog = tools.With(s.learner.recall(r))
	input.Breakpoints, input.ControlShare = r.wire.HasBreakpoints(), s.settings.ControlShare
	defer func() {
		if value := recover(); value != nil {
			s.logger.Error("routing failed, so every tool is sent", "id", r.id, "panic", value, "stack", string(debug.Stack()))
			input.Unfiltered = plan.RoutingFault
			p = s.planner.Plan(ctx, input)
		}
	}()
	return s.planner.Plan(ctx, input)
}

// planRequest returns what the planner needs to know of a request.
func planRequest(r *request, g *gate, spec model.Spec) plan.Request {
	input := plan.Request{
		Session:   r.session,
		Model:     r.wire.Model,
		Spec:      spec,
		Catalog:   r.catalog,
		Named:     slices.Concat(r.wire.Named, r.wire.Allowed),
		MustCall:  r.wire.MustCall,
		MaxOutput: r.wire.MaxOutput,
		Shadow:    r.shadow,
		Journal:   r.openJournal(spec),
		OpensLate: r.mayOpenLate(spec),
	}
	for _, call := range g.confirmed.calls {
		input.Named = append(input.Named, call.Name)
	}
	switch {
	case r.routingOff, r.takesOneRound(): // Nobody could answer a search.
		input.Unfiltered = plan.RoutingOff
	case r.managesOwnTools():
		input.Unfiltered = plan.ClientSearch
	case r.tools.takesSearchToolName():
		// Without toolsift's search tool, a tool that was dropped would be lost.
		input.Unfiltered = plan.NameTaken
	}
	return input
}
