package ledger

import (
	"toolsift/internal/model"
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
	// A request of the control group estimates nothing, so it has ControlCost in their place.
	// ColdCost is the part of that which it paid for the group's small share of the cache.
	ControlCost, ColdCost float64
}

// Charge is what a request takes.
type Charge struct {
	InputTokens float64
	Cost        float64 // of input and output
}

// Saved is the estimated saving, which may be negative.
func (b Bill) Saved() float64 { return b.Without.Cost - b.With.Cost }

// Bill sums the rounds of a request. Its Without is the first round alone,
// which is right if that was the client's own request. firstInput models that
// round, and stands in for the figures of a cache that is not reported.
func (c *Cache) Bill(step Step, rounds []Round, firstInput Input) Bill {
	if rounds[0].Usage.Input == 0 {
		return Bill{}
	}
	var b Bill
	for i, round := range rounds {
		usage := round.Usage
		b.Billed.Input += usage.Input
		b.Billed.CacheRead += usage.CacheRead
		b.Billed.CacheWrite += usage.CacheWrite
		b.Billed.Output += usage.Output

		charge := Charge{float64(usage.Input), cost(usage, step.Spec)}
		if !c.Reported {
			surcharge, _ := step.Spec.Surcharge.At(charge.InputTokens)
			charge.Cost -= surcharge * unreportedDiscount(step.Spec, rounds[:i+1], firstInput)
		}
		b.With.InputTokens += charge.InputTokens
		b.With.Cost += charge.Cost
		if i == 0 {
			b.Without = charge
		}
	}
	return b
}

// Estimate returns what the request would have taken with toolBytes of tools,
// and the modelled input. It starts from the tokens that were reported, and
// guesses only those of the definitions that differ.
func (c *Cache) Estimate(step Step, rounds []Round, toolBytes int, in Input) Charge {
	first, last := rounds[0], rounds[len(rounds)-1]
	if first.Usage.Input == 0 {
		return Charge{}
	}
	differing := float64(toolBytes-first.Prefix.Bytes) * c.Tokens.perToolByte()
	tokens := max(float64(first.Usage.Input)+differing, 0)
	tokensPerByte := tokens / float64(max(toolBytes+step.HistoryBytes, 1))
	return Charge{
		InputTokens: tokensPerByte * in.total(),
		Cost:        total(step.Spec, tokens, tokensPerByte*c.Prices(step.Spec, step.Now).Of(in), last.Usage.Output),
	}
}

// total adds the cost of a round's output to that of its input, each with any
// surcharge for a prompt of so many tokens.
func total(spec model.Spec, promptTokens, inputCost float64, outputTokens int) float64 {
	onInput, onOutput := spec.Surcharge.At(promptTokens)
	return onInput*inputCost + onOutput*spec.OutputPrice*float64(outputTokens)
}

func cost(u rewrite.Usage, spec model.Spec) float64 {
	plain := max(u.Input-u.CacheRead-u.CacheWrite, 0)
	input := float64(plain) + spec.CacheReadPrice*float64(u.CacheRead) + writePrice(spec, hourShare(u))*float64(u.CacheWrite)
	return total(spec, float64(u.Input), input, u.Output)
}

// hourShare returns the share of a round's cache writes that last an hour or more.
func hourShare(u rewrite.Usage) float64 {
	return min(float64(u.CacheWriteHour)/float64(max(u.CacheWrite, 1)), 1)
}

// writePrice returns the mean price of cache writes, of which a share lasts an hour or more.
func writePrice(spec model.Spec, hourShare float64) float64 {
	return hourShare*spec.CacheWriteHourPrice + (1-hourShare)*spec.CacheWritePrice
}

// unreportedDiscount estimates what a cache that is not reported saved on the
// last of rounds. Without it, the estimate of the direct request would enjoy
// that cache and the real request would not.
func unreportedDiscount(spec model.Spec, rounds []Round, firstInput Input) float64 {
	prices, round := unreportedPrices(spec), rounds[len(rounds)-1]
	if len(rounds) == 1 {
		return float64(round.Usage.Input) * (firstInput.total() - prices.Of(firstInput)) / max(firstInput.total(), 1)
	}
	before := rounds[len(rounds)-2]
	if before.Prefix != round.Prefix {
		return 0
	}
	return float64(min(before.Usage.Input, round.Usage.Input)) * (1 - prices.Within)
}
