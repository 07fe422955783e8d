package kernel

import (
	"math"
	"slices"
)

var portable = routines{
	name: "portable", mulPanel: mulPanelGo, rowsPerPass: 2, bounds: boundsGo, quantize: quantizeGo,
	tile: tileGo, gelu: geluGo, softmax: softmaxGo, addNorm: addNormGo, dot: dotGo,
}

// mulPanelGo computes two rows with each multiplication, by keeping one in the
// lower half of a 64-bit integer and the other in the upper half.
func mulPanelGo(c []float32, cStride int, a []uint8, rows []rowScale, panel []int8, columns *panelColumns, _ int) {
	depth := len(panel) / TileCols
	for row := 0; row < len(rows); row += 2 {
		lower, upper := a[row*depth:][:depth], a[(row+1)*depth:][:depth]
		both := func(k int) int64 { return int64(lower[k]) | int64(upper[k])<<32 }
		var sums [TileCols]int64
		for k := 0; k < depth; k += groupDepth {
			a0, a1, a2, a3 := both(k), both(k+1), both(k+2), both(k+3)
			group := (*[groupDepth * TileCols]int8)(panel[k*TileCols:])
			for col := range sums {
				w := group[col*groupDepth:][:groupDepth]
				sums[col] += a0*int64(w[0]) + a1*int64(w[1]) + a2*int64(w[2]) + a3*int64(w[3])
			}
		}
		for col, sum := range sums {
			low := int32(sum)
			high := int32((sum - int64(low)) >> 32)
			c[row*cStride+col] = columns.result(col, low, rows[row])
			c[(row+1)*cStride+col] = columns.result(col, high, rows[row+1])
		}
	}
}

// result turns the integer sum of a row and a column into a float. The outer
// conversion keeps the compiler from fusing the product with the addition,
// which would round differently from one processor to another.
func (p *panelColumns) result(col int, sum int32, row rowScale) float32 {
	return float32(float32(sum-row.zero*p.sum[col])*(row.scale*p.scale[col])) + p.bias[col]
}

func boundsGo(x []float32) (low, high float32) {
	for _, v := range x {
		if v < low {
			low = v
		}
		if v > high {
			high = v
		}
	}
	return low, high
}

func quantizeGo(dst []uint8, x []float32, factor float32, zero int32) {
	for i, v := range x {
		q := int32(math.RoundToEven(float64(v*factor))) + zero
		dst[i] = uint8(min(max(q, 0), math.MaxUint8))
	}
}

// tileGo works on eight columns at a time, which fit in registers.
func tileGo(c []float32, cStride int, a []float32, aStride int, panel, bias []float32) {
	depth := len(panel) / TileCols
	for row := range TileRows {
		in := a[row*aStride:][:depth]
		for col := 0; col < TileCols; col += 8 {
			b := bias[col : col+8]
			s0, s1, s2, s3, s4, s5, s6, s7 := b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7]
			at := col
			for _, v := range in {
				w := panel[at : at+8 : at+8]
				at += TileCols
				s0 += v * w[0]
				s1 += v * w[1]
				s2 += v * w[2]
				s3 += v * w[3]
				s4 += v * w[4]
				s5 += v * w[5]
				s6 += v * w[6]
				s7 += v * w[7]
			}
			*(*[8]float32)(c[row*cStride+col:]) = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
		}
	}
}

// geluGo computes max(x, 0) - |x|/2 · erfc(|x|/√2). By formula 7.1.28 of
// Abramowitz and Stegun, erfc(t) is p(t)^-16 within 3e-7.
func geluGo(x []float32) {
	for i, v := range x {
		abs := math.Float32frombits(math.Float32bits(v) &^ signBit)
		t := abs * (1 / math.Sqrt2)
		p := 1 + t*(0.0705230784+t*(0.0422820123+t*(0.0092705272+t*(0.0001520143+t*(0.0002765672+t*0.0000430638)))))
		p *= p
		p *= p
		p *= p
		p *= p
		x[i] = (v + abs - abs/p) / 2
	}
}

func softmaxGo(x []float32) {
	top := slices.Max(x)
	var sum float32
	for i, v := range x {
		x[i] = float32(math.Exp(float64(v - top)))
		sum += x[i]
	}
	for i := range x {
		x[i] /= sum
	}
}

func addNormGo(x, y, gain, bias []float32, epsilon float32) {
	var sum, squares float32
	for i := range x {
		x[i] += y[i]
		sum += x[i]
	}
	mean := sum / float32(len(x))
	for i := range x {
		x[i] -= mean
		squares += x[i] * x[i]
	}
	scale := float32(1 / math.Sqrt(float64(squares/float32(len(x))+epsilon)))
	for i := range x {
		x[i] = x[i]*scale*gain[i] + bias[i]
	}
}

// dotGo keeps four sums, so that one addition need not wait for another.
func dotGo(x, y []float32) float32 {
	var s0, s1, s2, s3 float32
	for i := 0; i < len(x); i += 4 {
		a, b := x[i:i+4], y[i:i+4]
		s0 += a[0] * b[0]
		s1 += a[1] * b[1]
		s2 += a[2] * b[2]
		s3 += a[3] * b[3]
	}
	return s0 + s1 + s2 + s3
}
