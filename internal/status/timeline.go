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
// forgets nothing: when it is full, its buckets grow wider.
type timeline struct {
	width time.Duration
	sums  [buckets]float64
	used  int
}

func newTimeline() timeline { return timeline{width: widths[0]} }

func (t *timeline) add(elapsed time.Duration, value float64) {
	for elapsed/t.width >= buckets {
		t.widen()
	}
	i := int(elapsed / t.width)
	t.sums[i] += value
	t.used = max(t.used, i+1)
}

func (t *timeline) widen() {
	wider := timeline{width: 2 * t.width}
	for _, width := range widths {
		if width > t.width {
			wider.width = width
			break
		}
	}
	for i, sum := range t.sums[:t.used] {
		wider.add(time.Duration(i)*t.width, sum)
	}
	*t = wider
}
