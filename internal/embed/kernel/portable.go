package kernel

import (
	"math"
	"slices"
)

var portable = routines{"portable", tileGo, geluGo, softmaxGo, addNormGo}

// tileGo works on eight columns at a time, which fit in registers.
func tileGo(c []float32, cStride int, a []float32, aStride int, panel, bias []float32, _, _ int) {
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
		abs := math.Float32frombits(math.Float32bits(v) &^ (1 << 31))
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
