package exchange

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"toolsift/internal/config"
	"toolsift/internal/guard"
	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// largeCatalog is the size from which sending every tool costs more than another hidden round.
const largeCatalog = 48_000

// rounds is the loop of one exchange. It has the model answer until each choice
// has a turn that the client may get.
type rounds struct {
	settings *config.Config
	request  *request
	record   *telemetry.Request
	plan     *plan.Plan
	quirks   *upstream.LearntQuirks
	gate     *gate
	sender   *sender
	editor   *editor
	recovery *recovery
	retrier  *retrier
	reviewer *reviewer
	answerer *answerer
	client   *client

	choices int // choices is the number of turns in the first round.
}

func (x *Exchange) newRounds(p *plan.Plan, quirks *upstream.LearntQuirks, transport Transport, client *client) *rounds {
	settings := &x.service.settings
	client.adaptation = &adaptation{request: x.request, quirks: quirks}
	editor := &editor{settings: &settings.Routing, request: x.request, gate: x.gate, adaptation: client.adaptation, plan: p, quirks: quirks, unfiltered: x.request.tools.empty()}
	sender := &sender{request: x.request, transport: transport, client: client, bodyLimit: settings.Limits.BodyBytes, logger: x.service.logger}
	recovery := &recovery{request: x.request, record: x.record, plan: p, quirks: quirks, editor: editor, stream: client.stream}
	recovery.tools = refusedTools{request: x.request, adaptation: client.adaptation}
	return &rounds{
		settings: settings,
		request:  x.request,
		record:   x.record,
		plan:     p,
		quirks:   quirks,
		gate:     x.gate,
		sender:   sender,
		editor:   editor,
		recovery: recovery,
		retrier:  &retrier{record: x.record, plan: p, quirks: quirks, editor: editor, sender: sender, recovery: recovery, client: client},
		reviewer: x.newReviewer(p),
		answerer: &answerer{catalog: x.request.catalog, plan: p},
		client:   client,
	}
}

// run returns what the rounds have come to, which after an error holds no turns.
func (r *rounds) run(ctx context.Context) (result, error) {
	turns, err := r.runChoices(ctx, telemetry.FirstRound)
	if errors.Is(err, errStartOver) {
		turns, err = r.runChoices(ctx, telemetry.Retry)
	}
	if len(r.record.Calls) > 0 {
		r.quirks.NoteCalls(r.reviewer.invented)
	}
	return result{
		plan:            r.plan,
		reply:           r.client.reply,
		turns:           turns,
		called:          r.reviewer.called,
		lacked:          r.reviewer.lacked,
		searches:        r.answerer.searches,
		dropsMismatched: r.editor.dropsMismatched(r.recovery.changes),
	}, err
}

// runChoices starts a reply, sends the first round, and runs the hidden rounds
// of each choice in it.
func (r *rounds) runChoices(ctx context.Context, purpose telemetry.Purpose) ([]*rewrite.Turn, error) {
	r.client.notePlan(r.plan)
	r.gate.confirmed.dropInvalid(ctx, r.reviewer)
	r.client.startReply(rewrite.ReplyOptions{
		MayContinue: len(r.gate.confirmed.calls) > 0,
		HeldBytes:   int(r.settings.Limits.HeldBytes),
		EventBytes:  int(r.settings.Limits.BodyBytes),
		SumInput:    r.settings.Replies.Usage == config.SumInput,
		UserAgent:   r.sender.transport.Header.Get("User-Agent"),
		TextCalls:   r.reviewer.textCallTools(ctx, r.settings.Guard.TextCalls, r.editor.adaptation),
		Recalled:    r.request.recalled,
	})
	defer r.client.stream.stopHeartbeat()

	repairs := 0
	first, err := r.ask(ctx, nil, purpose, &repairs)
	if err != nil {
		return nil, err
	}
	turns := slices.Clone(first.Turns)
	r.choices = len(turns)
	for i, turn := range turns {
		turns[i], err = r.runRounds(ctx, turn, first.Usage.Output/len(turns), repairs)
		if err != nil {
			return nil, err
		}
	}
	return turns, nil
}

