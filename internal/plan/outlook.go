package plan

// padded adds the tools that cost less to carry than to fetch later.
func (p *Plan) padded(s style, tools set) set {
	loss := (p.prices.written - p.prices.within) * (float64(p.size(tools)) + p.laterHistory())
	carrying := p.prices.within * p.app.horizon()
	if s == working {
		carrying += p.prices.across
	} else {
		carrying += p.prices.written
	}
	var extra []int
	for tool, chance := range p.forecast() {
		if chance*loss > carrying*float64(p.request.Catalog.Tools[tool].Size) {
			extra = append(extra, tool)
		}
	}
	return tools.with(extra)
}

// forecast returns, by tool, the chance that the conversation will come to need it.
func (p *Plan) forecast() map[int]float64 {
	if p.chances == nil {
		relevance := map[int]float64{}
		for _, tool := range p.Ranking.Picked {
			relevance[tool] = p.likelihood(tool)
		}
		for _, tool := range p.required {
			relevance[tool] = 1
		}
		p.chances = p.habits[0].forecast(relevance)
		novelty := min(p.habits[0].novelty.ratio(1, 1), 1)
		for _, c := range p.Ranking.Candidates {
			p.chances[c.Tool] = max(p.chances[c.Tool], novelty*float64(c.Likelihood))
		}
	}
	return p.chances
}

// outlook estimates the cost of the rest of the conversation, if it goes from
// the set current to tools.
func (p *Plan) outlook(s style, tools, current set) float64 {
	size, history := float64(p.size(tools)), float64(p.history.bytes)
	loss := p.prices.written - p.prices.within
	cost := p.prices.within * (size + history) * (1 + p.app.horizon())
	switch {
	case tools.equal(current):
	case p.warm(p.lastSent(s, tools)):
		cost += (p.prices.across-p.prices.within)*size + loss*history
		if !p.warm(p.app.cache.sent.since(tools)) {
			// It is warm only on paper, and this conversation bears its share of warming it.
			cost += loss * size / (p.app.conversations + 1)
		}
	default:
		cost += loss * (size + history)
	}
	if tools.whole() {
		return cost
	}
	// Two estimates of the growths to come: this style's record, and the
	// forecast of what the set lacks.
	growths := p.app.regrowth(s)
	for tool, chance := range p.forecast() {
		if !tools.has(tool) {
			growths += chance
		}
	}
	return cost + growths/2*loss*(size+p.laterHistory())
}

// laterHistory is the expected size of the history that a later growth would rewrite.
func (p *Plan) laterHistory() float64 {
	return max(float64(p.history.bytes), p.app.histories/(p.app.steps+1))
}
