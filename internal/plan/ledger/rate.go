package ledger

// Rate is a ratio of events to their opportunities, in which old ones fade.
type Rate struct{ Events, Chances float64 }

// Add counts more of both, and keeps the share memory of what was seen before.
func (r *Rate) Add(events, chances, memory float64) {
	r.Events = memory*r.Events + events
	r.Chances = memory*r.Chances + chances
}

// Observe counts one opportunity.
func (r *Rate) Observe(happened bool, memory float64) {
	events := 0.0
	if happened {
		events = 1
	}
	r.Add(events, 1, memory)
}

// Ratio returns the rate, as if prior had also been seen over weight opportunities.
func (r Rate) Ratio(prior, weight float64) float64 {
	return (r.Events + prior*weight) / (r.Chances + weight)
}
