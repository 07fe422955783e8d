package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// layer is the input of a quantized product.
type layer struct {
	a, weights, bias []float32
	depth            int
}

const untouched = 7

// mul returns the product's rows. It fails if Mul writes beyond its slack.
func (l layer) mul(t *testing.T, a *Activations) []float32 {
	size := len(l.a) / l.depth * len(l.bias)
	room := size + TileRows*len(l.bias)
	c := slices.Repeat([]float32{untouched}, room+len(l.bias))
	a.Set(l.a, l.depth)
	NewWeights(l.weights, l.bias).Mul(c, a)
	if slices.ContainsFunc(c[room:], func(v float32) bool { return v != untouched }) {
		t.Fatal("Mul wrote beyond its rows")
	}
	return c[:size]
}

// layers returns random layers, and some with the values that are most likely
// to overflow or to divide by zero.
func layers() []layer {
	r := rand.New(rand.NewPCG(1, 2))
	var all []layer
	for rows := 1; rows <= 26; rows++ {
		depth, cols := TileCols*(1+r.IntN(5)), TileCols*(1+r.IntN(3))
		all = append(all, layer{random(r, rows*depth, 3), random(r, cols*depth, 0.1), random(r, cols, 1), depth})
	}
	const depth = 1536
	patterns := [][]float32{{1, 1}, {-1, -1}, {1, -1}, {1, 0}, {0, -1}, {0, 0}}
	var extremes []float32
	for col := range TileCols {
		extremes = append(extremes, slices.Repeat(patterns[col%len(patterns)], depth/2)...)
	}
	return append(all, layer{extremes[:len(patterns)*depth], extremes, random(r, TileCols, 1), depth})
}

func TestQuantizedProductsAreCloseToExactOnes(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		var a Activations // It is reused, as in a workspace.
		for _, l := range layers() {
			for i, got := range l.mul(t, &a) {
				row, col := i/len(l.bias), i%len(l.bias)
				want, magnitude := float64(l.bias[col]), 0.0
				for k := range l.depth {
					term := float64(l.a[row*l.depth+k]) * float64(l.weights[col*l.depth+k])
					want += term
					magnitude += math.Abs(term)
				}
				if !(math.Abs(float64(got)-want) <= 0.015*magnitude+1e-6) {
					t.Fatalf("row %d, column %d: got %v, want %v", row, col, got, want)
				}
			}
		}
	})
}

func TestEveryInstructionSetGivesTheSameBits(t *testing.T) {
	defer func(best routines) { active = best }(active)
	active = portable
	var want [][]float32
	for _, l := range layers() {
		want = append(want, l.mul(t, new(Activations)))
	}
	eachSet(t, func(t *testing.T) {
		for i, l := range layers() {
			if !slices.Equal(l.mul(t, new(Activations)), want[i]) {
				t.Errorf("layer %d differs from the portable result", i)
			}
		}
	})
}

func TestQuantizedMulChecksBoundsForTheAssembly(t *testing.T) {
	w := NewWeights(make([]float32, TileCols*TileCols), make([]float32, TileCols))
	for name, c := range map[string]struct{ depth, room int }{
		"too little room": {TileCols, TileCols},
		"another depth":   {2 * TileCols, 100 * TileCols},
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("Mul did not panic")
				}
			}()
			var a Activations
			a.Set(make([]float32, c.depth), c.depth)
			w.Mul(make([]float32, c.room), &a)
		})
	}
}

// BenchmarkWeights does as much work, on as many weights, as the linear layers
// of a six-layer model for 36 tokens.
func BenchmarkWeights(b *testing.B) {
	const tokens, in, out = 36, 384, 1536
	r := rand.New(rand.NewPCG(1, 2))
	values, c := random(r, in*out, 1), make([]float32, (tokens+TileRows)*out)
	var layers []*Weights
	for range 18 {
		layers = append(layers, NewWeights(values, values[:out]))
	}
	var a Activations
	a.Set(values[:tokens*in], in)
	eachSet(b, func(b *testing.B) {
		for b.Loop() {
			for _, w := range layers {
				w.Mul(c, &a)
			}
		}
	})
}
