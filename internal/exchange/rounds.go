package exchange

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"toolsift/internal/config"
	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// maxRecoveries bounds how often one round is sent again after an upstream's error.
const maxRecoveries = 16

// rounds is the loop of one exchange. It sends requests upstream until each
// choice has a turn that the client may get.
type rounds struct {
	settings *config.Config
	request  *request
	record   *telemetry.Request
	plan     *plan.Plan
	quirks   *upstream.Lessons
	gate     *gate
	editor   *editor
	sender   *sender
	reviewer *reviewer
	answerer *answerer
	recovery *recovery
	late     *lateMonitor
	client   *client

	backoff  backoff
	choices  int
	answered int // It counts the rounds that the upstream has answered.
}

func (x *Exchange) newRounds(p *plan.Plan, quirks *upstream.Lessons, transport Transport, client *client) *rounds {
	settings := &x.service.settings
	editor := &editor{settings: &settings.Routing, request: x.request, gate: x.gate, plan: p, quirks: quirks, history: x.request.history.Edit}
	editor.unrouted = x.request.tools.empty()
	return &rounds{
		settings: settings,
		request:  x.request,
		record:   x.record,
		plan:     p,
		quirks:   quirks,
		gate:     x.gate,
		editor:   editor,
		sender:   &sender{request: x.request, transport: transport, client: client, bodyLimit: settings.Limits.BodyBytes, logger: x.service.logger},
		reviewer: x.newReviewer(p),
		answerer: &answerer{catalog: x.request.catalog, plan: p},
		recovery: &recovery{request: x.request, plan: p, quirks: quirks, editor: editor},
		late:     &lateMonitor{request: x.request, record: x.record, plan: p, quirks: quirks, editor: editor},
		client:   client,
	}
}

// run returns the turn that the client gets for each choice. If the upstream
// refuses a request that toolsift has changed, run tries the client's own,
// still under policy and the guard.
func (r *rounds) run(ctx context.Context) ([]*rewrite.Turn, error) {
	turns, firstErr := r.runChoices(ctx, telemetry.FirstRound)
	if !isInvalidRequest(firstErr) || r.client.stream.opened() || !r.plan.CanSendAll() {
		return turns, firstErr
	}
	r.editor.unrouted = true
	if r.editor.write(nil).Body == r.sender.last.Body {
		return nil, firstErr
	}

	r.record.Recoveries = append(r.record.Recoveries, "own_request")
	r.quirks.Discard() // Nothing that the errors suggested has helped.
	r.quirks.FailsLateTools = r.quirks.FailsLateTools || r.late.explainsRefusal()
	r.plan.SendAll(plan.Refused)
	turns, err := r.runChoices(ctx, telemetry.Retry)
	if _, refused := errors.AsType[*refusal](err); refused {
		return nil, firstErr
	}
	if err == nil {
		r.request.session.Conversation.Unfiltered = true
	}
	return turns, err
}

// runChoices starts a reply, sends the first round, and runs the hidden rounds
// of each choice in it.
func (r *rounds) runChoices(ctx context.Context, purpose telemetry.Purpose) ([]*rewrite.Turn, error) {
	r.client.notePlan(r.plan)
	r.client.startReply(rewrite.ReplyOptions{
		HeldBytes:  int(r.settings.Limits.HeldBytes),
		EventBytes: int(r.settings.Limits.BodyBytes),
		SumInput:   r.settings.Replies.Usage == config.SumInput,
		UserAgent:  r.sender.transport.Header.Get("User-Agent"),
		TextCalls:  r.reviewer.textCallTools(ctx, r.settings.Guard.TextCalls),
	})
	defer r.client.stream.stopHeartbeat()

	first, err := r.sendWithRecovery(ctx, nil, purpose)
	if err != nil {
		return nil, err
	}
	turns := slices.Clone(first.Turns)
	r.choices = len(turns)
	for i, turn := range turns {
		turns[i], err = r.runRounds(ctx, turn, first.Usage.Output/len(turns))
		if err != nil {
			return nil, err
		}
	}
	return turns, nil
}

