package plan

import (
	"context"
	"slices"

	"toolsift/internal/plan/ledger"
	"toolsift/internal/session"
	"toolsift/rewrite"
	"toolsift/routing"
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

// chooseLate notes in l the tools that a step wants and, if it opens, those to
// open with, as the operator's options ask.
func (p *Planner) chooseLate(l *Layout, s *step, app *application, opens bool) {
	var opening toolSet
	switch {
	case s.ranking.Evidence == routing.NoMatch && p.options.AllOnNoMatch:
		l.wanted, opening = s.lists.all().list(), s.lists.all()
	case !p.options.Enabled:
		l.wanted, opening = s.ranking.Picked, s.picked()
	default:
		c := newLateChooser(s, app)
		l.wanted = c.wanted()
		if opens {
			opening = c.opening(l.wanted)
		}
	}
	if !opens {
		return
	}
	// Some tool must be in view from the start, and it is usually the SearchTool.
	if !l.takesTools || l.Preamble.SearchTool == nil {
		opening = opening.with(l.wanted, s.likeliest(1))
	}
	if !s.lists.fits(opening) {
		opening = s.lists.trim(opening, slices.Concat(s.required, l.wanted))
	}
	l.opening = opening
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

// UnbindsReasoning reports whether the conversation has reasoning that is bound to
// a prompt with late tools, and the next round does not extend that prompt.
func (p *Plan) UnbindsReasoning() bool {
	return HasBoundReasoning(p.step.Request) && (p.layout == nil || p.layout.broken)
}

// HasBoundReasoning reports whether a request has reasoning that is bound to a prompt with late tools.
func HasBoundReasoning(r Request) bool {
	j := r.Journal
	return j != nil && j.Shaped() && r.Spec.SignedReasoning && j.HasReasoning()
}

// HasUnknownReasoning reports whether the request has signed reasoning from a
// conversation of which nothing is remembered. That is either new to toolsift, or
// had late tools and has lost its journal.
func (p *Plan) HasUnknownReasoning() bool {
	s := p.step
	return s.Journal != nil && !s.Journal.Found && !s.Session.Continues && s.Spec.SignedReasoning && s.Journal.HasReasoning()
}

// DroppedMismatched reports whether the conversation's previous request told the
// upstream to ignore stale reasoning, as every later one must.
func (p *Plan) DroppedMismatched() bool {
	return p.step.Journal != nil && p.step.Journal.Previous.DropsMismatched
}

// Probe returns the tools to load after a search that found these. If the upstream
// may be dropping insertions, they are enough for its usage to show that.
func (p *Plan) Probe(found []int) []int {
	l := p.Layout()
	if l == nil {
		return found
	}
	l.pending = found
	searchedInVain := len(found) > 0 && l.IsLate(found[0]) && p.tools.has(found[0])
	if l.proven && !searchedInVain {
		return found
	}
	tools := p.tools.with(found)
	for _, tool := range slices.Concat(p.step.likeliest(maxAdditions), p.step.lists.all().list()) {
		if p.step.lists.definitionBytes(tools.without(p.tools)) >= probeBytes {
			break
		}
		tools = tools.with([]int{tool})
	}
	return slices.Concat(found, tools.without(p.tools.with(found)).list())
}

// InsertionDropped reports whether the usage of the latest round lacks the tools
// that were inserted for it.
func (p *Plan) InsertionDropped() bool {
	if p.Layout() == nil || len(p.rounds) < 2 {
		return false
	}
	before, after := p.rounds[len(p.rounds)-2], p.rounds[len(p.rounds)-1]
	history := p.step.Session.Outline.Bytes
	inserted := after.Prefix.Bytes - before.Prefix.Bytes
	// Usage says nothing if it is too low to be true, or high enough to cover every tool.
	telling := float64(before.Usage.Input) >= leastTokensPerByte*float64(before.Prefix.Bytes+history) &&
		routing.BytesPerToken*before.Usage.Input < p.step.lists.bytes(p.step.lists.all())+history
	return telling && inserted >= probeBytes && float64(after.Usage.Input-before.Usage.Input) < leastTokensPerByte*float64(inserted)
}

// lateRound describes to the ledger a round that had the layout's tools.
func (p *Plan) lateRound(usage rewrite.Usage) ledger.Round {
	l, lists, outline := p.layout, &p.step.lists, p.step.Session.Outline
	round := ledger.Round{Usage: usage, InsertedBytes: lists.definitionBytes(p.tools.without(l.opening))}
	round.Prefix = ledger.Prefix{ID: lists.prefixID(l.opening), Bytes: l.openingBytes() + round.InsertedBytes}

	allBytes := l.openingBytes() + lists.definitionBytes(lists.all().without(l.opening))
	if outline.Opening && !outline.Opaque && len(p.rounds) == 0 {
		tokens := float64(round.Usage.Input)
		l.undeferred = tokens > mostTokensPerByte*float64(round.Prefix.Bytes+outline.Bytes) &&
			tokens > 2*leastTokensPerByte*float64(allBytes+outline.Bytes)
	}
	if l.undeferred {
		round.Prefix.Bytes, round.InsertedBytes = allBytes, 0
	}
	return round
}

// Reply is what a journal needs to know of the reply that the client gets.
type Reply struct {
	// Mark is the rewrite.Step's that the reply will have. StoredAs holds the ids
	// by which a request can continue it.
	Mark     string
	StoredAs []string
	// Called holds the tools that the model called, and Calls the calls that the client gets.
	Called []int
	Calls  []rewrite.Call
	// DropsMismatched is set if the upstream had to be told to ignore some reasoning.
	DropsMismatched bool
}

// SaveJournal records where the conversation has its tools, and returns once a
// restart would find that.
func (p *Plan) SaveJournal(reply Reply) {
	j, l := p.step.Journal, p.layout
	if j == nil || l == nil && !j.Found && !reply.DropsMismatched {
		return
	}
	entry, stored := session.Entry{Closed: true}, session.Entry{Closed: true}
	if l != nil {
		if slices.ContainsFunc(reply.Called, func(tool int) bool { return slices.Contains(l.pending, tool) }) {
			l.pending = nil // The search has served its purpose, and a called tool is required anyway.
		}
		if !j.Found || j.Previous.Preamble != l.Preamble.id {
			j.SavePreamble(l.Preamble.id, func() session.Preamble { return l.Preamble.stored(l.lists) })
		}
		l.noteNamespaces(reply.Calls)
		entry, stored = l.entry(), l.storedEntry()
	}
	entry.DropsMismatched, stored.DropsMismatched = reply.DropsMismatched, reply.DropsMismatched
	j.Save(entry, reply.Mark)
	j.SaveStored(stored, reply.StoredAs)
}

// learnLate counts a step with late tools, and returns its modelled input.
func (l *learner) learnLate(record *session.Tools) ledger.Input {
	s, app, layout := l.step, l.app, l.layout
	continues := s.Journal.Found && !s.Journal.Previous.Closed
	app.countStep(!continues, l.described.HistoryBytes)
	app.ShowsInsertions = app.ShowsInsertions || slices.ContainsFunc(l.called, func(tool int) bool { return layout.IsLate(tool) && l.last.has(tool) })

	prefix := s.lists.prefixID(layout.opening)
	shared := app.usageFor(s).lastShared(prefix)
	for _, u := range l.touchUsage(record) {
		l.countCalls(u, layout.wanted)
		if s.sharesCatalog() {
			u.share(sharedSet{s.lists.stored(layout.opening), prefix, s.now})
		}
	}

	// What the cache does not hold of the tools is what this step inserted.
	written := s.lists.definitionBytes(s.lists.none().with(layout.insertions[layout.step]))
	cached := layout.openingBytes() + s.lists.definitionBytes(l.first.without(layout.opening)) - written
	input := app.Cache.Input(l.described, cached, continues, shared)
	input.Written += float64(written)
	return input
}

// countLateLoss adds a step's bill to the application's loss. A conversation that
// opens with every tool shows nothing new, so it only lets the loss fade.
func (l *learner) countLateLoss(bill ledger.Bill) {
	switch {
	case !l.layout.opening.whole():
		loss := -bill.Saved()
		if !l.step.Journal.Found {
			loss += unavoidableMisses * missBytes / routing.BytesPerToken
		}
		l.app.LateLoss = max(l.app.LateLoss+loss, 0)
	case !l.step.Journal.Found:
		l.app.LateLoss *= lossMemory
	}
}
