package status

import "time"

const buckets = 120

// widths are those that a timeline's buckets go through, each a multiple of the
// one before. After the last they double.
var widths = []time.Duration{
	time.Second, 2 * time.Second, 10 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 10 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 6 * time.Hour, 12 * time.Hour, 24 * time.Hour,
}

// timeline sums values by the time since its start. It has a fixed size and
// forgets nothing: when it is full, its buckets grow wider. Its zero value is empty.
type timeline struct {
	Width time.Duration
	Sums  [buckets]float64
	Used  int
}

func (t *timeline) add(elapsed time.Duration, value float64) {
	t.Width = max(t.Width, widths[0])
	elapsed = max(elapsed, 0) // Another replica's clock may be ahead.
	for elapsed/t.Width >= buckets {
		t.widen()
	}
	i := int(elapsed / t.Width)
	t.Sums[i] += value
	t.Used = max(t.Used, i+1)
}

func (t *timeline) widen() {
	wider := timeline{Width: 2 * t.Width}
	for _, width := range widths {
		if width > t.Width {
			wider.Width = width
			break
		}
	}
	for i, sum := range t.Sums[:t.Used] {
		wider.add(time.Duration(i)*t.Width, sum)
	}
	*t = wider
}
