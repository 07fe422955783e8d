package exchange

import (
	"context"
	"errors"

	"toolsift/internal/model"
	"toolsift/internal/plan"
	"toolsift/internal/upstream"
)

// runFitting plans the request and runs its rounds. Where the tools that are guessed to
// be the application's own cannot fit, by the known limits or by a refusal, it plans
// again with a catalog that routes them.
func (x *Exchange) runFitting(ctx context.Context, quirks *upstream.LearntQuirks, run func(*plan.Plan) (result, error)) (result, error) {
	p := x.service.makePlan(ctx, x.request, x.gate, quirks.Spec(), x.request.sizedFor(quirks))
	if !p.Crowded(quirks.Spec().Limits) {
		first, err := run(p)
		refused, ok := errors.AsType[*refusal](err)
		// An image may be what was too large, and the plan then knows no size.
		if !ok || x.record.Rounds > 0 || p.PromptBytes() == 0 {
			return first, err
		}
		complaint := refused.cause.Complaint()
		limits := model.Limits{ContextWindow: complaint.Window, RefusedPrompt: p.LeastPromptBytes()}
		if !complaint.TooLarge || !p.Crowded(limits) {
			return first, err
		}
		quirks.Limits = quirks.Tightened(limits)
	}
	r := new(*x.request)
	r.catalog = r.catalog.RoutingGroup()
	r.tools = newDeclarations(r, x.service.settings.Guard.Undeclared)
	x.request, x.gate = r, newGate(r, x.service.settings.Policy.Question)
	x.record.Recoveries = append(x.record.Recoveries, "own_tools_routed")
	return run(x.service.makePlan(ctx, r, x.gate, quirks.Spec(), r.sizedFor(quirks)))
}
