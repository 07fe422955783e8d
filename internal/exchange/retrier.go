package exchange

import (
	"context"
	"time"

	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// maxRecoveries bounds how often one round is sent again after an upstream's error.
const maxRecoveries = 16

// retrier gets one round answered. It sends the round again for as long as
// toolsift can do something about the upstream's errors.
type retrier struct {
	record   *telemetry.Request
	plan     *plan.Plan
	quirks   *upstream.LearntQuirks
	editor   *editor
	sender   *sender
	recovery *recovery
	late     *lateMonitor
	client   *client

	backoff  backoff
	answered bool // answered is set once the upstream has answered a round.
}

// sendWithRecovery returns the model's answer to the conversation and its hidden turns.
func (r *retrier) sendWithRecovery(ctx context.Context, hidden []rewrite.Answer, purpose telemetry.Purpose) (*rewrite.Round, error) {
	for recoveries := 0; ; recoveries++ {
		options := rewrite.RoundOptions{Signed: r.quirks.Spec().SignedReasoning}
		if len(hidden) > 0 {
			options.Choice = hidden[0].Turn.Choice
		}
		out := r.editor.write(hidden)
		start := time.Now()
		round, err := r.sender.sendOnce(ctx, out, options)
		r.record.Attempts = append(r.record.Attempts, endedAttempt(ctx, purpose, start, round, err))
		if err == nil {
			r.noteAnswer(round)
			return round, nil
		}
		if recoveries == maxRecoveries {
			return nil, err
		}
		kind := r.prepareRetry(ctx, err, hidden)
		if kind == "" {
			return nil, err
		}
		purpose = telemetry.Retry
		r.record.Recoveries = append(r.record.Recoveries, kind)
		if !r.answered && !r.client.stream.opened() {
			r.client.notePlan(r.plan)
		}
	}
}

// noteAnswer tells everything that follows the rounds that the upstream has answered one.
func (r *retrier) noteAnswer(round *rewrite.Round) {
	r.answered = true
	r.record.Rounds++
	r.plan.Answered(round.Usage)
	r.quirks.Confirm(round.Fingerprint)
	r.late.noteAnswer(round)
}

// prepareRetry does what gives a failed round a chance on its next try. It
// returns the kind of recovery, as logs and metrics name it, or "" if there is none.
func (r *retrier) prepareRetry(ctx context.Context, err error, hidden []rewrite.Answer) string {
	if kind := r.recovery.recoverFrom(ctx, err, r.sender.last, hidden); kind != "" {
		return kind
	}
	switch {
	case !r.client.stream.opened():
		// The client can still get the error and retry by itself, or fallBack can begin again.
		return ""
	case len(hidden) > 0 && r.backoff.wait(ctx, err):
		return "waited"
	case isInvalidRequest(err) && r.plan.Layout() != nil:
		r.late.giveUp()
		return "late_tools_refused"
	}
	return ""
}

// fallBack switches to the client's own request, if err is a refusal that
// toolsift's changes may have caused and the client has seen nothing yet. It
// reports whether the exchange should begin again.
func (r *retrier) fallBack(err error) bool {
	if !isInvalidRequest(err) || r.client.stream.opened() || !r.recovery.restoreOwnRequest(r.sender.last) {
		return false
	}
	r.record.Recoveries = append(r.record.Recoveries, "own_request")
	return true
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
