// Package kernel owns the arithmetic of a transformer: 8-bit products for its
// linear layers, float products for attention, GELU, softmax and layer
// normalisation. Each has a portable form, which assembly replaces on
// processors that allow it.
package kernel

// A float product is computed one tile of TileRows by TileCols results at a
// time. The assembly is written for these values.
const (
	TileRows = 6
	TileCols = 32
)

const signBit = 1 << 31

// routines is the arithmetic for one instruction set. The assembly checks no
// bounds: the exported functions do so before they call it.
type routines struct {
	name string

	// mulPanel sets TileCols columns in each row of c to a·panel + bias. All
	// instruction sets give the same bits. It may prefetch the memory after the
	// panel, advancing by step bytes for each group of weights that it reads.
	mulPanel func(c []float32, cStride int, a []uint8, rows []rowScale, panel []int8, columns *panelColumns, step int)

	// rowsPerPass is how many rows mulPanel computes for one reading of a panel.
	rowsPerPass int

	// bounds returns the least and the greatest of zero and the elements of x.
	bounds func(x []float32) (low, high float32)

	// quantize sets each byte of dst to x·factor, rounded to even, plus zero.
	// Results outside a byte's range are clamped.
	quantize func(dst []uint8, x []float32, factor float32, zero int32)

	// tile sets one tile of c to a·panel + bias.
	tile func(c []float32, cStride int, a []float32, aStride int, panel, bias []float32)

	gelu    func(x []float32)
	softmax func(x []float32)
	addNorm func(x, y, gain, bias []float32, epsilon float32)
	dot     func(x, y []float32) float32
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

// Dot returns the dot product of two vectors, or 0 if their lengths differ.
func Dot(x, y []float32) float32 {
	if len(x) != len(y) {
		return 0
	}
	var sum float32
	n := len(x) - len(x)%TileCols
	if n > 0 {
		sum = active.dot(x[:n], y[:n])
	}
	for i := n; i < len(x); i++ {
		sum += x[i] * y[i]
	}
	return sum
}

// whole returns x, after checking that the assembly can walk it in full steps.
func whole(x []float32) []float32 {
	if len(x) == 0 || len(x)%TileCols != 0 {
		panic("kernel: length is not a positive multiple of TileCols")
	}
	return x
}
