package exchange

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"toolsift/internal/inflight"
	"toolsift/internal/plan"
	"toolsift/internal/session"
	"toolsift/internal/telemetry"
	"toolsift/internal/trace"
	"toolsift/rewrite"
)

// Exchange is one request of a client. After Begin, exactly one of Forward, Run
// and Analyze is called.
type Exchange struct {
	service *Service
	request *request
	gate    *gate
	// record is only written. Nothing that the exchange decides depends on it.
	record *telemetry.Request
}

// Transport connects an exchange to the upstream and to the client.
type Transport struct {
	// URL and Header are those of the request to the upstream.
	URL    *url.URL
	Header http.Header
	// Memory is the request's share of the bytes in flight.
	Memory *inflight.Claim
	// OpenStream begins a streamed reply, and returns where to write its body. It
	// is called at most once, possibly from another goroutine.
	OpenStream func(status int, header http.Header) io.Writer
}

// Guarded reports whether the reply can hold calls for toolsift to review. Run
// serves such a request, and Forward any other. Under a policy, a request without
// tools is guarded too, since the upstream may have tools for it from elsewhere.
func (x *Exchange) Guarded() bool {
	r := x.request
	return r.generates && !r.wire.Detached && (!r.tools.empty() || r.catalog.Restricted())
}

// Streamed reports whether the client has asked for a stream.
func (x *Exchange) Streamed() bool { return x.request.wire.Stream }

// Forward returns the upstream request for a reply that passes unread. Only
// policy, the ids of stored replies and a conversation's late tools make it
// differ from the client's.
func (x *Exchange) Forward() rewrite.Outgoing {
	editor := editor{request: x.request, gate: x.gate, history: x.request.history.Edit, unrouted: true}
	input := planRequest(x.request, x.gate, x.service.settings.Terms(x.request.wire.Model))
	switch {
	case !x.request.generates:
		editor.plan = x.service.planner.Replay(input)
		editor.unrouted = editor.plan == nil || editor.plan.Layout() == nil
	case plan.HasBoundReasoning(input):
		// Nobody would answer a search in this reply, so the model needs the client's own tools.
		x.record.ReasoningLost = telemetry.ReasoningUnbound
	}
	return editor.write(nil)
}

// Run answers the client, whatever happens. It returns the reply, or nil if it
// has streamed the reply through transport.
func (x *Exchange) Run(ctx context.Context, transport Transport) (response *Response) {
	client := &client{request: x.request, record: x.record, stream: newStream(transport.OpenStream, x.service.settings.Replies.Heartbeat)}
	defer func() {
		if value := recover(); value != nil {
			response = client.fail(Panic(x.service.logger, x.request.id, value))
		}
	}()

	quirks := x.service.openQuirks(x.request)
	x.record.Price = quirks.Terms().Price
	rounds := x.newRounds(x.service.makePlan(ctx, x.request, x.gate, quirks.Terms()), quirks, transport, client)
	turns, err := rounds.run(ctx)
	if err != nil {
		x.learn(rounds.plan, rounds.reviewer, rounds.answerer.searches, nil, rewrite.Thread{})
		if client.stream.opened() {
			// The client may keep the reasoning that it has got.
			rounds.plan.SaveJournal(plan.Reply{DropsMismatched: rounds.editor.dropsMismatched()})
		}
		if refusal, ok := errors.AsType[*refusal](err); ok && !client.stream.opened() {
			return client.passRefusal(refusal)
		}
		return client.fail(UpstreamFailure(ctx, err))
	}

	x.record.Outcome = telemetry.Answered
	if slices.ContainsFunc(turns, func(turn *rewrite.Turn) bool { return turn.Note != "" }) {
		x.record.Outcome = telemetry.Withheld
	}
	// The client may send its next request as soon as it has the end of this
	// reply, so the end is written only after toolsift has learnt from it.
	end := finish(client.reply, turns)
	x.learn(rounds.plan, rounds.reviewer, rounds.answerer.searches, turns, client.reply.Thread())
	saveJournal(rounds.plan, client.reply, turns, plan.Reply{Called: rounds.reviewer.called, DropsMismatched: rounds.editor.dropsMismatched()})
	return client.deliver(ctx, end)
}

// finish returns a whole reply's body, or a stream's last frames.
func finish(reply *rewrite.Reply, turns []*rewrite.Turn) string {
	if reply.Streamed() {
		return reply.Finish(turns)
	}
	return reply.Body(turns)
}

// learn lets the planner and the session learn from the
// exchange, and completes its record. turns are what the client gets, if anything.
func (x *Exchange) learn(p *plan.Plan, reviewer *reviewer, searches []trace.Search, turns []*rewrite.Turn, stored rewrite.Thread) {
	reply := session.Reply{Thread: stored}
	if len(turns) > 0 {
		text := strings.TrimSpace(turns[0].Text + "\n\n" + turns[0].Note)
		reply.Message = rewrite.Message{Role: rewrite.Assistant, Text: text, Calls: turns[0].Calls}
		reply.Note = turns[0].Note
	}
	if bill, answered := p.Finish(reviewer.called); answered {
		x.record.Bill = bill
		x.request.session.Save(reply)
	}
	if len(turns) > 0 {
		x.service.learner.learn(x.request, reviewer.called)
	}
	x.record.Degraded = p.Ranking.Degraded
	for _, tool := range reviewer.lacked {
		if !slices.Contains(reviewer.called, tool) {
			x.record.Lacked = append(x.record.Lacked, x.request.catalog.Name(tool))
		}
	}
	for _, tool := range p.Subset() {
		x.record.Offered = append(x.record.Offered, x.request.catalog.Name(tool))
	}
	if x.service.trace != nil {
		x.service.trace.Write(x.traceRecord(p, reviewer.called, searches))
	}
}
