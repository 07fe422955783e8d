package plan

import "time"

// padded adds the tools that cost less to carry than to fetch later.
func (c *chooser) padded(s strategy, tools toolSet) toolSet {
	rewriteCost := c.rewritePrice() * (float64(c.lists.bytes(tools)) + c.laterHistoryBytes())
	carryPrice := c.carryPrice(s == workingSet)
	extra := c.standing(carryPrice, c.step.workingBytes/2)
	for tool, chance := range c.forecast() {
		if chance*rewriteCost > carryPrice*float64(c.step.Catalog.Tools[tool].Size) {
			extra = append(extra, tool)
		}
	}
	return tools.with(extra)
}

// forecast returns, by position, the chance that the conversation will come to need each tool.
func (c *chooser) forecast() []float64 {
	if c.chances != nil {
		return c.chances
	}
	s := c.step
	c.chances = make([]float64, len(s.Catalog.Tools))
	_, wanted := c.usage.forecast(s.relevance())
	for key, chance := range wanted {
		if tool, ok := s.Catalog.WithKey(key); ok {
			c.chances[tool] = chance
		}
	}
	novelty := min(c.usage.Novelty.Ratio(1, 1), 1)
	for _, candidate := range s.ranking.Candidates {
		c.chances[candidate.Tool] = max(c.chances[candidate.Tool], novelty*float64(candidate.Likelihood))
	}
	return c.chances
}

// expectedCost estimates the cost of the rest of the conversation, if it goes
// from the set current to tools.
func (c *chooser) expectedCost(s strategy, tools, current toolSet) float64 {
	size, history := float64(c.lists.bytes(tools)), float64(c.step.Session.Outline.Bytes)
	cache, now := &c.app.Cache, c.step.now
	cost := c.prices.Within * (size + history) * (1 + c.app.remainingSteps())
	switch {
	case tools.equal(current):
		// The prompt is in the cache already.
	case cache.Warm(lastShared(c.step, c.app, c.usage, s, tools), now):
		cost += (c.prices.Across-c.prices.Within)*size + c.rewritePrice()*history
		if !cache.Warm(cache.LastSent(c.lists.prefixID(tools)), now) {
			// The list is warm only on paper, so this conversation bears its share of warming it.
			cost += c.rewritePrice() * size / (c.app.Conversations + 1)
		}
	default:
		cost += c.rewritePrice() * (size + history)
	}
	if tools.whole() {
		return cost
	}
	for tool, chance := range c.surprises() {
		if !tools.has(tool) {
			cost += chance * missBytes
		}
	}
	return cost + c.expectedGrowths(s, tools)*c.rewritePrice()*(size+c.laterHistoryBytes())
}

// expectedGrowths is how often a set will have to grow. It is the mean of two
// estimates: the strategy's record, and the forecast of what the set lacks.
func (c *chooser) expectedGrowths(s strategy, tools toolSet) float64 {
	lacking := 0.0
	for tool, chance := range c.forecast() {
		if !tools.has(tool) {
			lacking += chance
		}
	}
	return (c.app.growthRate(s) + lacking) / 2
}

// rewritePrice is what a byte costs more when it is written again than when it is read from the cache.
func (c *chooser) rewritePrice() float64 { return c.prices.Written - c.prices.Within }

// laterHistoryBytes is the expected size of the history that a later growth would rewrite.
func (c *chooser) laterHistoryBytes() float64 {
	return max(float64(c.step.Session.Outline.Bytes), c.app.HistoryBytes/(c.app.Steps+1))
}

// lastShared returns when another conversation would last have had these tools
// if all of them followed the strategy, or the zero time. u may be nil.
func lastShared(step *step, app *application, u *usage, s strategy, tools toolSet) time.Time {
	switch {
	case !step.sharesCatalog():
		return time.Time{}
	case tools.whole():
		return app.Cache.LastRequest
	case s == workingSet && u != nil:
		return u.lastShared(step.lists.prefixID(tools))
	}
	return time.Time{}
}
