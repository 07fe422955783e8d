package routing

import (
	"cmp"
	"context"
	"slices"
)

// Rank chooses the tools for the next step of a conversation. usage is nil, or
// by tool the share of this application's conversations that call it.
func (c *Catalog) Rank(_ context.Context, conversation []Message, _ []float32) Ranking {
	r := Ranking{Evidence: NoMatch}
	if len(c.sizes) == 0 {
		return r
	}
	all := make([]Candidate, len(c.sizes))
	weight := float32(1)
	for _, message := range slices.Backward(conversation) {
		if message.Role != User || weight < 0.1 {
			continue
		}
		m := c.match(message.Text)
		for i := range all {
			all[i].Tool = i
			all[i].Likelihood = max(all[i].Likelihood, weight*m.share[i])
		}
		weight /= 2
	}
	slices.SortStableFunc(all, func(a, b Candidate) int { return cmp.Compare(b.Likelihood, a.Likelihood) })
	for i, candidate := range all[:min(len(all), 128)] {
		if candidate.Likelihood == 0 {
			break
		}
		r.Candidates, r.Evidence = append(r.Candidates, candidate), Weak
		if i < cmp.Or(c.router.options.TopK, 12) {
			r.Picked = append(r.Picked, candidate.Tool)
		}
		if candidate.Likelihood > 0.4 {
			r.Confident = min(r.Confident+1, len(r.Picked))
		}
	}
	return r
}
