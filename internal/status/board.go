// Package status owns the status page, and the running figures that it shows.
// The page is rendered on the server, has no script and loads nothing else.
package status

import (
	"slices"
	"strings"
	"sync"
	"time"

	"toolsift/internal/telemetry"
)

// Together these bound a Board to a few megabytes.
const (
	maxTools     = 10_000
	maxNameBytes = 128
)

// Board sums requests since its start, and serves the page. It is safe for
// concurrent use.
type Board struct {
	shadow bool
	start  time.Time

	mu       sync.Mutex
	totals   totals
	timeline timeline
	tools    []toolRow
	rows     map[string]int // index in tools, by name
	others   toolRow        // the tools that found no room
}

type totals struct {
	requests, whole int // with tools, and those of them that sent all
	received, sent  int // tools
	needed, missed  int // tools that a request called, and those that its first round lacked
	searches        int
	repairs         int
	calls, invalid  int
	mended          int
	rejected        int // requests
	reasoningLost   int // requests
	with, without   float64
	degraded        degradedCounts
}

// toolRow counts the requests that offered and missed a tool, and its calls.
type toolRow struct {
	Name                             string
	Offered, Called, Missed, Invalid int
}

// New returns an empty Board. In shadow mode it tells what enforcing would do.
func New(shadow bool) *Board {
	return &Board{shadow: shadow, start: time.Now(), timeline: newTimeline(), rows: map[string]int{}}
}

// Record adds a request that has just ended. It keeps no string of r.
func (b *Board) Record(r *telemetry.Request) {
	if r.Reason == "" {
		return // it had no tools
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.totals.add(r)
	b.timeline.add(time.Since(b.start), r.Bill.Saved())
	for _, name := range r.Offered {
		b.row(name).Offered++
	}
	for _, name := range r.Lacked {
		b.row(name).Missed++
	}
	for _, call := range r.Calls {
		if call.Tool == "" {
			continue
		}
		row := b.row(call.Tool)
		row.Called++
		row.Missed += count(call.Missed && !call.Repeat)
		row.Invalid += count(len(call.Faults) > 0)
	}
}

func (t *totals) add(r *telemetry.Request) {
	t.requests++
	t.whole += count(r.Sent >= r.Received)
	t.received += r.Received
	t.sent += r.Sent
	t.searches += r.Searches
	t.repairs += r.Repairs
	t.rejected += count(r.Outcome == telemetry.Rejected)
	t.degraded.add(r.Degraded)
	t.needed += len(r.Lacked)
	t.missed += len(r.Lacked)
	t.reasoningLost += count(r.ReasoningLost != "")
	t.with += r.Bill.With.Cost
	t.without += r.Bill.Without.Cost
	for _, call := range r.Calls {
		first := call.Tool != "" && !call.Repeat
		t.calls++
		t.needed += count(first)
		t.missed += count(first && call.Missed)
		t.invalid += count(len(call.Faults) > 0)
		t.mended += count(len(call.Faults) == 0 && len(call.Mends) > 0)
	}
}

// row returns a tool's row, which is valid until the next call.
func (b *Board) row(name string) *toolRow {
	if len(name) > maxNameBytes {
		name = strings.ToValidUTF8(name[:maxNameBytes], "") + "…"
	}
	i, ok := b.rows[name]
	if !ok {
		if len(b.tools) == maxTools {
			return &b.others
		}
		i, name = len(b.tools), strings.Clone(name)
		b.rows[name], b.tools = i, append(b.tools, toolRow{Name: name})
	}
	return &b.tools[i]
}

func count(happened bool) int {
	if happened {
		return 1
	}
	return 0
}

// snapshot is a Board at one moment.
type snapshot struct {
	shadow   bool
	start    time.Time
	totals   totals
	timeline timeline
	tools    []toolRow
	others   toolRow
}

func (b *Board) snapshot() snapshot {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.timeline.add(time.Since(b.start), 0) // so that it reaches the present
	return snapshot{b.shadow, b.start, b.totals, b.timeline, slices.Clone(b.tools), b.others}
}
