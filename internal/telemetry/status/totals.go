package status

import (
	"toolsift/internal/model/money"
	"toolsift/internal/telemetry"
)

// totals are the sums behind the headline figures.
type totals struct {
	Counts counts
	Costs  money.Accounts
}

func (t *totals) add(c counts, cost money.Entry) {
	t.Counts.add(c)
	t.Costs.Add(cost)
}

// counts are what can be counted of requests that had tools. CBOR would store
// a field under its name in JSON, so each has both.
type counts struct {
	// These count requests: all, those that sent every tool, those that ended in
	// invalid_tool_call, and those in which the model lacked its earlier reasoning.
	Requests      int `cbor:"Requests" json:"requests"`
	SentAll       int `cbor:"SentAll" json:"requests_sent_all"`
	Rejected      int `cbor:"Rejected" json:"requests_rejected"`
	ReasoningLost int `cbor:"ReasoningLost" json:"requests_lost_reasoning"`
	// These count tool definitions.
	Received int `cbor:"Received" json:"tools_received"`
	Sent     int `cbor:"Sent" json:"tools_sent"`
	// Needed counts the tools that each request called, and Missed those of them that its first round lacked.
	Needed int `cbor:"Needed" json:"tools_called"`
	Missed int `cbor:"Missed" json:"tools_missed"`
	// These count hidden rounds.
	Searches int `cbor:"Searches" json:"searches"`
	Repairs  int `cbor:"Repairs" json:"repairs"`
	// These count calls.
	Calls    int            `cbor:"Calls" json:"calls"`
	Invalid  int            `cbor:"Invalid" json:"calls_invalid"`
	Mended   int            `cbor:"Mended" json:"calls_mended"`
	Degraded degradedCounts `cbor:"Degraded" json:"degraded,omitempty"`
}

func countsOf(r *telemetry.Request) counts {
	c := counts{
		Requests: 1, SentAll: count(r.Sent >= r.Received),
		Rejected: count(r.Outcome == telemetry.Rejected), ReasoningLost: count(r.ReasoningLost != ""),
		Received: r.Received, Sent: r.Sent,
		Needed: len(r.Lacked), Missed: len(r.Lacked),
		Searches: r.Searches, Repairs: r.Repairs,
		Calls: len(r.Calls),
	}
	if r.Degraded != "" {
		c.Degraded = degradedCounts{r.Degraded: 1}
	}
	for _, call := range r.Calls {
		first := call.Tool != "" && !call.Repeat && !r.InControl()
		c.Needed += count(first)
		c.Missed += count(first && call.Missed)
		c.Invalid += count(len(call.Faults) > 0)
		c.Mended += count(len(call.Faults) == 0 && len(call.Mends) > 0)
	}
	return c
}

func (c *counts) add(more counts) {
	c.Requests += more.Requests
	c.SentAll += more.SentAll
	c.Rejected += more.Rejected
	c.ReasoningLost += more.ReasoningLost
	c.Received += more.Received
	c.Sent += more.Sent
	c.Needed += more.Needed
	c.Missed += more.Missed
	c.Searches += more.Searches
	c.Repairs += more.Repairs
	c.Calls += more.Calls
	c.Invalid += more.Invalid
	c.Mended += more.Mended
	c.Degraded.add(more.Degraded)
}

func count(happened bool) int {
	if happened {
		return 1
	}
	return 0
}
