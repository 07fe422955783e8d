package ledger

import (
	"time"

	"toolsift/internal/model"
)

// Input is bytes of prompt, by what they repeat. It is priced late, so that a
// change of belief reprices the past too.
type Input struct {
	Written float64 // These repeat nothing.
	Within  float64 // These repeat an earlier prompt of their conversation.
	Across  float64 // These repeat a prompt of another conversation.
}

// Plus returns the sum of two inputs.
func (a Input) Plus(b Input) Input {
	return Input{a.Written + b.Written, a.Within + b.Within, a.Across + b.Across}
}

// Times returns a multiple of an input.
func (a Input) Times(f float64) Input { return Input{f * a.Written, f * a.Within, f * a.Across} }

func (a Input) total() float64 { return a.Written + a.Within + a.Across }

// Prices are the expected prices of the parts of an Input, as multiples of ordinary input.
type Prices Input

// Of returns the price of an input.
func (p Prices) Of(in Input) float64 {
	return p.Written*in.Written + p.Within*in.Within + p.Across*in.Across
}

// Cached reports whether repeating a prompt saves anything.
func (p Prices) Cached() bool { return p.Within < p.Written || p.Across < p.Written }

// Prices returns what input is expected to cost now.
func (c *Cache) Prices(spec model.Spec, now time.Time) Prices {
	if !c.Reported {
		return unreportedPrices(spec)
	}
	write := 1.0
	if c.BillsWrites {
		write = writePrice(spec, c.HourShare)
	}
	within, across := c.Within.hitChance(now), c.Across.hitChance(now)
	// A provider that does not cache within a conversation does not cache at all.
	if within == 0 && c.Within.At.After(c.Across.At) {
		across = 0
	}
	expected := func(chance float64) float64 { return chance*spec.CacheReadPrice + (1-chance)*write }
	return Prices{write, expected(within), expected(across)}
}

// unreportedPrices are those of an upstream whose usage has no cache figures.
func unreportedPrices(spec model.Spec) Prices {
	switch spec.Cache {
	case model.SharedCache:
		return Prices{1, spec.CacheReadPrice, spec.CacheReadPrice}
	case model.ConversationCache:
		return Prices{1, spec.CacheReadPrice, 1}
	}
	return Prices{1, 1, 1}
}

// Input models one round that has toolBytes of tools. unchanged says that the
// conversation's previous prompt had the same tools, and shared is when some
// conversation last had them.
func (c *Cache) Input(step Step, toolBytes int, unchanged bool, shared time.Time) Input {
	var in Input
	switch {
	case unchanged && c.Warm(step.Previous.At, step.Now):
		in.Within = c.cacheable(step, toolBytes+min(step.Previous.HistoryBytes, step.HistoryBytes))
	case c.Warm(shared, step.Now):
		in.Across = c.cacheable(step, toolBytes+step.SystemBytes)
	}
	in.Written = float64(toolBytes+step.HistoryBytes) - in.Within - in.Across
	return in
}

// cacheable returns bytes if a prefix of that size is long enough to be cached, or else 0.
func (c *Cache) cacheable(step Step, bytes int) float64 {
	if float64(bytes)*c.Tokens.perByte() <= float64(max(c.UncachedTokens, step.Spec.CacheTerms.MinTokens)) {
		return 0
	}
	return float64(bytes)
}
