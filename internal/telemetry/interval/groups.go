package interval

import "math"

// borrowed is how many values' worth of its dispersion a group takes from the other.
// A small sample of a heavy tail seldom holds the large values, so alone it would get
// far too narrow an interval. A large one outweighs what it borrows.
const borrowed = 200

// leastDispersion keeps rounding errors between equal values from counting as a difference.
const leastDispersion = 1e-9

// Sample holds the sums of some weighted values, none of them negative. It is
// plain data, and its zero value is empty.
type Sample struct {
	Count int
	// Each name lists the factors of its terms: W for the weight and V for the value.
	W, WV, WW, WWV, WWVV float64
}

// Add adds a value so many times. A negative number takes it out again.
func (s *Sample) Add(value, weight float64, times int) {
	w := float64(times) * weight
	s.Count += times
	s.W += w
	s.WV += w * value
	s.WW += w * weight
	s.WWV += w * weight * value
	s.WWVV += w * weight * value * value
}

// Size returns how many values of equal weight the sample is worth.
func (s Sample) Size() float64 {
	if s.WW <= 0 {
		return 0
	}
	return s.W * s.W / s.WW
}

// Mean returns the weighted mean, or 0 if the sample is empty.
func (s Sample) Mean() float64 {
	if s.W <= 0 {
		return 0
	}
	return max(s.WV/s.W, 0)
}

// Scale is the power of a mean with which the variance of its values grows.
type Scale float64

// The scales.
const (
	Events  Scale = 1 // A value counts something rare, and is often 0.
	Amounts Scale = 2 // A value is positive, and may have a long tail.
)

// dispersion returns the variance of a sample's values, freed of the size of their mean.
func (c Scale) dispersion(s Sample) float64 {
	mean, n := s.Mean(), s.Size()
	if mean == 0 {
		return 1 // That is the dispersion of independent events.
	}
	variance := (s.WWVV - 2*mean*s.WWV + mean*mean*s.WW) / s.WW * n / (n - 1)
	return max(variance/math.Pow(mean, float64(c)), leastDispersion)
}

// Means estimates the means of two independent samples, each of a Size of 2 or more.
func (c Scale) Means(a, b Sample) (Estimate, Estimate) { return c.mean(a, b), c.mean(b, a) }

// mean returns an interval that reaches further up than down, as the values do. That
// of amounts is even on a log scale, and that of events is a score interval.
func (c Scale) mean(s, other Sample) Estimate {
	mean, n, more := s.Mean(), s.Size(), min(other.Size(), borrowed)
	dispersion := (n*c.dispersion(s) + more*c.dispersion(other)) / (n + more)
	if c == Amounts {
		// With a tail like the exponential's, a variance is as sure as that of a quarter as many normal values.
		margin := student(int(n+more)/4) * math.Sqrt(dispersion/n)
		return Estimate{Value: mean, Low: mean / math.Exp(margin), High: mean * math.Exp(margin)}
	}
	shift := z * z * dispersion / n / 2
	reach := math.Sqrt(shift*shift + 2*shift*mean)
	return Estimate{Value: mean, Low: max(mean+shift-reach, 0), High: mean + shift + reach}
}

// Minus estimates the difference from an independent estimate. It recovers each one's
// variance from the end of its interval that matters, which is known as MOVER.
func (e Estimate) Minus(other Estimate) Estimate {
	difference := e.Value - other.Value
	return Estimate{
		Value: difference,
		Low:   difference - math.Hypot(e.Value-e.Low, other.High-other.Value),
		High:  difference + math.Hypot(e.High-e.Value, other.Value-other.Low),
	}
}

// Over estimates the ratio of two independent estimates whose intervals lie above 0.
// Its interval holds 1 exactly if that of Minus holds 0.
func (e Estimate) Over(other Estimate) Estimate {
	return Estimate{Value: e.Value / other.Value, Low: leastRatio(e, other), High: 1 / leastRatio(other, e)}
}

// leastRatio returns the r at which the interval of a − r·b begins at 0.
func leastRatio(a, b Estimate) float64 {
	product, low, high := a.Value*b.Value, a.Low*(2*a.Value-a.Low), b.High*(2*b.Value-b.High)
	return low / (product + math.Sqrt(max(product*product-low*high, 0)))
}

// Clusters holds the sums of trials that come in clusters, within which they need
// not be independent. It is plain data, and its zero value is empty.
type Clusters struct {
	// Each name lists the factors of its terms: S for a cluster's successes and T for its trials.
	S, T, SS, ST, TT int
}

// Add adds a cluster so many times. A negative number takes it out again.
func (c *Clusters) Add(successes, trials, times int) {
	c.S += times * successes
	c.T += times * trials
	c.SS += times * successes * successes
	c.ST += times * successes * trials
	c.TT += times * trials * trials
}

// Share returns the share of successes. Its interval is that of as many independent
// trials as would vary so much. If all trials are alike, a cluster counts as one.
func (c Clusters) Share() Share {
	share := Share{Count: c.S, Of: c.T}
	if c.T <= 0 || c.TT <= 0 {
		return share
	}
	trials := float64(c.T)
	p := min(max(float64(c.S)/trials, 0), 1)
	independent := trials * trials / float64(c.TT)
	if squares := float64(c.SS) - 2*p*float64(c.ST) + p*p*float64(c.TT); p > 0 && p < 1 && squares > 0 {
		independent = min(trials*trials*p*(1-p)/squares, trials)
	}
	share.Estimate = wilson(p, independent)
	return share
}
