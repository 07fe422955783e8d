// Package control owns the comparison of the control group, whose conversations get
// every tool, with the conversations that toolsift routes. The status page, the
// metrics and the report all show its Comparison.
//
// A conversation is what was assigned at random, so it is what is compared. No client
// says when one has ended, so each request replaces its conversation's part of the sums.
package control

import (
	"maps"
	"slices"

	"toolsift/internal/telemetry/interval"
)

// maxMissedTools bounds the tools that are named as missed. The recall counts the others too.
const maxMissedTools = 1000

// Member is a conversation of either group.
type Member struct {
	Conversation string `json:"conversation"`
	Control      bool   `json:"control"`
	// Share is the chance that it had of joining the control group.
	Share float64 `json:"share"`
}

// weight is the chance that the member had of joining the other group. Each period
// thus weighs the same in both groups, however the share and the traffic have changed.
// One in which the share was 1 has nothing to compare, and weighs nothing.
func (m Member) weight() float64 {
	if m.Control {
		return 1 - m.Share
	}
	return m.Share
}

// Step is one answered request of a member. It is a part of the trace's format.
type Step struct {
	Member
	// Cost was billed over all rounds, in Currency or, without one, in ordinary input tokens.
	Cost     float64 `json:"cost"`
	Currency string  `json:"currency,omitempty"`
	// ColdCost is the part of Cost that the provider's cache would have saved, had
	// all conversations been in the control group.
	ColdCost float64 `json:"cold_cost,omitempty"`
	// NoUsage is set if the upstream did not say what some round cost.
	NoUsage      bool `json:"no_usage,omitempty"`
	InvalidCalls int  `json:"invalid_calls,omitempty"`
	Correction   bool `json:"correction,omitempty"`
	// FirstToken is how many seconds the client waited for output, or 0 if it got none.
	FirstToken float64 `json:"first_token,omitempty"`
	// Cut is set if a request of the control group could not have every tool.
	Cut bool `json:"cut,omitempty"`
	// Called counts the routed tools that the model called while it had them all.
	// WouldMiss names those of them that toolsift would have held back.
	Called    int      `json:"called,omitempty"`
	WouldMiss []string `json:"would_miss,omitempty"`
}

// conversation sums the steps of a member. It is a stored format, and a value never changes.
type conversation struct {
	Steps, InvalidCalls, Corrections int
	Costs                            map[string]cost // The key is the currency.
	NoUsage                          bool
	// Seconds sums the times to the first token, of which there are Timed.
	Seconds        float64
	Timed          int
	Called, Missed int
}

type cost struct{ Billed, Cold float64 }

func (c conversation) with(s Step) conversation {
	c.Steps++
	c.InvalidCalls += s.InvalidCalls
	c.Corrections += count(s.Correction)
	before, costs := c.Costs[s.Currency], map[string]cost{}
	maps.Copy(costs, c.Costs)
	costs[s.Currency] = cost{before.Billed + s.Cost, before.Cold + s.ColdCost}
	c.Costs, c.NoUsage = costs, c.NoUsage || s.NoUsage
	c.Seconds += s.FirstToken
	c.Timed += count(s.FirstToken > 0)
	c.Called += s.Called
	c.Missed += len(s.WouldMiss)
	return c
}

func count(happened bool) int {
	if happened {
		return 1
	}
	return 0
}

// sums is all that a Comparison is made from. It is a stored format.
type sums struct {
	Control, Routed group
	Recall          interval.Clusters
	WouldMiss       map[string]int
	Cut             int
}

type group struct {
	Conversations, NoUsage                       int
	Steps, InvalidCalls, Corrections, FirstToken interval.Sample
	Costs                                        map[string]costs // The key is the currency.
}

// costs are those that were billed, and the same without the cost of a cold cache.
type costs struct{ Billed, Corrected interval.Sample }

// add counts a step of a conversation that has so far come to before.
func (s *sums) add(step Step, before conversation) {
	g := &s.Routed
	if step.Control {
		g = &s.Control
	}
	put := func(c conversation, times int) {
		g.add(c, step.weight(), times)
		s.Recall.Add(c.Called-c.Missed, c.Called, times)
	}
	if before.Steps > 0 {
		put(before, -1)
	}
	put(before.with(step), 1)

	s.Cut += count(step.Cut)
	if s.WouldMiss == nil {
		s.WouldMiss = map[string]int{}
	}
	for _, tool := range step.WouldMiss {
		if s.WouldMiss[tool] > 0 || len(s.WouldMiss) < maxMissedTools {
			s.WouldMiss[tool]++
		}
	}
}

func (g *group) add(c conversation, weight float64, times int) {
	g.Conversations += times
	g.Steps.Add(float64(c.Steps), weight, times)
	g.InvalidCalls.Add(float64(c.InvalidCalls), weight, times)
	g.Corrections.Add(float64(c.Corrections), weight, times)
	if c.Timed > 0 {
		g.FirstToken.Add(c.Seconds/float64(c.Timed), weight, times)
	}
	if c.NoUsage {
		g.NoUsage += times
		return
	}
	if g.Costs == nil {
		g.Costs = map[string]costs{}
	}
	for currency, cost := range c.Costs {
		sum := g.Costs[currency]
		sum.Billed.Add(cost.Billed, weight, times)
		sum.Corrected.Add(cost.Billed-cost.Cold, weight, times)
		g.Costs[currency] = sum
	}
}

// currencies returns those in which any conversation has a cost, with tokens last.
func (s *sums) currencies() []string {
	var currencies []string
	for _, g := range []group{s.Control, s.Routed} {
		for currency, sum := range g.Costs {
			if sum.Billed.Count > 0 && !slices.Contains(currencies, currency) {
				currencies = append(currencies, currency)
			}
		}
	}
	slices.Sort(currencies)
	slices.Reverse(currencies)
	return currencies
}
