package exchange

import (
	"context"
	"runtime/debug"
	"slices"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/plan"
	"toolsift/internal/thread"
	"toolsift/rewrite"
)

// makePlan chooses the tools of the first round. If routing fails, that is all of them.
func (s *Service) makePlan(ctx context.Context, r *request, g *gate) (p *plan.Plan) {
	input := planRequest(r, g)
	input.Breakpoints = r.wire.HasBreakpoints()
	defer func() {
		if value := recover(); value != nil {
			s.logger.Error("routing failed, so every tool is sent", "id", r.id, "panic", value, "stack", string(debug.Stack()))
			input.Whole = plan.RoutingFault
			p = s.planner.Plan(ctx, input)
		}
	}()
	return s.planner.Plan(ctx, input)
}

// planRequest returns what the planner needs to know of a request.
func planRequest(r *request, g *gate) plan.Request {
	input := plan.Request{
		Caller:   r.caller,
		Model:    r.wire.Model,
		Catalog:  r.catalog,
		Messages: r.history.Messages,
		Named:    slices.Concat(r.wire.Named, r.wire.Allowed),
		MustCall: r.wire.MustCall,
		Partial:  r.history.Partial,
		Shadow:   r.shadow,
	}
	for _, call := range g.confirmed {
		input.Named = append(input.Named, call.Name)
	}
	switch {
	case r.routingOff:
		input.Whole = plan.RoutingOff
	case r.managesOwnTools():
		input.Whole = plan.ClientSearch
	case r.tools.takesFindersName():
		// Without toolsift's search tool, a tool that was dropped would be lost.
		input.Whole = plan.NameTaken
	}
	return input
}

// Preview returns the plan that a proxy which has seen no traffic makes for a
// request. The catalog stands in for the request's own tool list.
func Preview(ctx context.Context, settings config.Config, tools *catalog.Catalog, wire *rewrite.Request) *plan.Plan {
	r := &request{wire: wire, catalog: tools, generates: true, history: thread.History{Messages: wire.Messages, Inline: wire.Inline}}
	r.tools = newDeclarations(tools, r.history, settings.Guard.Undeclared)
	return plan.New(settings).Plan(ctx, planRequest(r, newGate(r)))
}
