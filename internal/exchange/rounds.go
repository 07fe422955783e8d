package exchange

import (
	"context"
	"errors"
	"slices"

	"toolsift/internal/config"
	"toolsift/internal/guard"
	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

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

	// maxSearches and maxRepairs bound the hidden rounds of each choice.
	maxSearches, maxRepairs int
	// choices is the number of turns in the first round.
	choices int
}

// choice is what one of a reply's choices has taken so far, unseen by the client.
type choice struct {
	hidden            []rewrite.Answer
	searches, repairs int
}

func (x *Exchange) newRounds(p *plan.Plan, quirks *upstream.LearntQuirks, transport Transport, client *client) *rounds {
	settings := &x.service.settings
	editor := x.newEditor(p, quirks, x.request.tools.empty())
	sender := &sender{request: x.request, transport: transport, client: client, bodyLimit: settings.Limits.BodyBytes, logger: x.service.logger}
	recovery := &recovery{request: x.request, record: x.record, plan: p, quirks: quirks, editor: editor, stream: client.stream}
	r := &rounds{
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
	switch {
	case x.request.takesOneRound():
	case x.request.wire.UpstreamHistory:
		// The upstream would add a repair to a history that the client reads.
		r.maxSearches = settings.Limits.Searches
	default:
		r.maxSearches, r.maxRepairs = settings.Limits.Searches, settings.Limits.Repairs
	}
	return r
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
	r.retrier.notePlan()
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

	var opening choice
	first, err := r.ask(ctx, &opening, purpose)
	if err != nil {
		return nil, err
	}
	turns := slices.Clone(first.Turns)
	r.choices = len(turns)
	for i, turn := range turns {
		turns[i], err = r.runRounds(ctx, turn, first.Usage.Output/len(turns), opening)
		if err != nil {
			return nil, err
		}
	}
	return turns, nil
}

// runRounds answers the model's searches and reports its faults, unseen by the
// client, until it has a turn to deliver. outputTokens is the length of turn.
func (r *rounds) runRounds(ctx context.Context, turn *rewrite.Turn, outputTokens int, c choice) (*rewrite.Turn, error) {
	for {
		found := r.reviewer.examine(ctx, turn, c, outputTokens)
		r.recovery.checkInsertion(ctx, found.review)
		var purpose telemetry.Purpose
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case c.searches < r.maxSearches && (found.hasSearch() || len(found.lacked) > 0 && r.canDropTurn()):
			purpose = telemetry.SearchRound
			r.prepareSearch(ctx, &c, turn, found)
		case c.repairs < r.maxRepairs && found.needsRepair():
			purpose = telemetry.RepairRound
			r.prepareRepair(ctx, &c, turn, found)
		default:
			return turn, r.release(ctx, turn, found.review, c.repairs)
		}
		round, err := r.ask(ctx, &c, purpose)
		if err != nil {
			return nil, err
		}
		turn, outputTokens = round.Turns[0], round.Usage.Output
	}
}

// prepareSearch gives the next round the tools that a turn has searched for, or has said it lacks.
func (r *rounds) prepareSearch(ctx context.Context, c *choice, turn *rewrite.Turn, found findings) {
	c.searches++
	r.record.Searches++
	last := c.searches == r.maxSearches
	if len(turn.Calls) == 0 {
		turn.Unsay() // Words that give way to another try are no part of the answer.
		r.answerer.load(found.lacked, last)
		return
	}
	results := r.answerer.answer(ctx, turn, found.review, last, c.repairs < r.maxRepairs)
	c.hidden = append(c.hidden, found.answer(turn, results))
}

// prepareRepair has the next round tell the model what is wrong with a turn.
func (r *rounds) prepareRepair(ctx context.Context, c *choice, turn *rewrite.Turn, found findings) {
	c.repairs++
	r.record.Repairs++
	if len(turn.Calls) > 0 {
		results := r.answerer.answer(ctx, turn, found.review, c.searches == r.maxSearches, false)
		c.hidden = append(c.hidden, found.answer(turn, results))
	} else {
		if turn.Doubt != rewrite.Quoted {
			turn.Unsay() // Only a quotation remains a part of the answer.
		}
		c.hidden = append(c.hidden, r.answerer.question(turn, found.question))
	}
	r.plan.EndPostponedSearch()
}

// ask returns the next round. If the upstream itself rejects the model's call, the model is
// told why and asked again, which counts among the repairs. The last rejection is the error.
func (r *rounds) ask(ctx context.Context, c *choice, purpose telemetry.Purpose) (*rewrite.Round, error) {
	told := c.hidden
	for {
		round, err := r.retrier.sendWithRecovery(ctx, told, purpose)
		var cause string
		if e, failed := errors.AsType[*rewrite.Error](err); failed {
			cause = e.Complaint().Rejection
		}
		if cause == "" {
			return round, err
		}
		r.record.Calls = append(r.record.Calls, telemetry.Call{Attempt: len(r.record.Attempts) - 1, Faults: []guard.Fault{{Kind: guard.Syntax}}})
		if c.repairs >= r.maxRepairs || r.reviewer.reportOnly {
			return nil, err
		}
		c.repairs++
		r.record.Repairs++
		rejected := &rewrite.Turn{Doubt: rewrite.Unparsed, Rejection: cause}
		told = append(slices.Clip(c.hidden), r.answerer.question(rejected, questions[rewrite.Unparsed]))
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
