package exchange

import (
	"slices"
	"strings"

	"toolsift/internal/plan"
	"toolsift/internal/session"
	"toolsift/internal/telemetry"
	"toolsift/internal/telemetry/trace"
	"toolsift/rewrite"
)

// result is what the rounds of an exchange have come to.
type result struct {
	plan  *plan.Plan
	reply *rewrite.Reply
	// turns are what the client gets, one for each choice. After a failure there are none.
	turns []*rewrite.Turn
	// called and lacked are the catalog's tools that the model called, and those
	// that it said it did not have.
	called, lacked []int
	searches       []trace.Search
	// dropsMismatched is set if the upstream was told to ignore stale reasoning.
	dropsMismatched bool
}

// finish returns a whole reply's body, or a stream's last frames.
func (r result) finish() string {
	if r.reply.Streamed() {
		return r.reply.Finish(r.turns)
	}
	return r.reply.Body(r.turns)
}

// forSession returns the reply as the client will send it back.
func (r result) forSession() session.Reply {
	if len(r.turns) == 0 {
		return session.Reply{}
	}
	turn := r.turns[0]
	text := strings.TrimSpace(r.reply.Text(turn) + "\n\n" + turn.Note)
	credit, repeatable := r.reply.Credit()
	return session.Reply{
		Message:    rewrite.Message{Role: rewrite.Assistant, Text: text, Calls: turn.Calls},
		Note:       turn.Note,
		Thread:     r.reply.Thread(),
		Proofs:     r.reply.Proofs(),
		Credit:     credit,
		Repeatable: repeatable,
	}
}

// conclude learns from a result and reports it. A result that has turns must be finished.
func (x *Exchange) conclude(r result) {
	x.learn(r)
	x.report(r)
}

// learn updates the planner, the session, the ranker and the journal of late tools.
func (x *Exchange) learn(r result) {
	if bill, answered := r.plan.Finish(r.called); answered {
		x.record.Bill = bill
		x.request.session.Save(r.forSession())
	}
	if len(r.turns) == 0 {
		return
	}
	if !x.request.group().Control { // The routed group must not profit from it.
		x.service.learner.learn(x.request, r.called)
	}
	if thread := r.reply.Thread(); len(thread.IDs) > 0 {
		x.service.callIDs.save(x.request, thread.IDs[0], thread.UpstreamIDs)
	}
	r.plan.SaveJournal(plan.Reply{
		Called:          r.called,
		Calls:           r.turns[0].Calls,
		Mark:            r.reply.Mark(r.turns[0]),
		StoredAs:        r.reply.Thread().IDs,
		DropsMismatched: r.dropsMismatched,
	})
}

// report completes the exchange's record, and writes it to the trace.
func (x *Exchange) report(r result) {
	if slices.ContainsFunc(r.turns, func(turn *rewrite.Turn) bool { return turn.Note != "" }) {
		x.record.Outcome = telemetry.Withheld
	}
	// An upstream that stores the conversation keeps the hidden turns, and their reasoning.
	if x.record.ReasoningLost == "" && x.request.wire.Previous == "" && slices.ContainsFunc(r.turns, r.reply.WithholdsReasoning) {
		x.record.ReasoningLost = telemetry.ReasoningHidden
	}
	x.record.Account = r.plan.Account()
	x.record.Account.CannotAsk = !x.gate.canAsk
	x.record.Degraded, x.record.Group = r.plan.Ranking.Degraded, x.groupStep(r)
	for _, tool := range r.lacked {
		if !slices.Contains(r.called, tool) {
			x.record.Lacked = append(x.record.Lacked, x.request.catalog.Name(tool))
		}
	}
	for _, tool := range r.plan.Subset() {
		x.record.Offered = append(x.record.Offered, x.request.catalog.Name(tool))
	}
	if x.service.trace != nil {
		x.service.trace.Write(x.traceRecord(r.plan, r.called, r.searches))
	}
}