// runRounds answers the model's searches and reports its faults, unseen by the
// client, until it has a turn to deliver. outputTokens is the length of turn.
func (r *rounds) runRounds(ctx context.Context, turn *rewrite.Turn, outputTokens int) (*rewrite.Turn, error) {
	limits := r.settings.Limits
	if r.request.wire.Shared {
		// The upstream would add a hidden round to a history that the client reads.
		limits.Repairs = 0
	}
	var hidden []rewrite.Answer
	searches, repairs := 0, 0
	for {
		review := r.reviewer.reviewTurn(ctx, turn, outputTokens)
		lacked := r.reviewer.reviewLack(turn)
		r.late.checkInsertion(review)
		var purpose telemetry.Purpose
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case searches < limits.Searches && (review.hasSearch() || len(lacked) > 0 && r.canDropTurn()):
			purpose = telemetry.SearchRound
			searches++
			r.record.Searches++
		case review.hasFault() && repairs < limits.Repairs:
			purpose = telemetry.RepairRound
			repairs++
			r.record.Repairs++
		default:
			return turn, r.release(ctx, turn, review, hidden, repairs)
		}
		if len(lacked) > 0 {
			r.answerer.load(lacked, searches == limits.Searches)
		} else {
			results := r.answerer.answer(ctx, turn, review, searches == limits.Searches)
			hidden = append(hidden, rewrite.Answer{Turn: turn, Results: results})
		}
		round, err := r.sendWithRecovery(ctx, hidden, purpose)
		if err != nil {
			return nil, err
		}
		turn, outputTokens = round.Turns[0], round.Usage.Output
	}
}

// canDropTurn reports whether a turn can be dropped as if it had never been made.
func (r *rounds) canDropTurn() bool {
	return r.choices == 1 && !r.client.reply.Streamed() && !r.request.wire.Shared && !r.quirks.Terms().SignedReasoning
}

// sendWithRecovery returns the model's answer to the conversation and its hidden
// turns. If the upstream objects to something that toolsift can change, it
// sends the round again.
func (r *rounds) sendWithRecovery(ctx context.Context, hidden []rewrite.Answer, purpose telemetry.Purpose) (*rewrite.Round, error) {
	for recoveries := 0; ; recoveries++ {
		source := rewrite.Source{Signed: r.quirks.Terms().SignedReasoning}
		if len(hidden) > 0 {
			source.Choice = hidden[0].Turn.Choice
		}
		out := r.editor.write(hidden)
		start := time.Now()
		round, err := r.sender.sendOnce(ctx, out, source)
		r.record.Attempts = append(r.record.Attempts, endedAttempt(ctx, purpose, start, round, err))
		if err == nil {
			r.answered++
			r.record.Rounds++
			r.plan.Answered(round.Usage)
			r.quirks.Confirm(round.Fingerprint)
			r.late.noteAnswer(round)
			return round, nil
		}
		if recoveries == maxRecoveries {
			return nil, err
		}
		kind := r.recovery.recoverFrom(ctx, err, r.sender.last, hidden)
		// Until its stream has begun, the client gets the error and can retry by itself.
		if kind == "" && len(hidden) > 0 && r.client.stream.opened() && r.backoff.wait(ctx, err) {
			kind = "waited"
		}
		// Once the stream has begun, it is too late for the client's own request.
		if kind == "" && isInvalidRequest(err) && r.client.stream.opened() && r.plan.Layout() != nil {
			r.late.giveUp()
			kind = "late_tools_refused"
		}
		if kind == "" {
			return nil, err
		}
		purpose = telemetry.Retry
		r.record.Recoveries = append(r.record.Recoveries, kind)
		if r.answered == 0 && !r.client.stream.opened() {
			r.client.notePlan(r.plan)
		}
	}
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

// release leaves in a turn, which no hidden round follows, what the client may
// get of it. It returns an error if that is nothing.
func (r *rounds) release(ctx context.Context, turn *rewrite.Turn, review review, hidden []rewrite.Answer, repairs int) error {
	var rejected error
	if review.hasFault() || review.hasSearch() {
		rejected = rejection(turn, review, repairs)
	}
	lenient := r.settings.Guard.OnFailure == config.Pass || r.settings.Guard.ReportOnly
	review.keep(turn, func(_ int, v verdict) bool { return !v.search && (rejected == nil || lenient) })
	r.gate.pass(turn, textOf(hidden, turn))

	if rejected != nil && len(turn.Calls) == 0 && turn.Note == "" {
		r.record.Hint = review.hint()
		r.sender.retract(ctx, turn, !r.client.reply.Streamed())
		return rejected
	}
	r.sender.retract(ctx, turn, false)
	return nil
}

// textOf returns what the model has said in the hidden turns and in the last one.
func textOf(hidden []rewrite.Answer, last *rewrite.Turn) string {
	var text strings.Builder
	for _, answer := range hidden {
		text.WriteString(answer.Turn.Text)
	}
	return text.String() + last.Text
}
