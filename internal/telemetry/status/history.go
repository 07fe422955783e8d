package status

import (
	"maps"
	"time"

	"toolsift/internal/catalog"
	"toolsift/internal/model/money"
	"toolsift/internal/telemetry"
)

// maxTools bounds a history to a few megabytes.
const maxTools = 10_000

// history is all that the page shows. It is a stored format.
type history struct {
	Start  time.Time // It is the time of the first request.
	Totals totals
	// DegradedAt is when keywords last had to rank a request alone.
	DegradedAt time.Time
	LeftOut    leftOut
	// Timelines hold the saving over time in each currency, and under "" in tokens.
	Timelines map[string]timeline
	Tools     map[string]toolCounts
	// OtherTools counts the tools that have found no room in Tools.
	OtherTools toolCounts
}

// toolCounts counts the requests that offered and missed a tool, and its calls.
type toolCounts struct {
	Offered int `cbor:"Offered" json:"offered"`
	Called  int `cbor:"Called" json:"called"`
	Missed  int `cbor:"Missed" json:"missed"`
	Invalid int `cbor:"Invalid" json:"invalid"`
}

func (a toolCounts) plus(b toolCounts) toolCounts {
	return toolCounts{a.Offered + b.Offered, a.Called + b.Called, a.Missed + b.Missed, a.Invalid + b.Invalid}
}

// toolRow is a tool with its counts.
type toolRow struct {
	Name string `json:"name"`
	toolCounts
}

// change is what one request adds to a history. It shares nothing with the request,
// since the store may apply it again later.
type change struct {
	at      time.Time
	counts  counts
	cost    money.Entry
	tools   []toolRow
	leftOut []string
}

func newChange(r *telemetry.Request, now time.Time) change {
	c := change{at: now, counts: countsOf(r), cost: r.Cost(), tools: make([]toolRow, 0, len(r.Offered)+len(r.Calls))}
	add := func(name string, counts toolCounts) {
		c.tools = append(c.tools, toolRow{catalog.KeptName(name), counts})
	}
	for _, name := range r.LeftOut {
		c.leftOut = append(c.leftOut, catalog.KeptName(name))
	}
	for _, name := range r.Offered {
		add(name, toolCounts{Offered: 1})
	}
	for _, name := range r.Lacked {
		add(name, toolCounts{Missed: 1})
	}
	for _, call := range r.Calls {
		if call.Tool != "" {
			add(call.Tool, toolCounts{Called: 1, Missed: count(call.Missed && !call.Repeat), Invalid: count(len(call.Faults) > 0)})
		}
	}
	return c
}

func (h *history) apply(c change) {
	if h.Start.IsZero() {
		h.Start = c.at
	}
	if h.Tools == nil {
		h.Tools = map[string]toolCounts{}
	}
	if h.Timelines == nil {
		h.Timelines = map[string]timeline{}
	}
	h.Totals.add(c.counts, c.cost)
	h.LeftOut.add(c.leftOut, c.at)
	if c.counts.Degraded != nil {
		h.DegradedAt = c.at
	}

	line := h.Timelines[c.cost.Currency]
	line.add(c.at.Sub(h.Start), c.cost.Saved())
	h.Timelines[c.cost.Currency] = line

	for _, tool := range c.tools {
		if before, known := h.Tools[tool.Name]; known || len(h.Tools) < maxTools {
			h.Tools[tool.Name] = before.plus(tool.toolCounts)
		} else {
			h.OtherTools = h.OtherTools.plus(tool.toolCounts)
		}
	}
}

func (h *history) clone() history {
	c := *h
	c.Totals.Costs = maps.Clone(h.Totals.Costs)
	c.Totals.Counts.Degraded = maps.Clone(h.Totals.Counts.Degraded)
	c.Timelines = maps.Clone(h.Timelines)
	c.Tools = maps.Clone(h.Tools)
	c.LeftOut = maps.Clone(h.LeftOut)
	return c
}

// bytes estimates the memory that the history takes.
func (h *history) bytes() int {
	return 160*len(h.Tools) + 256*len(h.Totals.Costs) + 1024*len(h.Timelines)
}
