package plan

import (
	"slices"

	"toolsift/internal/plan/ledger"
	"toolsift/rewrite"
)

// strategy is a way to choose a conversation's tools. Under each, a conversation
// keeps its set until a step needs a tool that the set lacks. The numbers are
// stored, so a new strategy goes last.
type strategy int

const (
	fresh      strategy = iota // What the ranker picks for this conversation.
	workingSet                 // A set that other conversations have put in the cache.
	everything                 // The whole catalog.
	strategies                 // The number of strategies.
)

// choice is the tools for the first round of a step.
type choice struct {
	tools  toolSet
	reason Reason
	// byBill is set if strategies were compared. The conversation then follows
	// strategy, and setByStrategy holds what each would send.
	byBill        bool
	strategy      strategy
	setByStrategy [strategies]toolSet
}

// chooser picks the tools for a step by their expected bill. It reads the
// application's record and never changes it.
type chooser struct {
	step   *step
	lists  *toolLists
	app    *application
	usage  *usage
	prices ledger.Prices
	// called holds what the application's conversations have called. working is the
	// same if that makes a working set.
	called, working toolSet
	// These are computed by forecast and by surprises when they are first needed.
	chances        []float64
	surpriseChance map[int]float64
}

func newChooser(s *step, app *application) *chooser {
	c := &chooser{step: s, lists: &s.lists, app: app, usage: app.usageFor(s), prices: app.Cache.Prices(s.Spec, s.now)}
	c.called = c.usage.called(s.Catalog)
	if c.usage.Coverage.Ratio(0, 1) >= minCoverage && c.called.count <= maxWorkingTools && c.lists.definitionBytes(c.called) <= s.workingBytes {
		c.working = c.called
	}
	return c
}

// choose moves the conversation on under every strategy, and follows its own.
func (c *chooser) choose() choice {
	chosen := choice{byBill: true, strategy: c.ownStrategy()}
	for s := range strategies {
		chosen.setByStrategy[s] = c.next(s)
	}
	chosen.tools = chosen.setByStrategy[chosen.strategy]

	// With the search tool, a large subset can outweigh the whole list.
	all := c.lists.all()
	if c.lists.bytes(chosen.tools) >= c.lists.bytes(all) && c.lists.fits(all) {
		chosen.tools = all
	}
	chosen.reason = c.reasonFor(chosen)
	return chosen
}

func (c *chooser) reasonFor(chosen choice) Reason {
	switch {
	case chosen.tools.whole():
		return Cheaper
	case chosen.tools.equal(c.step.sent):
		return Kept
	case c.step.Session.Continues && c.prices.Cached():
		return Grown
	case chosen.strategy == workingSet || c.working.exists():
		return WorkingSet
	}
	return Ranked
}

// ownStrategy returns the strategy that the conversation follows.
func (c *chooser) ownStrategy() strategy {
	switch {
	case !c.prices.Cached():
		return fresh
	case c.step.Session.Continues:
		return known(strategy(c.step.Session.Previous.Tools.Strategy))
	}
	return c.cheapestStrategy()
}

// known returns fresh in place of a stored strategy that this version lacks.
func known(s strategy) strategy {
	if s < 0 || s >= strategies {
		return fresh
	}
	return s
}

// cheapestStrategy returns the strategy in which a conversation opens.
func (c *chooser) cheapestStrategy() strategy {
	allFits := c.lists.fits(c.lists.all())
	current := known(c.app.Strategy)
	if current == everything && !allFits {
		return fresh
	}
	bill := func(s strategy) float64 {
		bill := c.prices.Of(c.app.Inputs[s])
		if s == current {
			bill *= switchMargin
		}
		if s == everything {
			bill *= everythingMargin
		}
		return bill
	}
	best := current
	for s := range strategies {
		if bill(s) < bill(best) && (s != everything || allFits) {
			best = s
		}
	}
	return best
}

