package ledger

import (
	"testing"
	"time"

	"toolsift/internal/model"
	"toolsift/rewrite"
)

func TestAMissOfAShortPrefixDoesNotEndTheBeliefInACache(t *testing.T) {
	for tokens, believed := range map[int]bool{800: true, 5000: false} {
		var c Cache
		step := Step{Now: time.Now(), Spec: model.Lookup("claude-opus-5-6", nil), Opening: true}
		miss := Round{Prefix: Prefix{1, 4 * tokens}, Usage: rewrite.Usage{Input: tokens, CacheWrite: tokens, ReportsCache: true}}
		for range 3 {
			c.Learn(step, miss)
			c.Record(1, step.Now)
		}
		if prices := c.Prices(step.Spec, step.Now); (prices.Across < prices.Written) != believed {
			t.Errorf("after misses of %d tokens, the prices are %+v", tokens, prices)
		}
	}
}
