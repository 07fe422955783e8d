// Package plan owns the choice of which tools to send.
//
// A request gets the tools that it must have, and each other tool that costs less
// to carry than to risk missing. A conversation keeps its tools until it needs
// more, because a change forfeits the provider's cache. A new conversation opens
// in the way that has lately been cheapest for its application: with tools of its
// own, with a set that is already in the cache, or with all of them.
//
// Planner.Plan reads a request into a step, and a chooser picks the tools from
// that step and the application's record, changing neither. The Plan then holds
// the tools over the request's rounds, and Plan.Finish lets a learner update the
// record.
//
// A model that takes tools inside a conversation can be given more without
// forfeiting anything. A lateChooser picks its opening and its additions, and
// a Layout keeps each where it was put.
//
// A conversation of the control group gets every tool, and is routed only on paper.
package plan

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"time"

	"toolsift/internal/catalog"
	"toolsift/internal/model"
	"toolsift/internal/session"
	"toolsift/internal/state"
	"toolsift/routing"
)

// Options are the operator's settings for a Planner.
type Options struct {
	// Enabled lets the planner weigh the cache. Without it, each request gets the ranker's pick.
	Enabled bool
	// TokenBudget bounds the definitions of a working set.
	TokenBudget int
	// MaxPicks and MaxPickTokens, unless 0, bound the tools that any round has beside the required ones.
	MaxPicks, MaxPickTokens int
	// AllOnNoMatch sends every tool with a request that matches none.
	AllOnNoMatch bool
}

// Planner is safe for concurrent use. What it learns from one caller never
// shapes a plan for another.
type Planner struct {
	options      Options
	applications *state.Table[application]
	// rank is the catalog's ranker. A simulation scripts it, so that its figures
	// depend on the planner alone.
	rank rankFunc
}

type rankFunc = func(*routing.Catalog, context.Context, []routing.Message) routing.Ranking

// New returns a Planner that keeps what it learns in store.
func New(options Options, store *state.Store) *Planner {
	applications := state.NewTable(store, state.Schema[application]{
		Name: "applications", Version: 1, MaxAge: 60 * 24 * time.Hour, MaxBytes: 8 << 20, Size: (*application).bytes,
	})
	return &Planner{options: options, applications: applications, rank: (*routing.Catalog).Rank}
}

// Request is what a plan is made for.
type Request struct {
	Session *session.Session
	Model   string
	// Spec has the model's prices and limits, whether configured or learnt.
	Spec    model.Spec
	Catalog *catalog.Catalog
	// Named tools must be sent.
	Named    []string
	MustCall bool
	// Breakpoints is set if the client marks what the provider should cache.
	Breakpoints bool
	// MaxOutput is the client's limit on output tokens, or 0.
	MaxOutput int
	// Unfiltered, if set, is a reason to send the client's own list.
	Unfiltered Reason
	// Shadow is set if the upstream gets every tool whatever the plan.
	Shadow bool
	// ControlShare is the chance that a conversation which opens joins the control group.
	ControlShare float64
	// Journal is nil unless the model takes tools inside a conversation. OpensLate
	// is set if a conversation may begin with them.
	Journal   *session.Journal
	OpensLate bool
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
	LateTools    Reason = "late_tools"
	Cheaper      Reason = "all_cheaper"
	CutToFit     Reason = "cut_to_fit"
	Small        Reason = "small_catalog"
	Signed       Reason = "signed_reasoning"
	Refused      Reason = "upstream_refused"
	RoutingOff   Reason = "routing_off"
	Unseen       Reason = "history_unseen"
	ClientSearch Reason = "client_search"
	NameTaken    Reason = "search_name_taken"
	RoutingFault Reason = "routing_failed"
	Control      Reason = "control"
)

// Plan resumes the request's session, and chooses the tools for its first round.
func (p *Planner) Plan(ctx context.Context, r Request) *Plan {
	plan := p.resume(r)
	if mayJoinGroup(r) {
		r.Session.Assign(r.ControlShare)
	}
	switch reason := reasonToSendAll(r); {
	case inControl(r) && r.Unfiltered == "" && !isShaped(r) && !r.Session.RedeemsCredit():
		plan.startControl(ctx)
	case continuesLate(r) && loadsAll(r):
		plan.loadAll()
	case continuesLate(r):
		plan.startLate(ctx, false)
	case r.Session.RedeemsCredit() && !plan.step.sent.whole():
		plan.start(choice{tools: plan.step.sent, reason: Kept})
	case opensLate(r):
		plan.startLate(ctx, true)
	case reason != "":
		plan.SendAll(ctx, reason)
	default:
		plan.rank(ctx)
		plan.start(p.choose(plan.step))
	}
	return plan
}

