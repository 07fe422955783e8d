package exchange

import (
	"context"

	"toolsift/rewrite"
)

// findings are all that a turn gives as cause for a hidden round.
type findings struct {
	review
	// lacked are the tools that were not sent, and that a turn without calls says it lacks.
	lacked []int
	// question is what the model must be asked about the turn as a whole, or "".
	question string
	// reminder names the confirmed calls that the turn has not made, or is "".
	reminder string
}

// examine reviews a choice's latest turn, which is outputTokens long, and mends it in place.
func (r *reviewer) examine(ctx context.Context, turn *rewrite.Turn, c choice, outputTokens int) findings {
	r.attempt = len(r.record.Attempts) - 1
	if len(c.hidden) == 0 && turn.Choice == 0 {
		r.firstAttempt = r.attempt
	} else if len(c.hidden) == 0 {
		r.attempt = r.firstAttempt // The hidden rounds of other choices have come between.
	}
	f := findings{reminder: r.gate.confirmed.restore(turn)}
	f.review = r.reviewTurn(ctx, turn, c.hidden, outputTokens)
	f.lacked, f.question = r.reviewLack(turn), r.question(turn, c.hidden)
	if f.reminder != "" && c.repairs == 0 {
		f.question = f.reminder // A reminder alone is worth only the first repair.
	}
	return f
}

// needsRepair reports whether the turn should not reach the client as it is. That
// includes a search, which takes a repair once the searches are used up.
func (f findings) needsRepair() bool { return f.hasFault() || f.hasSearch() || f.question != "" }

// answer returns a turn with the results of its calls, the last of which carries the reminder.
func (f findings) answer(turn *rewrite.Turn, results []string) rewrite.Answer {
	if f.reminder != "" {
		results[len(results)-1] += "\n\n" + f.reminder
	}
	return rewrite.Answer{Turn: turn, Results: results}
}
