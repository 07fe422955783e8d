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
	// tolerance is the share of the picks' likelihood that a set may lack
	// before it grows. An opening conversation has no cache to lose, and asks more.
	tolerance, openingTolerance = 0.4, 0.15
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
	case p.after.style == working || p.settled().exists():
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
	bill := func(s style) float64 {
		// Changing style writes a new prefix, so a narrow lead is not followed.
		// Nor is a narrow saving worth the risk of a miss.
		const margin = 0.97
		bill := p.prices.of(a.bills[s])
		if s == a.style {
			bill *= margin
		}
		if s == everything {
			bill *= margin * margin
		}
		return bill
	}
	best := a.style
	for s := range styles {
		if bill(s) < bill(best) && (s != everything || p.fits(p.all())) {
			best = s
		}
	}
	a.style = best
	return best
}

// next returns what a style sends for this step.
func (p *Plan) next(s style) set {
	current := p.before.lanes[s]
	switch {
	case s == everything && p.fits(p.all()):
		return p.all()
	case !p.prices.cached():
		return p.ranked()
	case p.before.swollen && s == p.after.style:
		if anew := p.grow(s, set{}, nil); p.outlook(s, anew, current) < p.outlook(s, current, current) {
			return anew
		}
	}
	if p.suffices(s, current) && p.fits(current) {
		return current
	}
	return p.grow(s, current, nil)
}

// ranked returns the least that this step should have.
func (p *Plan) ranked() set {
	settled := p.settled()
	if !settled.exists() {
		return p.none().with(p.required, p.Ranking.Picked)
	}
	novelty := p.habits[0].novelty.ratio(1, 1)
	picks := slices.DeleteFunc(slices.Clone(p.Ranking.Picked), func(tool int) bool { return novelty*p.likelihood(tool) < unlikely })
	return settled.with(p.required, p.confident(), picks)
}

// settled returns the application's working set, if that is small and
// foresees its calls.
func (p *Plan) settled() set {
	h := p.habits[0]
	if h.coverage.ratio(0, 1) < settledCoverage {
		return set{}
	}
	tools := h.called(p.none())
	if tools.count > settledTools || tools.bytes(p.request.Catalog.Tools) > 4*p.planner.settings.Routing.TokenBudget {
		return set{}
	}
	return tools
}

// suffices reports whether a set has all that this step must have, and is
// unlikely to miss.
func (p *Plan) suffices(s style, tools set) bool {
	trust := min(p.habits[0].trust[s].ratio(1, 1), 1)
	share := tolerance
	if !p.continues {
		share = openingTolerance
	}
	return tools.hasAll(p.required) && tools.hasAll(p.confident()) && trust*p.risk(tools) <= share*p.risk(set{})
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

// grow returns the cheapest set to go on with, in place of current, that has
// what this step needs and the tools in more.
func (p *Plan) grow(s style, current set, more []int) set {
	best := p.padded(s, p.ranked().with(more, slices.Collect(current.all())))
	consider := func(tools set) {
		if p.fits(tools) && p.outlook(s, tools, current) < p.outlook(s, best, current) {
			best = tools
		}
	}
	if s == working {
		for _, shared := range p.habits[0].shared {
			if shared.tools.hasAll(more) && p.suffices(s, shared.tools) {
				consider(shared.tools)
			}
		}
	}
	if p.continues {
		consider(p.all())
	}
	return best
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
