package control

import (
	"cmp"
	"math"
	"slices"

	"toolsift/internal/telemetry/interval"
)

// minConversations is how many each group needs for a figure to have intervals and a verdict.
const minConversations = 30

// Comparison is what the two groups have shown so far.
type Comparison struct {
	Conversations Counts   `json:"conversations"`
	Figures       []Figure `json:"figures"`
	// Recall is the share of the control group's called tools that toolsift would have
	// sent on the first try. WouldMiss names the others, the most missed first.
	Recall    interval.Share `json:"first_try_recall"`
	WouldMiss []Miss         `json:"would_miss"`
	// NoUsage counts the conversations whose cost is unknown, and is left out.
	NoUsage Counts `json:"conversations_without_usage"`
	// Cut counts the control group's requests that could not have every tool.
	Cut int `json:"requests_cut_to_fit"`
}

// Counts are a number for each group.
type Counts struct {
	Control int `json:"control"`
	Routed  int `json:"routed"`
}

// Miss is a tool that toolsift would have held back, and how many requests called it then.
type Miss struct {
	Tool     string `json:"tool"`
	Requests int    `json:"requests"`
}

// Name says what a Figure measures.
type Name string

// The names. Cost is BilledCost without what the control group paid for its colder cache.
const (
	Cost         Name = "cost"
	BilledCost   Name = "billed_cost"
	Steps        Name = "steps"
	InvalidCalls Name = "invalid_calls"
	Corrections  Name = "corrections"
	FirstToken   Name = "first_token_seconds"
)

// Verdict says how the routed conversations compare with the control group.
type Verdict string

// The verdicts.
const (
	TooFew  Verdict = "too_few"
	Lower   Verdict = "lower"
	Higher  Verdict = "higher"
	Unclear Verdict = "unclear" // The difference's interval holds zero.
)

// Figure compares the groups' means of something that each conversation has.
type Figure struct {
	Name Name `json:"name"`
	// Currency is that of a cost. A cost without one counts in ordinary input tokens.
	Currency      string  `json:"currency,omitempty"`
	Conversations Counts  `json:"conversations"`
	Verdict       Verdict `json:"verdict"`
	// The rest is nil if the conversations are too few. Difference is Routed less Control.
	Control    *interval.Estimate `json:"control,omitempty"`
	Routed     *interval.Estimate `json:"routed,omitempty"`
	Difference *interval.Estimate `json:"difference,omitempty"`
	// Saving is the share of the control group's cost that routing saves. Only a cost has one.
	Saving *interval.Estimate `json:"saving,omitempty"`
}

func (s *sums) compare() *Comparison {
	control, routed := &s.Control, &s.Routed
	if control.Conversations+routed.Conversations <= 0 {
		return nil
	}
	c := &Comparison{
		Conversations: Counts{control.Conversations, routed.Conversations},
		NoUsage:       Counts{control.NoUsage, routed.NoUsage},
		Recall:        s.Recall.Share(), WouldMiss: []Miss{}, Cut: s.Cut,
	}
	for _, currency := range s.currencies() {
		c.Figures = append(c.Figures,
			newCost(Cost, currency, control.Costs[currency].Corrected, routed.Costs[currency].Corrected),
			newCost(BilledCost, currency, control.Costs[currency].Billed, routed.Costs[currency].Billed))
	}
	c.Figures = append(c.Figures,
		newFigure(Steps, interval.Amounts, control.Steps, routed.Steps),
		newFigure(InvalidCalls, interval.Events, control.InvalidCalls, routed.InvalidCalls),
		newFigure(Corrections, interval.Events, control.Corrections, routed.Corrections),
		newFigure(FirstToken, interval.Amounts, control.FirstToken, routed.FirstToken))

	for tool, requests := range s.WouldMiss {
		c.WouldMiss = append(c.WouldMiss, Miss{tool, requests})
	}
	slices.SortFunc(c.WouldMiss, func(a, b Miss) int { return cmp.Or(b.Requests-a.Requests, cmp.Compare(a.Tool, b.Tool)) })
	return c
}

func newFigure(name Name, scale interval.Scale, control, routed interval.Sample) Figure {
	f := Figure{Name: name, Conversations: Counts{control.Count, routed.Count}, Verdict: TooFew}
	if math.Round(min(control.Size(), routed.Size())) < minConversations {
		return f
	}
	controlMean, routedMean := scale.Means(control, routed)
	f.Control, f.Routed, f.Difference = &controlMean, &routedMean, new(routedMean.Minus(controlMean))
	switch {
	case f.Difference.High < 0:
		f.Verdict = Lower
	case f.Difference.Low > 0:
		f.Verdict = Higher
	default:
		f.Verdict = Unclear
	}
	return f
}

func newCost(name Name, currency string, control, routed interval.Sample) Figure {
	f := newFigure(name, interval.Amounts, control, routed)
	f.Currency = currency
	if f.Verdict != TooFew && f.Control.Low > 0 && f.Routed.Low > 0 {
		ratio := f.Routed.Over(*f.Control)
		f.Saving = &interval.Estimate{Value: 1 - ratio.Value, Low: 1 - ratio.High, High: 1 - ratio.Low}
	}
	return f
}
