package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// eachSet runs a test once for every instruction set that this processor has.
func eachSet[T interface{ Run(string, func(T)) bool }](t T, test func(T)) {
	defer func(best routines) { active = best }(active)
	for _, active = range append(accelerated(), portable) {
		t.Run(active.name, test)
	}
}

func random(r *rand.Rand, n int, spread float64) []float32 {
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(r.NormFloat64() * spread)
	}
	return x
}

func near(t *testing.T, got float32, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance*max(1, math.Abs(want))) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestMul(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		var m Matrix // It is reused, as in attention.
		for round := range 60 {
			n, depth, cols := 1+r.IntN(20), 1+r.IntN(70), 1+r.IntN(70)
			if round%2 == 0 {
				cols = RoundUp(cols, TileCols)
			}
			rows, padded := RoundUp(n, TileRows), RoundUp(cols, TileCols)
			aStride, cStride := depth+r.IntN(3), padded+r.IntN(3)
			a, b, bias := random(r, rows*aStride, 1), random(r, 100*100, 1), random(r, padded, 1)
			weight := func(row, col int) float32 { return b[row*100+col] }
			if round%2 == 0 {
				m.Set(b, 100, depth, cols)
			} else {
				m.SetTransposed(b, 100, depth, cols)
				weight = func(row, col int) float32 { return b[col*100+row] }
			}

			const untouched = 7
			c := slices.Repeat([]float32{untouched}, (rows+1)*cStride)
			m.Mul(c, cStride, a, aStride, n, bias)
			for i, got := range c {
				row, col, want := i/cStride, i%cStride, float64(untouched)
				if row < rows && col < padded {
					want = float64(bias[col])
					for k := 0; k < depth && col < cols; k++ {
						want += float64(a[row*aStride+k]) * float64(weight(k, col))
					}
				}
				near(t, got, want, 2e-5)
			}
		}
	})
}

func TestMulChecksBoundsForTheAssembly(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("Mul wrote a tile into room for one row")
		}
	}()
	var m Matrix
	m.Set(make([]float32, TileCols), TileCols, 1, TileCols)
	m.Mul(make([]float32, TileCols), TileCols, make([]float32, TileRows), 1, 1, make([]float32, TileCols))
}

func TestGELU(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		x := random(rand.New(rand.NewPCG(1, 2)), 100*TileCols, 3)
		copy(x, []float32{0, 1e-20, 30, -30, 1e30, -1e30})
		got := slices.Clone(x)
		GELU(got)
		for i, v := range x {
			near(t, got[i], float64(v)/2*(1+math.Erf(float64(v)/math.Sqrt2)), 2e-5)
		}
	})
}

func TestSoftmax(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for n := 1; n <= 3*TileCols; n++ {
			x := random(r, RoundUp(n, TileCols), []float64{0.1, 3, 300}[n%3])
			for i := n; i < len(x); i++ {
				x[i] = float32(math.Inf(-1))
			}
			top, sum := float64(slices.Max(x)), 0.0
			for _, v := range x {
				sum += math.Exp(float64(v) - top)
			}
			got := slices.Clone(x)
			Softmax(got)
			for i, v := range x {
				near(t, got[i], math.Exp(float64(v)-top)/sum, 1e-6)
			}
		}
	})
}

func TestAddNorm(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for _, n := range []int{TileCols, 12 * TileCols} {
			const epsilon = 0.25
			x, y, gain, bias := random(r, n, 1), random(r, n, 5), random(r, n, 1), random(r, n, 1)
			var mean, variance float64
			for i := range x {
				mean += float64(x[i]+y[i]) / float64(n)
			}
			for i := range x {
				variance += math.Pow(float64(x[i]+y[i])-mean, 2) / float64(n)
			}
			got := slices.Clone(x)
			AddNorm(got, y, gain, bias, epsilon)
			for i := range x {
				near(t, got[i], (float64(x[i]+y[i])-mean)/math.Sqrt(variance+epsilon)*float64(gain[i])+float64(bias[i]), 1e-5)
			}
		}
	})
}

func TestDot(t *testing.T) {
	eachSet(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for n := range 4 * TileCols {
			x, y := random(r, n, 1), random(r, n, 1)
			var want float64
			for i := range x {
				want += float64(x[i]) * float64(y[i])
			}
			near(t, Dot(x, y), want, 1e-5)
		}
		if got := Dot(random(r, 2*TileCols, 1), random(r, TileCols, 1)); got != 0 {
			t.Errorf("vectors of different lengths give %v", got)
		}
	})
}
