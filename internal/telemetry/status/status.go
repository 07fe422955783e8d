package status

import (
	"maps"
	"slices"
	"strings"
	"time"

	"toolsift/internal/model/money"
	"toolsift/internal/telemetry/control"
)

const noticeLifetime = time.Hour

// status is all that the status page shows, and its JSON is /status.json.
type status struct {
	Mode string `json:"mode"`
	// Since is the time of the first request.
	Since  time.Time `json:"since,omitzero"`
	Counts counts    `json:"counts"`
	// Recall is nil until a tool is called.
	Recall *float64 `json:"first_try_recall"`
	// Savings has one sum for each currency, and Costs one for each model, upstream and tenant.
	Savings []cost `json:"savings"`
	Costs   []cost `json:"costs"`
	// Timeline is nil without usage.
	Timeline   *savingsOverTime `json:"timeline"`
	Tools      []toolRow        `json:"tools"`
	OtherTools toolCounts       `json:"other_tools"`
	// Control is nil until a conversation has joined either group, and in shadow mode.
	Control *control.Comparison `json:"control"`

	Recent recentLists `json:"recent"`

	Notices []string `json:"notices"`
	// Shaped counts the open conversations that have late tools.
	Shaped int `json:"shaped_conversations"`
	// Unmatched names the restrictions that protect nothing.
	Unmatched []string `json:"unmatched_restrictions"`
	Reloads   reloads  `json:"reloads"`
}

// savingsOverTime is the saving in each interval since the first request.
type savingsOverTime struct {
	Currency string    `json:"currency,omitempty"`
	Seconds  int       `json:"interval_seconds"`
	Saved    []float64 `json:"saved"`
}

// reloads is telemetry.Reloads as text.
type reloads struct {
	ConfigError string   `json:"config_error,omitempty"`
	SkillsError string   `json:"skills_error,omitempty"`
	NeedRestart []string `json:"need_restart,omitempty"`
}

// status returns the figures as they are now. Its lists are never nil, so that their JSON is never null.
func (b *Board) status() status {
	shadow := b.shadow.Load()
	h := b.snapshot(shadow)
	s := status{
		Mode: modeName(shadow), Since: h.Start.UTC(), Counts: h.Totals.Counts,
		Savings: newCosts(h.Totals.Costs.Totals()), Costs: newCosts(h.Totals.Costs.Entries()),
		Timeline: h.savingsOverTime(), Tools: []toolRow{}, OtherTools: h.OtherTools,
		Recent: newRecentLists(b.recent.All()), Notices: []string{}, Unmatched: []string{},
	}
	if c := s.Counts; c.Needed > 0 {
		s.Recall = new(float64(c.Needed-c.Missed) / float64(c.Needed))
	}
	for _, name := range slices.Sorted(maps.Keys(h.Tools)) {
		s.Tools = append(s.Tools, toolRow{name, h.Tools[name]})
	}
	// The sums last for months, and a notice should go once its cause has.
	if time.Since(h.DegradedAt) < noticeLifetime {
		s.Notices = append(s.Notices, s.Counts.Degraded.notices()...)
	}
	s.Notices = append(s.Notices, h.LeftOut.notices()...)
	if b.OpenShaped != nil {
		s.Shaped = b.OpenShaped()
	}
	if b.Unmatched != nil {
		s.Unmatched = append(s.Unmatched, b.Unmatched()...)
	}
	if b.Comparison != nil && !shadow {
		s.Control = b.Comparison()
	}
	if b.Reloads != nil {
		r := b.Reloads()
		s.Reloads = reloads{errorText(r.ConfigErr), errorText(r.SkillsErr), r.NeedRestart}
	}
	return s
}

// savingsOverTime returns the timeline of the currency with the most requests, since currencies cannot share an axis.
func (h *history) savingsOverTime() *savingsOverTime {
	totals := h.Totals.Costs.Totals()
	if len(totals) == 0 {
		return nil
	}
	busiest := slices.MaxFunc(totals, func(a, b money.Entry) int { return a.Requests - b.Requests })
	line := h.Timelines[busiest.Currency]
	line.add(time.Since(h.Start), 0) // That makes it reach the present.
	return &savingsOverTime{busiest.Currency, int(line.Width / time.Second), line.Sums[:line.Used]}
}

func errorText(err error) string {
	const longest = 2000
	if err == nil {
		return ""
	}
	text := err.Error()
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}
