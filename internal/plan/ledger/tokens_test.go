package ledger

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestFitFindsWhatAToolCosts(t *testing.T) {
	const preamble, perToolByte = 300, 0.2
	for name, c := range map[string]struct {
		tools, history [2]int // least and most bytes
		wantMean       bool
	}{
		"a preamble is not counted as tools":      {tools: [2]int{2000, 6000}, history: [2]int{50, 300}},
		"nor is a denser history":                 {tools: [2]int{4000, 16000}, history: [2]int{100, 10000}},
		"tools that never vary teach nothing":     {tools: [2]int{4000, 4000}, history: [2]int{100, 10000}, wantMean: true},
		"nor do those that a long history drowns": {tools: [2]int{4000, 5000}, history: [2]int{300000, 500000}, wantMean: true},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(50) {
				random := rand.New(rand.NewPCG(seed, 0))
				between := func(r [2]int) int { return r[0] + random.IntN(r[1]-r[0]+1) }
				var f TokenFit
				for range 100 {
					tools, history := between(c.tools), between(c.history)
					tokens := preamble + int(perToolByte*float64(tools)+(0.3+0.05*random.Float64())*float64(history))
					f.observe(tools, history, tokens)
				}
				want := perToolByte
				if c.wantMean {
					want = f.perByte()
				}
				if got := f.perToolByte(); math.Abs(got/want-1) > 0.08 {
					t.Fatalf("seed %d: %.3f tokens a byte, want %.3f; the mean is %.3f", seed, got, want, f.perByte())
				}
			}
		})
	}
}
