// Package plan owns the choice of which tools to send, by expected bill, and
// the ledger of what that choice cost.
//
// A provider's prompt cache makes a repeated prefix about ten times cheaper,
// and tools open the prompt, so fewer tools can cost more. The planner
// therefore runs every conversation in three styles at once, one for real and
// two on paper, and opens new conversations in the style that has lately been
// cheapest. All that it learns is a cache: forgetting costs tokens, never a tool.
package plan

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/lru"
	"toolsift/rewrite"
	"toolsift/routing"
)

const memoryBytes = 8 << 20 // for conversations, and again for applications

// Planner is safe for concurrent use. What it learns from one caller never
// shapes a plan for another.
type Planner struct {
	settings      config.Config
	seed          maphash.Seed
	mu            sync.Mutex // makes an application's creation atomic
	apps          *lru.Cache[appKey, *app]
	models        *lru.Cache[modelKey, limits]
	conversations *lru.Cache[conversationKey, *conversation]
}

// New returns a Planner that has learnt nothing.
func New(settings config.Config) *Planner {
	return &Planner{
		settings:      settings,
		seed:          maphash.MakeSeed(),
		apps:          lru.New[appKey, *app](memoryBytes),
		models:        lru.New[modelKey, limits](memoryBytes / 8),
		conversations: lru.New[conversationKey, *conversation](memoryBytes),
	}
}

// Request is what a plan is made for.
type Request struct {
	Caller   string // the tenant, or a digest of the credential
	Model    string
	Catalog  *catalog.Catalog
	Messages []rewrite.Message
	Named    []string // tools that must be sent
	MustCall bool
	// Breakpoints is set if the client marks what the provider should cache.
	Breakpoints bool
	// Partial is set if the upstream holds messages that Messages lacks.
	Partial bool
	// Whole, if set, is a reason to send every tool.
	Whole Reason
	// Shadow is set if the upstream gets every tool whatever the plan.
	Shadow bool
}

// Reason says why a plan has the tools that it has.
type Reason string

// The reasons, as the reply header, the log and the metrics spell them.
const (
	Ranked       Reason = "ranked"
	WorkingSet   Reason = "working_set"
	Kept         Reason = "kept"
	Grown        Reason = "grown"
	NoMatch      Reason = "no_match"
	Cheaper      Reason = "all_cheaper"
	Small        Reason = "small_catalog"
	Signed       Reason = "signed_reasoning"
	Refused      Reason = "upstream_refused"
	RoutingOff   Reason = "routing_off"
	Unseen       Reason = "history_unseen"
	ClientSearch Reason = "client_search"
	NameTaken    Reason = "search_name_taken"
	RoutingFault Reason = "routing_failed"
)

// Plan chooses the tools for the first round of a request.
func (p *Planner) Plan(ctx context.Context, r Request) *Plan {
	model := modelKey{r.Caller, maphash.String(p.seed, r.Model)}
	plan := &Plan{planner: p, request: r, key: appKey{model, r.Catalog.ID}, now: time.Now(), terms: p.settings.Terms(r.Model)}
	plan.app = p.app(plan.key)
	if plan.known, _ = p.models.Get(model); plan.now.Sub(plan.known.at) > rethink {
		// Finding these two out again costs only a refused request.
		plan.known.maxTools, plan.known.noUsage = 0, false
	}
	plan.limits = plan.known
	plan.history = p.read(r.Messages)
	plan.before, plan.continues = p.recall(plan.key, plan.history)
	plan.after = plan.before
	plan.after.history = plan.history.bytes

	switch {
	case r.Whole != "":
		plan.SendAll(r.Whole)
	case r.Partial:
		plan.SendAll(Unseen)
	case plan.Signed():
		plan.SendAll(Signed)
	case plan.before.refused:
		plan.SendAll(Refused)
	case r.Catalog.Ranker == nil:
		plan.SendAll(Small)
	default:
		plan.choose(ctx)
	}
	plan.first = plan.tools
	return plan
}

func (p *Planner) app(key appKey) *app {
	p.mu.Lock()
	defer p.mu.Unlock()
	a, ok := p.apps.Get(key)
	if !ok {
		a = newApp()
		p.apps.Put(key, a, a.bytes())
	}
	return a
}

// choose ranks the tools, and moves the conversation on in every style.
func (p *Plan) choose(ctx context.Context) {
	c := p.request.Catalog
	conversation := c.Conversation(p.request.Messages)
	p.required = c.Required(p.request.Named, conversation)
	p.Ranking = c.Ranker.Rank(ctx, conversation)
	if p.request.MustCall && len(p.required)+len(p.Ranking.Picked) == 0 {
		p.required = p.likeliest(5)
	}
	unmatched := p.Ranking.Evidence == routing.NoMatch

	switch settings := p.planner.settings.Routing; {
	case unmatched && settings.OnNoMatch == config.SendEverything:
		p.tools, p.Reason = p.all(), NoMatch
	case !settings.Planner:
		p.tools, p.Reason = p.none().with(p.required, p.Ranking.Picked), Ranked
	default:
		p.chooseByBill()
	}
	if unmatched && p.Reason == Ranked {
		p.Reason = NoMatch
	}
	if !p.tools.whole() && p.size(p.tools) >= p.size(p.all()) && p.fits(p.all()) && p.planner.settings.Routing.Planner {
		p.tools, p.Reason = p.all(), Cheaper
	}
	p.tools = p.trim(p.tools, nil)
}
