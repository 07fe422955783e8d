package ledger

import (
	"testing"
	"time"

	"toolsift/internal/model"
	"toolsift/rewrite"
)

func TestCacheIsLearntFromUsage(t *testing.T) {
	now, spec := time.Now(), model.Lookup("m", nil)
	const short, long = 4 * 2000, 4 * 8000 // bytes
	for _, test := range []struct {
		name        string
		repeated    int
		cached      int
		breakpoints bool
		later       time.Duration
		want        bool
	}{
		{name: "hits", repeated: long, cached: 8000, want: true},
		{name: "misses", repeated: long},
		{name: "misses long ago", repeated: long, later: 2 * beliefTTL, want: true},
		{name: "prompts too short for any cache", repeated: 4 * 900, want: true},
		{name: "short prompts", repeated: short},
		{name: "short prompts that ask for a cache", repeated: short, breakpoints: true, want: true},
		{name: "long prompts that ask for a cache", repeated: long, breakpoints: true},
	} {
		c := Cache{Reported: true}
		for range 3 {
			c.learnReuse(&c.Within, test.repeated, Step{Now: now, Spec: spec, Breakpoints: test.breakpoints}, rewrite.Usage{Input: 9000, CacheRead: test.cached})
		}
		if got := c.Prices(spec, now.Add(test.later)).Cached(); got != test.want {
			t.Errorf("after %s, a cache is expected: %t", test.name, got)
		}
	}
}
