package plan

import (
	"hash/maphash"
	"slices"

	"toolsift/rewrite"
)

// round is one upstream request that was answered.
type round struct {
	tools set
	usage rewrite.Usage
}

// Answered notes the usage of a round that had the plan's current tools.
func (p *Plan) Answered(usage rewrite.Usage) {
	tools := p.tools
	if p.request.Shadow {
		tools = p.all()
	}
	if p.limits != p.known {
		p.limits.at = p.now
		p.known = p.limits
		p.planner.models.Put(p.key.model, p.limits, 64)
	}
	p.rounds = append(p.rounds, round{tools, usage})
}

// Conversation identifies the conversation, as long as it is remembered.
func (p *Plan) Conversation() uint64 { return p.after.id }

// Done learns from the request and returns its bill. reply is what the client
// got, if anything, and called lists the tools that the model called.
func (p *Plan) Done(reply rewrite.Message, called []int) Bill {
	if len(p.rounds) == 0 {
		return Bill{}
	}
	a := p.app
	a.mu.Lock()
	defer a.mu.Unlock()
	prompt := maphash.String(p.planner.seed, p.history.system)
	p.samePrompt = p.habits != nil && !p.after.novel && p.habits[0].prompt == prompt || p.habits == nil && a.lastPrompt == prompt
	a.lastPrompt = prompt

	p.learnCache()
	p.prices = a.cache.prices(p.terms, p.now)
	direct := p.charge(p.ifContinued(p.all()), p.all(), a.allSent)
	planned := p.charge(p.before.sent, p.first, p.lastSent(p.after.style, p.first))
	if p.habits != nil {
		planned = p.learnStyles(called)
		p.learnHabits(called)
		p.habits[len(p.habits)-1].prompt = prompt
	}
	bill := p.bill(direct, planned)

	a.allSent = p.now
	a.cache.sent = a.cache.sent.with(p.rounds[len(p.rounds)-1].tools, p.now)
	p.after.at, p.after.sent, p.after.swollen = p.now, p.tools, p.searched
	p.planner.remember(p.key, p.history, reply, p.after)
	p.planner.apps.Put(p.key, a, a.bytes())
	return bill
}

// ifContinued returns s, or no set if this is the conversation's first step.
func (p *Plan) ifContinued(s set) set {
	if p.continues {
		return s
	}
	return set{}
}

// learnCache compares what the first round repeated with what the provider says it reused.
func (p *Plan) learnCache() {
	c, first := &p.app.cache, p.rounds[0]
	if first.usage.Input == 0 {
		return
	}
	size := p.size(first.tools)
	if !p.history.opaque && !p.request.Partial {
		c.fit.observe(size, p.history.bytes, first.usage.Input)
	}
	// One odd reply must not cost every open conversation its set.
	const patience = 3
	if c.unreported++; first.usage.ReportsCache {
		c.reported, c.unreported = true, 0
	}
	c.reported, c.premium = c.reported && c.unreported < patience, c.premium || first.usage.CacheWrite > 0

	p.learnLife(first)

	observe := func(b *belief, repeated int) { c.observe(b, repeated, first.usage, p.request.Breakpoints, p.now) }
	switch {
	case p.continues && p.surelyWarm(p.before.at) && (p.request.Shadow || first.tools.equal(p.before.sent)):
		observe(&c.within, size+p.before.history)
	case (p.history.opening || p.continues) && !first.tools.equal(p.before.sent) && p.surelyWarm(c.sent.since(first.tools)):
		observe(&c.across, size)
	case p.history.opening && p.searchable(first.tools) && slices.ContainsFunc(c.sent, func(s sending) bool { return p.surelyWarm(s.at) }):
		// Only the Finder was repeated. A miss says nothing of whole lists, since
		// some providers cache no less than that.
		if c.partial = first.usage.CacheRead > 0; c.partial {
			observe(&c.across, 0)
		}
	}
}

// learnStyles charges each style for this step, misses included. It returns
// the charge of the conversation's own.
func (p *Plan) learnStyles(called []int) (own tally) {
	a, h := p.app, p.habits[0]
	if !p.continues {
		a.open()
	}
	a.steps, a.histories = a.steps+1, a.histories+float64(p.history.bytes)
	for s := range styles {
		sent := p.after.lanes[s]
		last := sent
		if s == p.after.style && !p.request.Shadow {
			sent, last = p.first, p.tools
		} else if !sent.hasAll(called) {
			last = p.grow(s, sent, called)
		}

		charge := p.charge(p.before.lanes[s], sent, p.lastSent(s, sent))
		if !last.equal(sent) {
			charge = charge.plus(p.charge(sent, last, p.lastSent(s, last)))
		}
		if s == working && !last.whole() {
			h.shared = h.shared.with(last, p.now)
		}
		if !last.equal(sent) || p.continues && !sent.equal(p.before.lanes[s]) {
			a.growths[s]++
		}
		if s == p.after.style {
			own = charge
		}
		a.bills[s], p.after.lanes[s] = a.bills[s].plus(charge), last
	}
	return own
}

// learnHabits counts the calls, and scores the ranker on them.
func (p *Plan) learnHabits(called []int) {
	for _, h := range p.habits {
		if len(called) > 0 {
			known := h.called(p.none())
			for _, tool := range called {
				if !slices.Contains(p.required, tool) {
					h.coverage.observe(known.has(tool), 0.9)
				}
			}
			p.score(&h.novelty, known.with(p.required, p.confident()), called)
			for s, current := range p.before.lanes {
				if current.exists() {
					p.score(&h.trust[s], current.with(p.required, p.confident()), called)
				}
			}
		}
		h.note(p.after.id, called, p.confident())
	}
}

// score notes how many picks beyond a set were called, against how many the ranker expected.
func (p *Plan) score(trust *odds, tools set, called []int) {
	hits := 0.0
	for _, tool := range called {
		if !tools.has(tool) && slices.Contains(p.Ranking.Picked, tool) {
			hits++
		}
	}
	trust.add(hits, p.risk(tools), fade)
}
