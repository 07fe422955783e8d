package plan

import (
	"cmp"
	"slices"
	"time"

	"toolsift/internal/config"
	"toolsift/routing"
)

// Plan is the tools of one request, over all its rounds. It belongs to that
// request's goroutine.
type Plan struct {
	Reason  Reason
	Ranking routing.Ranking // zero if every tool is sent without ranking

	planner       *Planner
	request       Request
	key           appKey
	now           time.Time
	terms         config.Terms
	app           *app
	limits, known limits // with the lessons of this request, and before them
	prices        prices
	samePrompt    bool // the system prompt is one that the provider has seen

	history       history
	continues     bool            // before is a conversation that the planner knows
	before, after conversation    // around this request
	habits        []*habit        // that learn from it; the first one shaped it
	chances       map[int]float64 // see forecast
	required      []int
	lastFound     []int // what the latest search or repair added

	tools, first set  // of the next round, and of the first
	uncut        bool // tools is the client's own list, which no limit shortens
	searched     bool // no search is left
	rounds       []round
}

// limits is what an upstream's errors have shown about a model. An error may
// only echo the request, so a lesson outlives its plan only if a try that
// follows it succeeds.
type limits struct {
	maxTools int
	signed   bool
	noUsage  bool
	at       time.Time // of the latest lesson
}

// Has reports whether the next round sends a tool.
func (p *Plan) Has(tool int) bool { return p.tools.has(tool) }

// Had reports whether the first round sent a tool.
func (p *Plan) Had(tool int) bool { return p.first.has(tool) }

// Subset returns the tools of the first round, or nil if it had them all.
func (p *Plan) Subset() []int {
	if p.first.whole() {
		return nil
	}
	return slices.AppendSeq(make([]int, 0, p.first.count), p.first.all())
}

// Count is the number of the client's tools in the next round.
func (p *Plan) Count() int { return p.tools.count + p.request.Catalog.Fixed }

// MayAddText reports whether the operator's guidance may be added to the request.
func (p *Plan) MayAddText() bool { return !p.uncut || p.Reason == Small }

// Searchable reports whether the next round has the catalog's Finder.
func (p *Plan) Searchable() bool { return !p.searched && p.searchable(p.tools) }

func (p *Plan) searchable(s set) bool { return !s.whole() && p.request.Catalog.Finder() != nil }

// Add sends more tools from the next round on. It reports whether that changes anything.
func (p *Plan) Add(tools []int) bool {
	before := p.tools
	p.tools = p.trim(before.with(tools), tools)
	return !p.tools.equal(before)
}

// EndSearch sends, after the last search, as many tools as the upstream accepts.
func (p *Plan) EndSearch(found []int) {
	p.searched = true
	p.tools = p.trim(p.all(), slices.AppendSeq(slices.Clone(found), p.tools.all()))
}

// SendAll sends every permitted tool from the next round on.
func (p *Plan) SendAll(reason Reason) {
	if p.tools, p.Reason, p.uncut = p.all(), reason, true; len(p.rounds) == 0 {
		p.first = p.tools
	}
	if reason == Refused {
		p.limits = p.known // nothing that was tried has helped
	}
}

// CanSendAll reports whether the upstream is not known to refuse that many tools.
func (p *Plan) CanSendAll() bool { return p.fits(p.all()) }

// StopFiltering sends every tool for the rest of the conversation.
func (p *Plan) StopFiltering() { p.after.refused = true }

// LimitTools notes that the upstream takes at most n tools. It reports whether
// the next round has fewer for it.
func (p *Plan) LimitTools(n int) bool {
	before := p.tools
	if p.declares(before) <= n {
		return false
	}
	p.limits.maxTools = n
	if p.uncut {
		return false
	}
	if p.Reason == Cheaper && len(p.rounds) == 0 {
		p.tools, p.Reason = p.none().with(p.required, p.Ranking.Picked), Ranked
	}
	if p.tools = p.trim(p.tools, p.lastFound); len(p.rounds) == 0 {
		p.first = p.tools
	}
	return !p.tools.equal(before)
}

// Signed reports whether the model signs its reasoning over the tool set.
func (p *Plan) Signed() bool { return p.terms.SignedReasoning || p.limits.signed }

// Sign notes that the model does.
func (p *Plan) Sign() {
	p.limits.signed = true
	p.SendAll(Signed)
}

// Unsigned returns how many entries of the history hold reasoning that the
// upstream no longer accepts.
func (p *Plan) Unsigned() int { return p.after.unsigned }

// Unsign sets that number for the rest of the conversation.
func (p *Plan) Unsign(entries int) { p.after.unsigned = entries }

// TakesUsage reports whether the upstream may be asked for a stream's usage.
func (p *Plan) TakesUsage() bool { return !p.limits.noUsage }

// RefusesUsage notes that it may not.
func (p *Plan) RefusesUsage() { p.limits.noUsage = true }

func (p *Plan) none() set { return emptySet(len(p.request.Catalog.Tools)) }

func (p *Plan) all() set { return fullSet(len(p.request.Catalog.Tools)) }

// size returns the bytes of the tool list that sends s.
func (p *Plan) size(s set) int {
	c := p.request.Catalog
	if s.whole() {
		return c.FixedBytes + c.Bytes
	}
	size := c.FixedBytes + s.bytes(c.Tools)
	if p.searchable(s) {
		size += c.Finder().Bytes
	}
	return size
}

// declares returns the length of the tool list that sends s.
func (p *Plan) declares(s set) int {
	n := s.count + p.request.Catalog.Fixed
	if !p.searched && p.searchable(s) {
		n++
	}
	return n
}

func (p *Plan) maxTools() int {
	learnt := p.limits.maxTools
	if learnt > 0 && p.terms.MaxTools > 0 {
		return min(learnt, p.terms.MaxTools)
	}
	return cmp.Or(learnt, p.terms.MaxTools)
}

func (p *Plan) fits(s set) bool { return p.maxTools() == 0 || p.declares(s) <= p.maxTools() }

// trim cuts s to what the upstream accepts. It keeps the required tools, then
// the preferred, then the likeliest.
func (p *Plan) trim(s set, preferred []int) set {
	if preferred != nil {
		p.lastFound = preferred
	}
	if p.uncut || p.fits(s) {
		return s
	}
	room := p.maxTools() - p.declares(p.none())
	var kept []int
	seen := make([]bool, s.of)
	for _, tool := range slices.Concat(p.required, preferred, p.Ranking.Picked, p.likeliest(s.of), slices.Collect(s.all())) {
		if len(kept) < room && s.has(tool) && !seen[tool] {
			kept, seen[tool] = append(kept, tool), true
		}
	}
	return p.none().with(kept)
}

// likeliest returns the best n tools, or the catalog's first if the ranker has no opinion.
func (p *Plan) likeliest(n int) []int {
	var tools []int
	for _, candidate := range p.Ranking.Candidates[:min(n, len(p.Ranking.Candidates))] {
		tools = append(tools, candidate.Tool)
	}
	if len(tools) == 0 {
		for tool := range min(n, len(p.request.Catalog.Tools)) {
			tools = append(tools, tool)
		}
	}
	return tools
}