// runRounds answers the model's searches and reports its faults, unseen by the
// client, until it has a turn to deliver. outputTokens is the length of turn, and
// repairs the number that it took.
func (r *rounds) runRounds(ctx context.Context, turn *rewrite.Turn, outputTokens, repairs int) (*rewrite.Turn, error) {
	limits := r.limits()
	var hidden []rewrite.Answer
	searches := 0
	for {
		reminder := r.gate.confirmed.restore(turn)
		review := r.reviewer.reviewTurn(ctx, turn, hidden, outputTokens)
		lacked, question := r.reviewer.reviewLack(turn), r.reviewer.question(turn, hidden)
		if reminder != "" && repairs == 0 {
			question = reminder
		}
		r.recovery.checkInsertion(ctx, review)
		var purpose telemetry.Purpose
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case searches < limits.Searches && (review.hasSearch() || len(lacked) > 0 && r.canDropTurn()):
			purpose = telemetry.SearchRound
			searches++
			r.record.Searches++
		case (review.hasFault() || review.hasSearch() || question != "") && repairs < limits.Repairs:
			purpose = telemetry.RepairRound
			repairs++
			r.record.Repairs++
		default:
			return turn, r.release(ctx, turn, review, repairs)
		}
		// Words that give way to another try are no part of the answer.
		if len(turn.Calls) == 0 && (purpose == telemetry.SearchRound || turn.Doubt != rewrite.Quoted) {
			turn.Unsay()
		}
		switch {
		case len(turn.Calls) == 0 && purpose == telemetry.RepairRound:
			hidden = append(hidden, rewrite.Answer{Turn: turn, Results: []string{question}})
		case len(lacked) > 0:
			r.answerer.load(lacked, searches == limits.Searches)
		default:
			repairFollows := purpose == telemetry.SearchRound && repairs < limits.Repairs
			results := r.answerer.answer(ctx, turn, review, searches == limits.Searches, repairFollows && r.request.catalog.Bytes > largeCatalog)
			if reminder != "" {
				results[len(results)-1] += "\n\n" + reminder
			}
			hidden = append(hidden, rewrite.Answer{Turn: turn, Results: results})
		}
		if purpose == telemetry.RepairRound {
			r.answerer.endPostponedSearch()
		}
		round, err := r.ask(ctx, hidden, purpose, &repairs)
		if err != nil {
			return nil, err
		}
		turn, outputTokens = round.Turns[0], round.Usage.Output
	}
}

// limits returns the operator's, with no more hidden rounds than this request can have.
func (r *rounds) limits() config.Limits {
	limits := r.settings.Limits
	if r.request.wire.UpstreamHistory {
		// The upstream would add a hidden round to a history that the client reads.
		limits.Repairs = 0
	}
	if r.request.takesOneRound() {
		limits.Repairs, limits.Searches = 0, 0
	}
	return limits
}

// ask returns the next round. If the upstream itself rejects the model's call, the model is
// told why and asked again, which counts among the repairs. The last rejection is the error.
func (r *rounds) ask(ctx context.Context, hidden []rewrite.Answer, purpose telemetry.Purpose, repairs *int) (*rewrite.Round, error) {
	told := hidden
	for {
		round, err := r.retrier.sendWithRecovery(ctx, told, purpose)
		var cause string
		if e, failed := errors.AsType[*rewrite.Error](err); failed {
			cause = e.Complaint().Rejection
		}
		if cause == "" {
			return round, err
		}
		r.record.Calls = append(r.record.Calls, telemetry.Call{Faults: []guard.Fault{{Kind: guard.Syntax}}})
		if *repairs >= r.limits().Repairs || r.reviewer.reportOnly {
			return nil, err
		}
		*repairs++
		r.record.Repairs++
		remark := fmt.Sprintf("%s The server said: %.2000s", questions[rewrite.Unparsed], cause)
		told = append(slices.Clip(hidden), rewrite.Answer{Turn: &rewrite.Turn{Doubt: rewrite.Unparsed}, Results: []string{remark}})
		purpose = telemetry.RepairRound
	}
}

// canDropTurn reports whether a turn can be dropped as if it had never been made.
func (r *rounds) canDropTurn() bool {
	return r.choices == 1 && !r.client.reply.Streamed() && !r.request.wire.UpstreamHistory && !r.quirks.Spec().SignedReasoning
}

// release leaves in a turn, which no hidden round follows, what the client may
// get of it. It returns an error if that is nothing.
func (r *rounds) release(ctx context.Context, turn *rewrite.Turn, review review, repairs int) error {
	var rejected error
	if review.hasFault() || review.hasSearch() {
		rejected = rejection(turn, review, repairs)
	}
	lenient := r.settings.Guard.OnFailure == config.Pass || r.settings.Guard.ReportOnly
	if turn.Doubt == rewrite.Unparsed && len(turn.Calls) == 0 && !lenient {
		rejected = invalidCall(repairs, "the upstream could not read it.")
	}
	review.keep(turn, func(i int, v verdict) bool {
		return !v.search && !turn.Calls[i].Unverified && (rejected == nil || lenient)
	})
	r.gate.pass(turn, r.client.reply.Text(turn))

	if rejected != nil && len(turn.Calls) == 0 && turn.Note == "" {
		r.record.Hint = review.hint()
		r.sender.retract(ctx, turn, !r.client.reply.Streamed())
		return rejected
	}
	r.sender.retract(ctx, turn, false)
	return nil
}
