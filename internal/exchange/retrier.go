package exchange

import (
	"cmp"
	"context"
	"errors"
	"time"

	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// maxRecoveries bounds how often one round is sent again after an upstream's error.
const maxRecoveries = 48

// errStartOver ends the rounds so far. The exchange begins again without their hidden turns.
var errStartOver = errors.New("the exchange starts over")

// retrier gets one round answered. It sends the round again for as long as
// recovery says so, and decides nothing itself.
type retrier struct {
	record   *telemetry.Request
	plan     *plan.Plan
	quirks   *upstream.LearntQuirks
	editor   *editor
	sender   *sender
	recovery *recovery
	client   *client
}

// sendWithRecovery returns the model's answer to the conversation and its hidden turns.
func (r *retrier) sendWithRecovery(ctx context.Context, hidden []rewrite.Answer, purpose telemetry.Purpose) (*rewrite.Round, error) {
	r.plan.Fit(ctx, hiddenBytes(hidden))
	for recoveries := 0; ; recoveries++ {
		if r.record.Rounds == 0 && !r.client.stream.opened() {
			r.notePlan()
		}
		options := rewrite.RoundOptions{Signed: r.quirks.Spec().SignedReasoning}
		if len(hidden) > 0 {
			options.Choice = hidden[0].Turn.Choice
		}
		out := r.editor.write(r.recovery.changes, hidden)
		start := time.Now()
		round, err := r.sender.sendOnce(ctx, out, options, func(backend string) bool { return r.recovery.recognise(backend, out, hidden) })
		attempt := endedAttempt(ctx, purpose, start, round, err)
		attempt.Tools, attempt.Round = r.editor.request.countSent(r.plan)-len(r.record.LeftOut), r.plan.NextRound()
		r.record.Attempts = append(r.record.Attempts, attempt)
		if err == nil {
			r.editor.adaptation.restore(round, out)
			r.noteAnswer(ctx, round)
			return round, nil
		}
		if recoveries == maxRecoveries {
			return nil, err
		}
		next := r.recovery.decide(ctx, failedRound{err: err, sent: out, hidden: hidden})
		if next.stop != nil {
			return nil, next.stop
		}
		select {
		case <-time.After(next.wait):
		case <-ctx.Done():
			return nil, err
		}
		purpose = telemetry.Retry
	}
}

// notePlan takes the tools that the plan has now as those of the first round.
func (r *retrier) notePlan() {
	r.record.Adapted, r.record.LeftOut = r.editor.adaptation.changed(r.plan)
	r.client.noteTools(r.editor.request.countSent(r.plan)-len(r.record.LeftOut), r.plan.Reason)
}

// noteAnswer tells everything that follows the rounds that the upstream has answered one.
func (r *retrier) noteAnswer(ctx context.Context, round *rewrite.Round) {
	r.record.Rounds++
	r.record.ReasoningLost = cmp.Or(lostReasoning(r.recovery.changes, r.plan, round), r.record.ReasoningLost)
	r.recovery.confirm(round)
	answer := upstream.Answer{Header: r.client.header, Round: round, PromptBytes: r.plan.PromptBytes()}
	r.quirks.AskWindow(ctx, r.sender.request.upstream, r.sender.transport.Header, answer)
	r.plan.Answered(round.Usage)
}

// hiddenBytes returns the size of the text that hidden turns add to a prompt.
func hiddenBytes(hidden []rewrite.Answer) int {
	const framing = 128 // This is about what the ids and keys around a call and its result weigh.
	size := 0
	for _, answer := range hidden {
		size += len(answer.Turn.Text)
		for i, call := range answer.Turn.Calls {
			size += framing + len(call.Name) + len(call.Arguments) + len(answer.Results[i])
		}
	}
	return size
}

// endedAttempt describes an upstream request that has just ended, with a round or an error.
func endedAttempt(ctx context.Context, purpose telemetry.Purpose, start time.Time, round *rewrite.Round, err error) telemetry.Attempt {
	attempt := telemetry.Attempt{Purpose: purpose, Start: start, End: time.Now()}
	if err != nil {
		attempt.Error = UpstreamFailure(ctx, err).Err.Code
	} else {
		attempt.Usage = round.Usage
	}
	return attempt
}