// resume finds the request's conversation, and returns a plan that has no tools yet.
func (p *Planner) resume(r Request) *Plan {
	now := time.Now()
	var added []int
	r.Session.Resume(now, func(c session.Conversation) bool {
		var ok bool
		added, ok = p.addedTools(r, c)
		return ok
	})
	s := newStep(r, p.options, now)
	if r.Session.Continues {
		s.added = added
	}
	s.lists.budget.tokensPerByte = sync.OnceValue(func() float64 { return p.tokensPerByte(s) })
	s.lists.update()
	return &Plan{planner: p, step: s}
}

// tokensPerByte returns what the application's usage reports have shown, if that
// is more than usual. Less may come from a server that has cut the prompt.
func (p *Planner) tokensPerByte(s *step) (ratio float64) {
	p.viewApplication(s, func(app *application) { ratio = cmp.Or(app.Cache.Tokens.Ratio, app.ControlCache.Tokens.Ratio) })
	return min(max(ratio, 1.0/routing.BytesPerToken), mostTokensPerByte)
}

// addedTools returns the tools that the client has added to its list since a
// conversation opened. It reports false if the list is another one altogether.
func (p *Planner) addedTools(r Request, c session.Conversation) (added []int, ok bool) {
	if c.Tools.Application == r.Catalog.ID {
		return nil, true
	}
	p.applications.View(r.Session.Scope.Caller, applicationKey(r, c.Tools.Application), func(app *application) {
		kept := emptySet(len(r.Catalog.Tools)).with(r.Catalog.WithKeys(app.Tools))
		joined, left := kept.of-kept.count, len(app.Tools)-kept.count
		ok = joined+left <= maxCatalogChange
		for tool := 0; ok && tool < kept.of; tool++ {
			if !kept.has(tool) {
				added = append(added, tool)
			}
		}
	})
	return added, ok
}

func applicationKey(r Request, catalogID uint64) string {
	return r.Session.Scope.Upstream + "\x00" + r.Model + "\x00" + strconv.FormatUint(catalogID, 16)
}

// reasonToSendAll returns why a request must not be filtered, if it must not.
func reasonToSendAll(r Request) Reason {
	switch {
	case r.Unfiltered != "":
		return r.Unfiltered
	case r.Session.RedeemsCredit():
		return Kept
	case r.Session.History.Partial && !r.Session.Continues:
		return Unseen
	case r.Spec.SignedReasoning:
		return Signed
	case r.Session.Previous.Unfiltered:
		return Refused
	case r.Catalog.Ranker == nil:
		return Small
	}
	return ""
}

// choose returns the tools for a ranked step, as the operator's options ask.
func (p *Planner) choose(s *step) choice {
	unmatched := s.ranking.Evidence == routing.NoMatch
	var c choice
	switch {
	case unmatched && p.options.AllOnNoMatch:
		return choice{tools: s.lists.all(), reason: NoMatch}
	case p.options.Enabled:
		p.viewApplication(s, func(app *application) { c = newChooser(s, app).choose() })
	default:
		c = choice{tools: s.picked(), reason: Ranked}
	}
	if unmatched && c.reason == Ranked {
		c.reason = NoMatch
	}
	return c
}

// viewApplication calls read with the record of the step's application, which may be empty.
func (p *Planner) viewApplication(s *step, read func(*application)) {
	if !p.applications.View(s.Session.Scope.Caller, applicationKey(s.Request, s.application), read) {
		read(&application{})
	}
}

// IsFamiliar reports whether the planner has a record of the request's caller,
// upstream, model and tools.
func (p *Plan) IsFamiliar() bool {
	s := p.step
	return p.planner.applications.View(s.Session.Scope.Caller, applicationKey(s.Request, s.application), func(*application) {})
}
