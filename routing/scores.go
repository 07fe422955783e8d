package routing

import (
	"math"
	"slices"

	"toolsift/routing/internal/vector"
)

// softmax turns logits into shares, in place. A logit of 0 or less is no
// evidence: it dilutes the others and gets no share. If all are so, it returns nil.
func softmax(logits []float32) []float32 {
	top := highest(logits)
	if top == 0 {
		return nil
	}
	floor, sum := float32(math.Exp(float64(-top))), float32(0)
	for i, logit := range logits {
		if logit > 0 {
			logits[i] = float32(math.Exp(float64(logit - top)))
			sum += logits[i]
		} else {
			logits[i] = 0
			sum += floor
		}
	}
	vector.Scale(logits, 1/sum)
	return logits
}

// highest returns the highest positive value, or 0. Unlike slices.Max, it skips NaN.
func highest(values []float32) (top float32) {
	for _, value := range values {
		if value > top {
			top = value
		}
	}
	return top
}

// scored packs a positive value and its position, so that integer order puts
// the highest value first, and of equal values the lowest position.
type scored uint64

func newScored(value float32, position int) scored {
	return scored(^math.Float32bits(value))<<32 | scored(position)
}

func (s scored) value() float32 { return math.Float32frombits(^uint32(s >> 32)) }
func (s scored) position() int  { return int(uint32(s)) }

// best returns the n highest positive values, highest first.
func best(values []float32, n int) []scored {
	floor := floorOfBest(values, n)
	list := make([]scored, 0, min(len(values), 2*n))
	for i, value := range values {
		if value > 0 && value >= floor {
			list = append(list, newScored(value, i))
		}
	}
	slices.Sort(list)
	return list[:min(len(list), n)]
}

// floorOfBest returns a value that the n highest reach and few others do. It
// counts the values by the leading bits of their floating-point form.
func floorOfBest(values []float32, n int) float32 {
	if len(values) <= 2*n {
		return 0
	}
	const shift = 21 // This leaves the exponent and two more bits.
	var counts [1 << (31 - shift)]int32
	for _, value := range values {
		if value > 0 {
			counts[math.Float32bits(value)>>shift]++
		}
	}
	for bin := len(counts) - 1; bin > 0; bin-- {
		n -= int(counts[bin])
		if n <= 0 {
			return math.Float32frombits(uint32(bin) << shift)
		}
	}
	return 0
}

func sum(values []float32) (total float32) {
	for _, value := range values {
		total += value
	}
	return total
}
