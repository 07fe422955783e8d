package interval

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestIntervalsHoldTheTruthNineteenTimesInTwenty(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, draw := range map[string]func(n int) (Estimate, float64){
		"share": func(n int) (Estimate, float64) {
			var share Share
			for range n {
				share.Add(random.Float64() < 0.7)
			}
			return *share.Estimate, 0.7
		},
		"difference": func(n int) (Estimate, float64) {
			var counts [10]int
			for range n {
				counts[random.IntN(10)]++
			}
			return PairedDifference(counts[0]+counts[1]+counts[2], counts[3], n), 0.2
		},
		"mean": func(n int) (Estimate, float64) {
			values := make([]float64, n)
			for i := range values {
				values[i] = 5 + random.NormFloat64()
			}
			return Mean(values), 5
		},
	} {
		for _, n := range []int{8, 12, 100} {
			const trials = 4000
			held := 0.0
			for range trials {
				if estimate, truth := draw(n); estimate.Low <= truth && truth <= estimate.High {
					held++
				}
			}
			if math.Abs(held/trials-0.95) > 0.025 {
				t.Errorf("the interval of a %s of %d held the truth in %.3f of the trials", name, n, held/trials)
			}
		}
	}
}
