// Package interval owns the 95% confidence intervals of all that toolsift measures.
package interval

import "math"

// z is the normal quantile of a 95% interval.
const z = 1.959964

// Estimate is a figure with its 95% confidence interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// Share is a count out of a total. Its estimate is nil if the total is zero.
type Share struct {
	Count int `json:"count"`
	Of    int `json:"of"`
	*Estimate
}

// Add counts one more trial, and brings the estimate up to date.
func (s *Share) Add(success bool) {
	s.Of++
	if success {
		s.Count++
	}
	s.Estimate = wilson(float64(s.Count)/float64(s.Of), float64(s.Of))
}

// wilson returns the score interval of a share p of n trials.
// https://doi.org/10.1080/01621459.1927.10502953
func wilson(p, n float64) *Estimate {
	centre := (p + z*z/(2*n)) / (1 + z*z/n)
	margin := z / (1 + z*z/n) * math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	return &Estimate{Value: p, Low: max(centre-margin, 0), High: min(centre+margin, 1)}
}

// PairedDifference estimates how a share changes, from the number of pairs that gained
// and lost. Agresti and Min's interval adds half a pair to each cell of the table, so it
// keeps a width when no pair differs. https://doi.org/10.1002/sim.1781
func PairedDifference(gained, lost, pairs int) Estimate {
	n, b, c := float64(pairs)+2, float64(gained)+0.5, float64(lost)+0.5
	centre, margin := (b-c)/n, z*math.Sqrt(b+c-(b-c)*(b-c)/n)/n
	return Estimate{Value: float64(gained-lost) / float64(pairs), Low: max(centre-margin, -1), High: min(centre+margin, 1)}
}

// Mean estimates a mean from two values or more, with Student's interval.
func Mean(values []float64) Estimate {
	n := float64(len(values))
	var sum, squares float64
	for _, value := range values {
		sum += value
	}
	average := sum / n
	for _, value := range values {
		squares += (value - average) * (value - average)
	}
	margin := student(len(values)-1) * math.Sqrt(squares/(n-1)/n)
	return Estimate{Value: average, Low: average - margin, High: average + margin}
}

// student returns the 97.5% quantile of Student's t. Beyond the table it takes
// the series 26.7.5 of Abramowitz and Stegun, which is then within 0.01.
func student(freedom int) float64 {
	table := []float64{12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365}
	if freedom <= len(table) {
		return table[freedom-1]
	}
	v := float64(freedom)
	return z + (z*z*z+z)/(4*v) + (5*math.Pow(z, 5)+16*z*z*z+3*z)/(96*v*v)
}
