package plan

import (
	"time"

	"toolsift/rewrite"
)

// Bill is the ledger's entry for one request. Costs count in ordinary input
// tokens. It is zero if the upstream reported no usage.
type Bill struct {
	// Billed sums the usage of all rounds.
	Billed rewrite.Usage
	// With and Without are the request with toolsift and without it. One is as
	// billed and the other an estimate: Without, or in shadow mode With.
	With, Without Charge
}

// Charge is what a request takes.
type Charge struct {
	InputTokens float64
	Cost        float64 // of input and output
}

// Saved is the estimated saving, which may be negative.
func (b Bill) Saved() float64 { return b.Without.Cost - b.With.Cost }

// bill sums the rounds, given the modelled input of the direct request and of
// the planned one.
func (p *Plan) bill(direct, planned tally) Bill {
	var b Bill
	for _, r := range p.rounds {
		b.Billed.Input += r.usage.Input
		b.Billed.CacheRead += r.usage.CacheRead
		b.Billed.CacheWrite += r.usage.CacheWrite
		b.Billed.Output += r.usage.Output
	}
	first, last := p.rounds[0], p.rounds[len(p.rounds)-1]
	if first.usage.Input == 0 {
		return Bill{}
	}
	b.With = Charge{float64(b.Billed.Input), p.cost(b.Billed)}
	b.Without = Charge{float64(first.usage.Input), p.cost(first.usage)}

	// The estimate starts from the tokens that were reported, and guesses only
	// those of the definitions that differ.
	estimate := func(t tally, tools set) Charge {
		differing := float64(p.size(tools)-p.size(first.tools)) * p.app.cache.fit.perToolByte()
		tokens := max(float64(first.usage.Input)+differing, 0)
		tokensPerByte := tokens / float64(max(p.size(tools)+p.history.bytes, 1))
		return Charge{
			InputTokens: tokensPerByte * (t.written + t.within + t.across),
			Cost:        tokensPerByte*p.prices.of(t) + p.terms.OutputPrice*float64(last.usage.Output),
		}
	}
	switch {
	case p.request.Shadow && !p.first.whole():
		b.With = estimate(planned, p.first)
	case !first.tools.whole():
		b.Without = estimate(direct, p.all())
	case !p.request.Shadow && p.Reason == Cheaper && p.followsFiltering():
		b.Without = estimate(direct, p.all())
	}
	return b
}

// followsFiltering reports whether the whole list is new to the provider's cache
// only because earlier requests were filtered.
func (p *Plan) followsFiltering() bool {
	if p.continues {
		return !p.before.sent.whole()
	}
	return p.warm(p.app.allSent) && !p.warm(p.app.cache.sent.since(p.all()))
}

func (p *Plan) cost(u rewrite.Usage) float64 {
	plain := max(u.Input-u.CacheRead-u.CacheWrite, 0)
	return float64(plain) + p.terms.CacheReadPrice*float64(u.CacheRead) +
		p.terms.CacheWritePrice*float64(u.CacheWrite) + p.terms.OutputPrice*float64(u.Output)
}

// charge models the input of one round. The conversation's previous round had
// the tools before, and some conversation last had these tools at the given time.
func (p *Plan) charge(before, tools set, since time.Time) tally {
	size := p.size(tools)
	var t tally
	switch {
	case tools.equal(before) && p.warm(p.before.at):
		t.within = p.cacheable(size + min(p.before.history, p.history.bytes))
	case p.warm(since) && p.samePrompt:
		t.across = p.cacheable(size + len(p.history.system))
	case p.warm(since):
		t.across = p.cacheable(size)
	case before.exists():
		t.within = p.cacheable(p.lead(tools))
	case p.warm(p.app.allSent):
		t.across = p.cacheable(p.lead(tools))
	}
	t.written = float64(size+p.history.bytes) - t.within - t.across
	return t
}

// lead returns the bytes that every subset of the catalog opens with, if the
// provider reuses them.
func (p *Plan) lead(tools set) int {
	if !p.app.cache.partial || !p.searchable(tools) {
		return 0
	}
	return p.request.Catalog.Finder().Bytes
}

func (p *Plan) cacheable(bytes int) float64 {
	c := &p.app.cache
	if float64(bytes)*c.fit.perByte <= float64(max(c.floor, lowestFloor)) {
		return 0
	}
	return float64(bytes)
}

// lastSent returns when a conversation in this style last had these tools.
func (p *Plan) lastSent(s style, tools set) time.Time {
	switch {
	case tools.whole():
		return p.app.allSent
	case s == working && p.habits != nil:
		return p.habits[0].shared.since(tools)
	}
	return time.Time{}
}
