package plan

import (
	"hash/maphash"
	"slices"
)

// style is a way to choose a conversation's tools. In each, a conversation
// keeps its set until a step needs a tool that the set lacks.
type style int

const (
	fresh      style = iota // what the ranker picks for this conversation
	working                 // one set for all of an application's conversations
	everything              // the whole catalog
	styles
)

const (
	// tolerance is the chance of a miss that a set may run before it grows.
	tolerance = 0.15
	// generosity is the share of a growth's cost that is spent to avoid the next.
	generosity = 0.15
	// A working set is settled if it is this small and foresees this share of calls.
	settledTools, settledCoverage = 32, 0.5
	// unlikely is the likelihood below which a pick is not added to a settled working set.
	unlikely = 0.02
)

// chooseByBill moves the conversation on in every style, and follows its own.
func (p *Plan) chooseByBill() {
	a := p.app
	prompt := maphash.String(p.planner.seed, p.history.system)
	a.mu.Lock()
	defer a.mu.Unlock()
	p.prices = a.cache.prices(p.terms, p.now)
	p.habits = a.habitsOf(&p.after, p.continues, prompt, p.history.system)
	if !p.continues {
		p.after.style = p.cheapest()
	}
	for s := range styles {
		p.after.lanes[s] = p.next(s)
	}
	if !p.prices.cached() {
		p.after.style = fresh
	}

	switch p.tools = p.after.lanes[p.after.style]; {
	case p.tools.whole():
		p.Reason = Cheaper
	case p.tools.equal(p.before.sent):
		p.Reason = Kept
	case p.continues && p.prices.cached():
		p.Reason = Grown
	case p.after.style == working || p.settled() != nil:
		p.Reason = WorkingSet
	default:
		p.Reason = Ranked
	}
}

// cheapest returns the style in which a conversation opens.
func (p *Plan) cheapest() style {
	a := p.app
	if !p.prices.cached() || a.style == everything && !p.fits(p.all()) {
		a.style = fresh
		return a.style
	}
	for s := range styles {
		// Changing style writes a new prefix, so a narrow lead is not followed.
		const margin = 0.97
		if p.prices.of(a.bills[s]) < margin*p.prices.of(a.bills[a.style]) && (s != everything || p.fits(p.all())) {
			a.style = s
		}
	}
	return a.style
}

// next returns what a style sends for this step.
func (p *Plan) next(s style) set {
	if s == everything && p.fits(p.all()) {
		return p.all()
	}
	current := p.before.lanes[s]
	switch {
	case s == fresh && !p.prices.cached():
		return p.ranked()
	case current.exists() && p.suffices(s, current) && p.fits(current):
		return p.shrink(current)
	case s == working && p.suffices(s, p.habits[0].shared):
		return p.habits[0].shared
	}
	return p.grow(s, current, nil)
}

// ranked returns the least that this step should have.
func (p *Plan) ranked() set {
	settled := p.settled()
	picks := p.Ranking.Picked
	if settled != nil {
		trust := p.trust(working)
		picks = slices.DeleteFunc(slices.Clone(picks), func(tool int) bool { return trust*p.likelihood(tool) < unlikely })
	}
	return p.none().with(p.required, p.confident(), settled, picks)
}

// settled returns the application's working set, if that is small and
// foresees its calls.
func (p *Plan) settled() []int {
	h := p.habits[0]
	if len(h.called) > settledTools || h.coverage.ratio(0, 1) < settledCoverage {
		return nil
	}
	tools := h.tools()
	if p.none().with(tools).bytes(p.request.Catalog.Tools) > 4*p.planner.settings.Routing.TokenBudget {
		return nil
	}
	return tools
}

// suffices reports whether a set has all that this step must have, and is
// unlikely to miss.
func (p *Plan) suffices(s style, tools set) bool {
	return tools.hasAll(p.required) && tools.hasAll(p.confident()) && p.trust(s)*p.risk(tools) < tolerance
}

// risk sums the likelihood of the picks that a set lacks.
func (p *Plan) risk(tools set) float64 {
	risk := 0.0
	for _, tool := range p.Ranking.Picked {
		if !tools.has(tool) {
			risk += p.likelihood(tool)
		}
	}
	return risk
}

// trust corrects the ranker's likelihoods by how often the picks that a style
// lacked were really called.
func (p *Plan) trust(s style) float64 { return min(p.habits[0].trust[s].ratio(1, 1), 1) }

// grow returns a set that has current, what this step needs and more, or the
// whole catalog if that is cheaper from here on.
func (p *Plan) grow(s style, current set, more []int) set {
	h := p.habits[0]
	grown := p.none().with(p.required, p.confident(), more)
	if s == working {
		grown = grown.with(h.tools(), h.expected())
		if !p.suffices(s, grown) {
			grown = grown.with(p.Ranking.Picked)
		}
	} else {
		grown = p.pad(p.ranked().with(more, slices.Collect(current.all())))
	}
	if p.continues && p.fits(p.all()) && p.outlook(p.all(), true) < p.outlook(grown, true) {
		return p.all()
	}
	return grown
}

// pad adds the next likeliest tools, the more the dearer and likelier another growth is.
func (p *Plan) pad(tools set) set {
	room := generosity * min(p.app.regrowth(), 1) * float64(p.size(tools)+p.history.bytes)
	var extra []int
	for _, candidate := range p.Ranking.Candidates {
		if !tools.has(candidate.Tool) {
			if room -= float64(p.request.Catalog.Tools[candidate.Tool].Size); room < 0 {
				break
			}
			extra = append(extra, candidate.Tool)
		}
	}
	return tools.with(extra)
}

// shrink returns current, unless it is so large that starting again is
// cheaper. The last search of a request leaves such a set.
func (p *Plan) shrink(current set) set {
	if current.count <= 2*settledTools {
		return current
	}
	const margin = 0.5
	if small := p.ranked(); p.outlook(small, true) < margin*p.outlook(current, false) {
		return small
	}
	return current
}

// outlook estimates the cost of the rest of the conversation with a set.
func (p *Plan) outlook(tools set, changed bool) float64 {
	size, history := float64(p.size(tools)), float64(p.history.bytes)
	cost := p.prices.within * (size + history) * (1 + p.app.horizon())
	loss := p.prices.written - p.prices.within
	switch {
	case changed && tools.whole() && p.now.Sub(p.app.allSent) < cacheLife:
		cost += (p.prices.across-p.prices.within)*size + loss*history
	case changed:
		cost += loss * (size + history)
	}
	if !tools.whole() {
		cost += p.app.regrowth() * loss * (size + history)
	}
	return cost
}

func (p *Plan) confident() []int { return p.Ranking.Picked[:p.Ranking.Confident] }

func (p *Plan) likelihood(tool int) float64 {
	for _, candidate := range p.Ranking.Candidates {
		if candidate.Tool == tool {
			return float64(candidate.Likelihood)
		}
	}
	return unlikely // picked as another tool's helper
}
