package kernel

import "math"

// The layout of a quantized product. The assembly is written for these values.
const (
	// groupDepth is how many consecutive weights of one column lie together.
	// A dot-product instruction multiplies and adds that many bytes in a lane.
	groupDepth = 4

	// quantizedRows is the number of rows that the assembly takes at a time.
	quantizedRows = 4
)

// Weights is a linear layer with its weights rounded to signed bytes. Each
// column has a scale of its own. It never changes, so it may be shared.
type Weights struct {
	depth int

	// panels holds one panel for every TileCols columns. A panel has the first
	// groupDepth weights of each of its columns, then the next ones, and so on.
	panels  []int8
	columns []panelColumns
}

// panelColumns has what turns the integer sums of a panel back into floats.
type panelColumns struct {
	sum   [TileCols]int32 // The sum of a column's bytes.
	scale [TileCols]float32
	bias  [TileCols]float32
}

// NewWeights quantizes a layer that has one column for each element of bias.
// values lists the columns one after another, as PyTorch stores them. The
// number of columns and their length are both multiples of TileCols.
func NewWeights(values, bias []float32) *Weights {
	depth := len(values) / len(whole(bias))
	w := &Weights{depth, make([]int8, len(values)), make([]panelColumns, len(bias)/TileCols)}
	for col := range bias {
		column := whole(values[col*depth:][:depth])
		scale := weightScale(column)
		panel, lane := col/TileCols, col%TileCols
		dst := w.panels[panel*TileCols*depth+lane*groupDepth:]
		var sum int32
		for k, v := range column {
			q := int8(math.RoundToEven(float64(v / scale)))
			dst[(k&^(groupDepth-1))*TileCols+k&(groupDepth-1)] = q
			sum += int32(q)
		}
		c := &w.columns[panel]
		c.sum[lane], c.scale[lane], c.bias[lane] = sum, scale, bias[col]
	}
	return w
}

// weightScale returns the value of one step for a column's weights.
//
// AVX2 adds the products of each two neighbouring weights in 16 bits, and
// saturates. This scale keeps the sum of such a pair within ±128 after
// rounding, so that even two activations of 255 fit. Every instruction set
// therefore computes the same integers, at the cost of under half a bit.
func weightScale(column []float32) float32 {
	// The bits of floats without a sign are ordered as the floats are.
	magnitude := func(v float32) uint32 { return math.Float32bits(v) &^ signBit }
	limit := magnitude(minRange)
	for k := 0; k < len(column); k += 2 {
		a, b := column[k], column[k+1]
		limit = max(limit, magnitude(a), magnitude(b), magnitude(a+b))
	}
	return math.Float32frombits(limit) / math.MaxInt8
}

// Pack moves layers into one block of memory, in the order in which they will
// be used. The block can have huge pages, which makes products a fifth faster
// when the weights are not in the processor's caches.
func Pack(layers []*Weights) {
	size := 0
	for _, w := range layers {
		size += len(w.panels)
	}
	// The margins let aligned huge pages cover all the weights.
	const hugePage = 2 << 20
	block := make([]int8, hugePage, size+2*hugePage)
	for _, w := range layers {
		start := len(block)
		block = append(block, w.panels...)
		w.panels = block[start:]
	}
	adviseHugePages(block[:cap(block)])
}

// minRange keeps the scale of all-zero values from being zero.
const minRange = 1e-12

// Activations is the input of a linear layer, rounded to unsigned bytes. Each
// row has a scale of its own, so no row affects another. The zero value is
// ready to be set, and setting it again reuses its memory.
type Activations struct {
	depth  int
	values []uint8
	rows   []rowScale // Its length is a multiple of quantizedRows.
}

// rowScale says that the byte q of a row stands for (q - zero) · scale.
type rowScale struct {
	scale float32
	zero  int32
}

// Set quantizes src, which is one or more rows of depth elements. depth is a
// multiple of TileCols.
func (a *Activations) Set(src []float32, depth int) {
	n := len(src) / depth
	padded := RoundUp(n, quantizedRows)
	if padded*depth > len(a.values) {
		a.values = make([]uint8, padded*depth)
	}
	if padded > cap(a.rows) {
		a.rows = make([]rowScale, padded)
	}
	a.depth, a.rows = depth, a.rows[:padded]
	for row := range n {
		x := whole(src[row*depth:][:depth])
		low, high := active.bounds(x)
		scale := (high - low + minRange) / math.MaxUint8
		zero := int32(0.5 - low/scale)
		active.quantize(a.values[row*depth:][:depth], x, 1/scale, zero)
		a.rows[row] = rowScale{scale, zero}
	}
}

// Mul sets the rows of c to those of a·w, each plus the bias. It may write up
// to TileRows further rows, for which c must have room.
func (w *Weights) Mul(c []float32, a *Activations) {
	if a.depth != w.depth {
		panic("kernel: the activations do not fit the weights")
	}
	cols := len(w.columns) * TileCols
	c = c[:len(a.rows)*cols]
	size := w.depth * TileCols

	// A model's weights outgrow the processor's nearer caches, so the passes
	// over one panel share the work of prefetching the next.
	passes := (len(a.rows) + active.rowsPerPass - 1) / active.rowsPerPass
	step := (groupDepth*TileCols + passes - 1) / passes

	for i := range w.columns {
		active.mulPanel(c[i*TileCols:], cols, a.values, a.rows, w.panels[i*size:][:size], &w.columns[i], step)
	}
}
