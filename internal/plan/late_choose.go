package plan

import (
	"math"
	"slices"

	"toolsift/routing"
)

// lateChooser picks the tools of a conversation that loads them late. Its prompt
// is never written again, so the only questions are what to open with and what to
// add. Costs count in bytes of ordinary input.
type lateChooser struct {
	*chooser
	// wantedChance and calledChance hold, by position, the chance that the
	// conversation will come to want a tool, and to call it.
	wantedChance, calledChance map[int]float64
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
	// Some tool must be in view from the start, and it is usually the search tool.
	if !l.takesTools || l.Preamble.SearchTool == nil {
		opening = opening.with(l.wanted, s.likeliest(1))
	}
	if !s.lists.fits(opening) {
		opening = s.lists.trim(opening, slices.Concat(s.required, l.wanted))
	}
	l.opening = opening
}

func newLateChooser(s *step, app *application) *lateChooser {
	c := &lateChooser{chooser: newChooser(s, app)}
	called, wanted := c.usage.forecast(s.relevance())
	// A tool that most conversations call is likely here too, though no message points to it.
	for key, share := range c.usage.routine() {
		called[key], wanted[key] = max(called[key], share), max(wanted[key], share)
	}
	c.calledChance, c.wantedChance = c.byPosition(called), c.byPosition(wanted)
	return c
}

func (c *lateChooser) byPosition(chances map[uint64]float64) map[int]float64 {
	positions := make(map[int]float64, len(chances))
	for key, chance := range chances {
		if tool, ok := c.step.Catalog.WithKey(key); ok {
			positions[tool] = chance
		}
	}
	return positions
}

// wanted returns the picks that cost less to load now than to risk missing, best first.
func (c *lateChooser) wanted() []int {
	s := c.step
	trust := c.trust(c.usage.Novelty)
	missCost := max(missBytes, trust*c.missCost())
	switch total := s.missRisk(toolSet{}); {
	case trust < 1 || s.Session.Continues:
	case !c.shares():
		// Least is known of a first message, and the whole pick is a small part of an uncached catalog.
		missCost = math.Inf(1)
	case total > 0 && total < leastLikelihood:
		// Faint evidence, as between two languages, does not make it less likely
		// that a first message needs one of its picks.
		missCost *= leastLikelihood / total
	}
	missCost += c.prices.Within * float64(s.Session.Outline.Bytes)
	wanted := slices.Clone(c.urgent())
	for _, tool := range s.ranking.Picked {
		// Loading a tool early wastes nothing if the conversation calls it later.
		waste := c.loadCost(tool) * (1 - min(c.calledChance[tool], maxCalledChance))
		if s.likelihood(tool)*missCost > waste && !slices.Contains(wanted, tool) {
			wanted = append(wanted, tool)
		}
	}
	if s.MustCall && len(wanted)+len(s.required) == 0 {
		return s.ranking.Picked // The model could otherwise only search.
	}
	return wanted
}

// loadCost is the cost of writing a tool into the conversation, and of carrying
// it for half of the conversation's steps.
func (c *lateChooser) loadCost(tool int) float64 {
	return float64(c.step.Catalog.Tools[tool].Size) * (c.prices.Written + c.prices.Within*c.app.remainingSteps()/2)
}

// absenceCost is the expected cost of opening without a tool that the first step does not want.
// missCost is what it counts as if the tool is then called as a surprise.
func (c *lateChooser) absenceCost(tool int, missCost float64) float64 {
	return c.wantedChance[tool]*c.loadCost(tool) + max(c.calledChance[tool]*unforeseenShare*missBytes, c.surprises()[tool]*missCost)
}

// opening returns the cheapest tools to open with: a set that is already in the
// cache, the set that suits this conversation best, or the whole catalog.
func (c *lateChooser) opening(wanted []int) toolSet {
	all := c.lists.all()
	allFits := c.lists.fits(all)
	if allFits && c.filteringLoses() {
		return all
	}
	best := c.idealOpening(wanted)
	bestCost := c.openingCost(best, wanted, c.missCost())
	for _, shared := range c.usage.Shared {
		tools := c.lists.loaded(shared.Tools)
		if cost := c.openingCost(tools, wanted, c.missCost()); cost < bestCost && c.mayShare() && tools.hasAll(c.step.required) {
			best, bestCost = tools, cost
		}
	}
	// The whole catalog has risks of its own, so here a miss counts for its least.
	if allFits && everythingMargin*c.openingCost(all, wanted, missBytes) < c.openingCost(best, wanted, missBytes) {
		return all
	}
	return best
}

// mayShare is shares, with the benefit of the doubt: one conversation that read
// nothing from the cache may only have met an eviction.
func (c *lateChooser) mayShare() bool {
	return c.shares() || c.prices.Cached() && c.app.Cache.Across.Hits.Chances <= 1
}

// filteringLoses reports whether late tools have already cost this application
// more than it would take to put the whole catalog into a shared cache.
func (c *lateChooser) filteringLoses() bool {
	return c.shares() && c.app.LateLoss*routing.BytesPerToken > c.prices.Written*float64(c.lists.bytes(c.lists.all()))
}

// idealOpening returns the tools that cost less to carry from the start than to do without.
func (c *lateChooser) idealOpening(wanted []int) toolSet {
	tools := c.lists.none().with(c.step.required)
	if !c.prices.Cached() {
		// Under any cache they are inserted instead, which costs the same. The opening
		// then recurs, and shows whether conversations share that cache.
		tools = tools.with(wanted)
	}
	carryPrice := c.carryPrice(c.shares())
	room := c.step.workingBytes
	if !c.mayShare() {
		room /= 2
	}
	worthwhile := c.standing(carryPrice, room)
	for tool := range c.wantedChance {
		if c.absenceCost(tool, 0) > carryPrice*float64(c.step.Catalog.Tools[tool].Size) {
			worthwhile = append(worthwhile, tool)
		}
	}
	return tools.with(worthwhile)
}

// openingCost estimates what the conversation's tools will cost if it opens with these.
func (c *lateChooser) openingCost(tools toolSet, wanted []int, missCost float64) float64 {
	s, cache := c.step, &c.app.Cache
	size := float64(c.lists.bytes(tools))
	cost := c.carryPrice(c.shares()) * size
	lastSent := c.usage.lastShared(c.lists.prefixID(tools))
	if c.mayShare() && !cache.Warm(lastSent, s.now) {
		// A new opening also makes the provider write the system prompt again.
		cost += (c.prices.Written - min(c.prices.Across, c.prices.Within)) * (size + float64(len(s.Session.Outline.System))) / (1 + openingReuse*c.app.Conversations)
	}
	if tools.whole() {
		return cost
	}
	cost += unavoidableMisses * missBytes
	missing := c.lists.all().without(tools)
	for _, tool := range wanted {
		if missing.has(tool) {
			cost += float64(s.Catalog.Tools[tool].Size) * (c.prices.Written + c.prices.Within*c.app.remainingSteps())
		}
	}
	for tool := range missing.without(c.lists.none().with(wanted)).all() {
		cost += c.absenceCost(tool, missCost)
	}
	return cost
}
