package status

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"toolsift/internal/model/money"
)

// minBars keeps the bars of a young timeline slim.
const minBars = 20

// chart is a timeline laid out as bars around a zero line. Positions are
// percentages of the plot, from its top left corner.
type chart struct {
	Interval, Unit string
	Summary        string // for those who cannot see it
	Bars           []bar
	Levels, Times  []tick
}

type bar struct {
	X, Y, Width, Height percent
	Loss                bool
	Label               string
}

type tick struct {
	At    percent
	Label string
	Zero  bool
}

type percent float64

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

// newChart lays out a timeline of savings in a currency or, without one, in tokens.
func newChart(t savingsOverTime, start time.Time) chart {
	sums, currency, width := t.Saved, t.Currency, time.Duration(t.Seconds)*time.Second
	amount := func(value float64) string { return money.Format(value, currency) }
	label, leastStep := amount, 1e-6
	if currency == "" {
		label, leastStep = compact, 1
	}
	low, high := min(slices.Min(sums), 0), max(slices.Max(sums), 0)
	c := chart{Interval: span(width), Unit: cmp.Or(currency, "ordinary input tokens")}
	c.Summary = fmt.Sprintf("Estimated net saving per %s, from %s to %s.", c.Interval, amount(slices.Min(sums)), amount(slices.Max(sums)))

	step := roundStep(max((high-low)/4, leastStep))
	bottom := math.Floor(low / step)
	top := max(math.Ceil(high/step), bottom+1)
	y := func(value float64) percent { return percent(100 * (top - value/step) / (top - bottom)) }
	for level := bottom; level <= top; level++ {
		c.Levels = append(c.Levels, tick{y(level * step), label(level * step), level == 0})
	}

	slots := max(len(sums), minBars)
	slot := 100 / percent(slots)
	when := func(i int) string { return start.Add(time.Duration(i) * width).UTC().Format(timeLayout(width)) }
	for i := 0; i < slots-slots/8; i += slots / 4 {
		c.Times = append(c.Times, tick{At: percent(i) * slot, Label: when(i)})
	}
	for i, sum := range sums {
		if sum != 0 {
			c.Bars = append(c.Bars, bar{
				X: (percent(i) + 0.1) * slot, Width: 0.8 * slot,
				Y: y(max(sum, 0)), Height: y(0) - y(math.Abs(sum)),
				Loss: sum < 0, Label: when(i) + ": " + amount(sum),
			})
		}
	}
	return c
}

// roundStep returns the least of 1, 2, 5, 10, 20 and so on that reaches least.
func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}

func timeLayout(width time.Duration) string {
	switch {
	case width < time.Minute:
		return time.TimeOnly
	case width < 30*time.Minute:
		return "15:04"
	}
	return "Jan 2 15:04"
}
