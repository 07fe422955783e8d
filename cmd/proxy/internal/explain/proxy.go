package explain

import (
	"cmp"
	"context"
	"errors"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/exchange"
	"toolsift/internal/policy"
	"toolsift/internal/session"
	"toolsift/internal/state"
	"toolsift/rewrite"
)

// Origin says whose records in a state store are used. The zero value has no
// store, and stands for a proxy that has seen no traffic.
type Origin struct {
	State *state.Store
	// Caller is the id of a caller who is no tenant.
	Caller   string
	Upstream string // It is the upstream's name.
	Model    string // It outranks the model of a request.
}

// Proxy chooses tools as a running proxy would.
type Proxy struct {
	origin    Origin
	policy    *policy.Policy
	previewer *exchange.Previewer
}

// NewProxy returns a Proxy for the tenants of a policy.
func NewProxy(settings config.Config, tenants *policy.Policy, origin Origin) *Proxy {
	return &Proxy{origin, tenants, exchange.NewPreviewer(settings, cmp.Or(origin.State, state.Memory()))}
}

// Choose plans a tenant's request, whose own tool list gives way to c. The tenant may be nil.
func (p *Proxy) Choose(ctx context.Context, tenant *policy.Tenant, c *catalog.Catalog, request *rewrite.Request) Choice {
	scope := session.Scope{Caller: p.origin.Caller, Upstream: p.origin.Upstream}
	if tenant != nil {
		scope.Tenant = tenant.Name
		if !p.policy.IsDefault(tenant) {
			scope.Caller = tenant.Name
		}
	}
	request.Model = cmp.Or(p.origin.Model, request.Model)
	return newChoice(ctx, p.previewer.Plan(ctx, scope, c, request), request)
}

// Knowledge says which parts of a proxy have learnt something of some requests.
type Knowledge struct {
	Ranker  bool `json:"ranker"`
	Planner bool `json:"planner"`
}

// Add notes what was known when a choice was made.
func (k *Knowledge) Add(c Choice) {
	k.Ranker, k.Planner = k.Ranker || c.RankerKnows, k.Planner || c.PlannerKnows
}

// Check fails if nothing was known, so that a cold proxy does not pass for a warm one.
func (k Knowledge) Check() error {
	if k.Ranker || k.Planner {
		return nil
	}
	return errors.New("the state holds nothing of this caller; give the tenant, or with --key-env the variable that holds the application's key, and --model")
}

func (k Knowledge) String() string {
	switch {
	case !k.Planner:
		return "Only the ranker is warm. The planner has no record of these tools with this --model and --upstream-name."
	case !k.Ranker:
		return "Only the planner is warm. The ranker has learnt from no call."
	}
	return "The ranker and the planner are warm."
}
