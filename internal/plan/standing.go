package plan

import (
	"cmp"
	"maps"
	"slices"

	"toolsift/routing"
)

// missCost is what a missing tool counts as, in bytes of ordinary input. A model
// may not search, so that is far more than a hidden round. It is a share of what
// rules every miss out: carrying the whole catalog through the conversation.
func (c *chooser) missCost() float64 {
	return max(missBytes, missShare*c.carryPrice(c.shares())*float64(c.step.Catalog.Bytes))
}

// shares reports whether a tool list is likely to be read by another conversation
// before the provider forgets it.
func (c *chooser) shares() bool {
	return c.prices.Across < c.prices.Written && c.app.Cache.Warm(c.app.Cache.LastRequest, c.step.now)
}

// carryPrice is the cost of a byte of the tool list over the whole conversation.
// shared says that another conversation has put the list in the cache.
func (c *chooser) carryPrice(shared bool) float64 {
	first := c.prices.Written
	if shared {
		first = c.prices.Across
	}
	return first + c.prices.Within*c.app.remainingSteps()
}

// standing returns the tools that a conversation gets whatever it asks: those that
// cost less to carry, at this price, than to risk missing. They take at most room
// bytes, and leave most of a tight budget to what the conversation does ask for.
func (c *chooser) standing(carryPrice float64, room int) []int {
	if c.lists.budget.maxPicks < len(c.step.Catalog.Tools) {
		return nil
	}
	room = min(room, c.lists.budget.maxPickBytes/2, c.lists.room/4)
	chances, missCost := c.surprises(), c.missCost()
	size := func(tool int) int { return c.step.Catalog.Tools[tool].Size }
	worth := func(tool int) float64 { return chances[tool] / float64(size(tool)) }
	var tools []int
	for _, tool := range slices.SortedFunc(maps.Keys(chances), func(a, b int) int { return cmp.Or(cmp.Compare(worth(b), worth(a)), a-b) }) {
		if worth(tool)*missCost > carryPrice && size(tool) <= room {
			tools, room = append(tools, tool), room-size(tool)
		}
	}
	return tools
}

// surprises returns, by position, the chance that a conversation calls a tool
// which its ranking does not point to. General tools start with some chance, and
// what the application's conversations call soon outweighs that.
func (c *chooser) surprises() map[int]float64 {
	if c.surpriseChance != nil {
		return c.surpriseChance
	}
	counts := c.generalShares()
	for tool := range counts {
		counts[tool] *= generalChance * priorConversations
	}
	var unforeseen []int
	for _, conversation := range c.usage.Conversations {
		unforeseen = append(unforeseen, c.step.Catalog.WithKeys(conversation.Unforeseen)...)
	}
	// One surprise foretells another only as far as this application's have recurred.
	firstTimes := c.lists.none().with(slices.Collect(maps.Keys(counts)), unforeseen).count - len(counts)
	recurrence := float64(len(unforeseen)-firstTimes+1) / float64(len(unforeseen)+2)
	for _, tool := range unforeseen {
		counts[tool] += recurrence
	}
	for tool := range counts {
		counts[tool] /= float64(len(c.usage.Conversations)) + priorConversations
	}
	c.surpriseChance = counts
	return counts
}

// generalShares returns for each general tool how many conversations may need it,
// as a share of all. One that is general within its server counts as far as that
// server is used, by earlier conversations and by this request.
func (c *chooser) generalShares() map[int]float64 {
	catalog := c.step.Catalog
	uses := map[routing.Product]float64{}
	for _, leader := range c.step.likeliest(1) {
		uses[catalog.Ranker.Product(leader)]++
	}
	for _, conversation := range c.usage.Conversations {
		var products []routing.Product
		for _, tool := range catalog.WithKeys(conversation.Called) {
			if product := catalog.Ranker.Product(tool); !slices.Contains(products, product) {
				products = append(products, product)
				uses[product]++
			}
		}
	}
	shares := map[int]float64{}
	for _, tool := range catalog.Ranker.General() {
		shares[tool] = 1
	}
	for product, count := range uses {
		for _, tool := range catalog.Ranker.GeneralIn(product) {
			shares[tool] += count / float64(len(c.usage.Conversations)+1)
		}
	}
	return shares
}
