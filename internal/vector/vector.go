// Package vector owns the arithmetic on embeddings, and the calibration that
// puts the similarities of any model on one scale.
package vector

import "math"

// Dot returns the dot product, or 0 for vectors of different lengths.
func Dot(a, b []float32) float32 {
	if len(a) != len(b) {
		return 0
	}
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0 += a[0] * b[0]
		s1 += a[1] * b[1]
		s2 += a[2] * b[2]
		s3 += a[3] * b[3]
	}
	for i := range a {
		s0 += a[i] * b[i]
	}
	return s0 + s1 + s2 + s3
}

// Scale multiplies v by factor in place.
func Scale(v []float32, factor float32) {
	for i := range v {
		v[i] *= factor
	}
}

// AddScaled adds weight times part to sum, which is at least as long.
func AddScaled(sum, part []float32, weight float32) {
	sum = sum[:len(part)]
	for i, value := range part {
		sum[i] += weight * value
	}
}

// Length returns the Euclidean length of v.
func Length(v []float32) float32 { return float32(math.Sqrt(float64(Dot(v, v)))) }

// Unit scales v to length 1 in place and returns it. It returns nil if v has no direction.
func Unit(v []float32) []float32 {
	length := Length(v)
	if !(length > 0) {
		return nil
	}
	Scale(v, 1/length)
	return v
}
