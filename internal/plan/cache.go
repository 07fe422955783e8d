package plan

import (
	"time"

	"toolsift/internal/config"
	"toolsift/rewrite"
)

const (
	// Providers cache no prefix below some length, which lies between these.
	lowestFloor, highestFloor = 1024, 4096
	// rethink is how long a belief stands without new evidence.
	rethink = time.Hour
)

// cache is what usage reports have shown of the provider's prompt cache. Until
// they show otherwise, a provider that reports on a cache is believed to have one.
type cache struct {
	fit        fit
	reported   bool          // usage has cache figures
	unreported int           // replies in a row that had none
	premium    bool          // writes are billed apart
	partial    bool          // the start of a tool list is reused when the rest differs
	floor      int           // tokens that a prefix had and still was not cached
	life       time.Duration // for which an unused prefix is believed to be kept

	within, across belief // that a prefix is reused in a conversation, and by another
	sent           recent // what the upstream really got
}

type belief struct {
	odds
	at time.Time
}

func (b *belief) observe(hit bool, now time.Time) {
	b.odds.observe(hit, 0.8)
	b.at = now
}

// chance is that of a hit. A rare one is not worth planning for.
func (b belief) chance(now time.Time) float64 {
	if now.Sub(b.at) > rethink {
		return 1
	}
	if chance := b.ratio(1, 0.25); chance > 0.25 {
		return chance
	}
	return 0
}

// observe weighs a round whose first bytes repeated an earlier prompt.
func (c *cache) observe(b *belief, repeated int, usage rewrite.Usage, breakpoints bool, now time.Time) {
	tokens := min(int(float64(repeated)*c.fit.perByte), usage.Input)
	switch {
	case usage.CacheRead > 0:
		b.observe(true, now)
		c.floor = min(c.floor, usage.CacheRead-1)
	case tokens < lowestFloor*5/4: // with a margin for the estimate
	case breakpoints && tokens < highestFloor && usage.CacheWrite == 0:
		// The client expects a cache, so this prompt was probably too short for it.
		c.floor = max(c.floor, tokens)
	default:
		b.observe(false, now)
	}
}

// tally is bytes of input, by what they repeat. It is priced late, so that a
// change of belief reprices the past too.
type tally struct {
	written float64 // nothing
	within  float64 // an earlier prompt of their conversation
	across  float64 // another conversation's
}

func (t tally) plus(u tally) tally {
	return tally{t.written + u.written, t.within + u.within, t.across + u.across}
}

func (t tally) times(f float64) tally { return tally{f * t.written, f * t.within, f * t.across} }

// prices are those of the parts of a tally, as multiples of ordinary input.
type prices tally

func (p prices) of(t tally) float64 {
	return p.written*t.written + p.within*t.within + p.across*t.across
}

// cached reports whether repeating a prompt saves anything.
func (p prices) cached() bool { return p.within < p.written || p.across < p.written }

func (c *cache) prices(terms config.Terms, now time.Time) prices {
	write := 1.0
	if c.premium {
		write = terms.CacheWritePrice
	}
	if !c.reported {
		return prices{1, 1, 1}
	}
	expected := func(chance float64) float64 { return chance*terms.CacheReadPrice + (1-chance)*write }
	within, across := c.within.chance(now), c.across.chance(now)
	// A provider that does not cache within a conversation does not at all.
	if c.within.at.After(c.across.at) && within == 0 {
		across = 0
	}
	return prices{write, expected(within), expected(across)}
}
