package splice

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// However valid arguments are cut, they join to themselves. However they are
// restated, they join to the last statement.
func TestStreamedArguments(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		depth := random.IntN(6)
		want := strings.Repeat(`{"a":`, depth) + "{}" + strings.Repeat("}", depth)
		var cut, restated Arguments
		for start := 0; start < len(want); {
			end := min(start+1+random.IntN(10), len(want))
			cut.Add(want[start:end], false)
			restated.Add(want[:end], false)
			start = end
		}
		if cut.Value() != want || !cut.JoinTo(want) || restated.Value() != want {
			t.Fatalf("seed %d: got %s and %s, want %s", seed, cut.Value(), restated.Value(), want)
		}
	}
}
