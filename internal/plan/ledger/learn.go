package ledger

import (
	"time"

	"toolsift/rewrite"
)

// Learn compares what the first round of a request repeated with what the
// provider says it reused. It comes before Record.
func (c *Cache) Learn(step Step, first Round) {
	if first.Usage.Input == 0 {
		return
	}
	if step.TextOnly {
		c.Tokens.observe(first.Prefix.Bytes, step.HistoryBytes, first.Usage.Input)
	}
	c.learnReporting(first.Usage)
	if !c.Reported {
		return // Without cache figures, a hit cannot be told from a miss.
	}
	first.Prefix.Bytes -= first.InsertedBytes
	c.learnTTL(step, first)
	c.StatedTTL = step.Spec.CacheTerms.TTL
	if c.HourShare > 0 { // The tools open the prompt, and so have the longest life in it.
		c.StatedTTL = step.Spec.CacheTerms.LongTTL
	}

	previous := step.Previous
	continues := !previous.At.IsZero()
	switch {
	case continues && previous.Prefix == first.Prefix.ID:
		if surelyWarm(previous.At, step.Now) {
			c.learnReuse(&c.Within, first.Prefix.Bytes+previous.HistoryBytes, step, first.Usage)
		}
	case continues || step.Opening:
		if surelyWarm(c.LastSent(first.Prefix.ID), step.Now) {
			c.learnReuse(&c.Across, first.Prefix.Bytes, step, first.Usage)
		}
	}
}

func (c *Cache) learnReporting(usage rewrite.Usage) {
	if usage.CacheWrite > 0 {
		c.BillsWrites = true
		c.HourShare = hourShare(usage)
	}
	if usage.ReportsCache {
		c.Reported, c.Unreported = true, 0
		return
	}
	c.Unreported++
	if c.Unreported >= maxUnreported {
		c.Reported = false
	}
}

// learnTTL notes whether a prefix outlasted a pause in the application's traffic.
func (c *Cache) learnTTL(step Step, first Round) {
	pause := step.Now.Sub(c.LastRequest)
	if pause < shortestTTL || pause > longestTTL {
		return
	}
	switch {
	case first.Usage.CacheRead > 0:
		c.TTL = max(c.ttl(), time.Duration(estimateMargin*float64(pause)))
	case c.Warm(c.LastSent(first.Prefix.ID), step.Now) && c.cacheable(step, first.Prefix.Bytes) > 0:
		c.TTL = pause / 2
	}
}

// learnReuse weighs a round whose first bytes repeated an earlier prompt.
func (c *Cache) learnReuse(belief *Belief, repeatedBytes int, step Step, usage rewrite.Usage) {
	tokens := min(int(float64(repeatedBytes)*c.Tokens.perByte()), usage.Input)
	switch {
	case usage.CacheRead > 0:
		belief.observe(true, step.Now)
		c.UncachedTokens = min(c.UncachedTokens, usage.CacheRead-1)
	case float64(tokens) < float64(max(step.Spec.CacheTerms.MinTokens, usualMinTokens))*estimateMargin:
		// Many upstreams do not cache so little, so the miss shows nothing.
	case step.Breakpoints && tokens < highestMinTokens && usage.CacheWrite == 0:
		// The client expects a cache, so this prompt was probably too short for it.
		c.UncachedTokens = max(c.UncachedTokens, tokens)
	default:
		belief.observe(false, step.Now)
	}
}
