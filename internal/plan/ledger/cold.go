package ledger

import (
	"toolsift/internal/model"
	"toolsift/rewrite"
)

// HasHit reports whether a repeated prefix has been read from the cache.
func (c *Cache) HasHit() bool { return c.Within.Hits.Events+c.Across.Hits.Events > 0 }

// MayExist reports false once prefixes have been repeated and nothing has shown a cache.
func (c *Cache) MayExist() bool {
	return c.HasHit() || c.BillsWrites || c.Within.Hits.Chances+c.Across.Hits.Chances == 0
}

// ColdCost returns what a round paid for missing the prefix that, by in, it shares with
// other conversations. A round that read half of it counts as a hit, since the
// prefix's tokens are an estimate.
func ColdCost(spec model.Spec, billed rewrite.Usage, in Input) float64 {
	shared := int(float64(billed.Input) * in.Across / max(in.total(), 1))
	if 2*billed.CacheRead >= shared {
		return 0
	}
	warm := billed
	warm.CacheRead, warm.CacheWrite = shared, max(billed.CacheWrite+billed.CacheRead-shared, 0)
	warm.CacheWriteHour = int(hourShare(billed) * float64(warm.CacheWrite))
	return max(cost(billed, spec)-cost(warm, spec), 0)
}
