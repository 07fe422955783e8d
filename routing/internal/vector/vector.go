// Package vector owns the arithmetic on embeddings, and the calibration that
// puts the similarities of any model on one scale.
package vector

import (
	"math"

	"toolsift/routing/internal/kernel"
)

// Dot returns the dot product, or 0 for vectors of different lengths.
func Dot(a, b []float32) float32 { return kernel.Dot(a, b) }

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
