// Package kernel owns the float32 arithmetic of a transformer: matrix
// products, GELU, softmax and layer normalisation. Each has a portable form,
// which assembly replaces on processors that allow it.
package kernel

// A product is computed one tile of TileRows by TileCols results at a time.
// The assembly is written for these values.
const (
	TileRows = 6
	TileCols = 32
)

// routines is the arithmetic for one instruction set. The assembly checks no
// bounds: the exported functions do so before they call it.
type routines struct {
	name string

	// tile sets one tile of c to a·panel + bias. While it works, it may ask
	// the processor for the memory from panel[ahead] on, advancing by step
	// elements for each row of the panel.
	tile func(c []float32, cStride int, a []float32, aStride int, panel, bias []float32, ahead, step int)

	gelu    func(x []float32)
	softmax func(x []float32)
	addNorm func(x, y, gain, bias []float32, epsilon float32)
}

// active is the fastest set that this processor runs.
var active = append(accelerated(), portable)[0]

// RoundUp returns the least multiple of unit that is not below n.
func RoundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// GELU applies the Gaussian error linear unit to each element of x, whose
// length is a positive multiple of TileCols.
func GELU(x []float32) { active.gelu(whole(x)) }

// Softmax turns x, whose length is a positive multiple of TileCols, into
// probabilities. An element of minus infinity takes no share.
func Softmax(x []float32) { active.softmax(whole(x)) }

// AddNorm sets x to the layer normalisation of x + y. All four slices have one
// length, a positive multiple of TileCols.
func AddNorm(x, y, gain, bias []float32, epsilon float32) {
	n := len(x)
	active.addNorm(whole(x), y[:n], gain[:n], bias[:n], epsilon)
}

func whole(x []float32) []float32 {
	if len(x) == 0 || len(x)%TileCols != 0 {
		panic("kernel: length is not a positive multiple of TileCols")
	}
	return x
}