// next returns what a strategy sends for this step.
func (c *chooser) next(s strategy) toolSet {
	current := c.step.setByStrategy[s]
	switch {
	case s == everything && c.lists.fits(c.lists.all()):
		return c.lists.all()
	case !c.prices.Cached() && c.step.ranking.SmallTalk:
		return c.least() // The next request can have other tools at no cost.
	case !c.prices.Cached():
		return c.least().with(c.standing(c.carryPrice(false), c.step.workingBytes/2))
	case c.suffices(s, current) && c.lists.fits(current):
		return current
	}
	return c.grow(s, current, nil)
}

// least returns the least that this step should have.
func (c *chooser) least() toolSet {
	s := c.step
	picks := s.ranking.Picked
	if trust := c.trust(c.usage.Novelty); c.working.exists() && trust < 1 {
		picks = slices.DeleteFunc(slices.Clone(picks), func(tool int) bool { return trust*s.likelihood(tool) < unlikely })
	}
	return c.lists.none().with(c.working.list(), s.required, c.urgent(), picks)
}

// trust returns the share of their likelihood that the step's doubtful picks
// deserve. usual is how such picks have fared in the application's common
// requests, which says nothing about a rare one.
func (c *chooser) trust(usual ledger.Rate) float64 {
	s := c.step
	switch {
	case s.ranking.Correction:
		return 1
	case !s.strays(c.called):
		return min(usual.Ratio(1, 1), 1)
	case s.hasCalled():
		// In some applications users go on to mention much that they do not ask for.
		return min(c.usage.Strays.Ratio(1, 1), 1)
	}
	return 1
}

// strays reports whether much of what the step points to lies outside these tools.
func (s *step) strays(tools toolSet) bool {
	return s.missRisk(tools) > rareShare*max(s.missRisk(toolSet{}), leastLikelihood)
}

// hasCalled reports whether the conversation has called a tool before this step.
func (s *step) hasCalled() bool { return len(s.Session.Previous.Tools.Called) > 0 }

// urgent returns the picks that must be sent even if that forfeits a cache. Right
// after a correction those are all of them, all that the last answer had, and some more.
func (c *chooser) urgent() []int {
	s := c.step
	if !s.ranking.Correction || !c.userSpoke() {
		return s.confident()
	}
	untried := slices.DeleteFunc(s.likeliest(len(s.ranking.Candidates)), s.sent.has)
	if len(untried) == 0 { // Keywords alone can leave most tools unranked.
		untried = slices.DeleteFunc(s.lists.all().list(), s.sent.has)
	}
	return slices.Concat(untried[:min(len(untried), untriedPicks)], s.ranking.Picked, s.sent.list())
}

// userSpoke reports whether the step answers a user, and not a tool's result.
func (c *chooser) userSpoke() bool {
	messages := c.step.Session.History.Messages
	return len(messages) > 0 && messages[len(messages)-1].Role == rewrite.User
}

// suffices reports whether a set has all that this step must have, and is
// unlikely to miss.
func (c *chooser) suffices(s strategy, tools toolSet) bool {
	step := c.step
	if !tools.hasAll(step.required) || !tools.hasAll(c.urgent()) {
		return false
	}
	tolerated := openingTolerance
	if step.Session.Continues {
		tolerated = tolerance
	}
	return c.trust(c.usage.Trust[s])*step.missRisk(tools) <= tolerated*step.missRisk(toolSet{})
}

// grow returns the cheapest set to go on with, in place of current, that has
// what this step needs and the tools in more.
func (c *chooser) grow(s strategy, current toolSet, more []int) toolSet {
	best := c.padded(s, c.least().with(more, current.list()))
	bestCost := c.expectedCost(s, best, current)
	consider := func(tools toolSet) {
		cost := c.expectedCost(s, tools, current)
		if cost < bestCost && c.lists.fits(tools) {
			best, bestCost = tools, cost
		}
	}
	if s == workingSet {
		for _, shared := range c.usage.Shared {
			tools := c.lists.loaded(shared.Tools)
			if tools.hasAll(more) && c.suffices(s, tools) {
				consider(tools)
			}
		}
	}
	if c.step.Session.Continues {
		consider(c.lists.all())
	}
	return best
}
