package exchange

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"toolsift/internal/body"
	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// Exchange is one request of a client. After Begin, exactly one of Forward, Run
// and Analyze is called.
type Exchange struct {
	service *Service
	request *request
	gate    *gate
	// record is for logs, metrics and the trace. Nothing that the exchange decides depends on it.
	record *telemetry.Request
}

// Transport connects an exchange to the upstream and to the client.
type Transport struct {
	// URL and Header are those of the request to the upstream.
	URL    *url.URL
	Header http.Header
	// Memory is the request's share of the bytes in flight.
	Memory *body.Claim
	// OpenStream begins a streamed reply, and returns where to write its body. It
	// is called at most once, possibly from another goroutine.
	OpenStream func(status int, header http.Header) io.Writer
}

// Guarded reports whether the reply can hold calls for toolsift to review. Run
// serves such a request, and Forward any other. Under a policy, a request without
// tools is guarded too, since the upstream may have tools for it from elsewhere.
func (x *Exchange) Guarded() bool {
	r := x.request
	return r.generates && (!r.tools.empty() || r.catalog.Restricted())
}

// Streamed reports whether the client has asked for a stream.
func (x *Exchange) Streamed() bool { return x.request.wire.Stream }

// Forward returns the upstream request for a reply that passes unread. Only
// policy, the ids of stored replies, adapted tools and a conversation's late tools
// make it differ from the client's.
func (x *Exchange) Forward() rewrite.Outgoing {
	var quirks *upstream.LearntQuirks
	if x.request.mayNeedForms() {
		quirks = x.service.openQuirks(x.request)
	}
	var p *plan.Plan
	input := planRequest(x.request, x.gate, x.service.settings.Spec(x.request.wire.Model))
	switch {
	case !x.request.generates:
		p = x.service.planner.Replay(input)
	case plan.HasBoundReasoning(input):
		// Nobody would answer a search in this reply, so the model needs the client's own tools.
		x.record.ReasoningLost = telemetry.ReasoningUnbound
	}
	return x.newEditor(p, quirks, p == nil || p.Layout() == nil).write(changes{}, nil)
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
	x.record.Price = quirks.Spec().Price
	result, err := x.runFitting(ctx, quirks, func(p *plan.Plan) (result, error) {
		return x.newRounds(p, quirks, transport, client).run(ctx)
	})
	if err != nil {
		x.conclude(result)
		if client.stream.opened() {
			// The client may keep the reasoning that it has got.
			result.plan.SaveJournal(plan.Reply{DropsMismatched: result.dropsMismatched})
		} else if refusal, ok := errors.AsType[*refusal](err); ok {
			return client.passRefusal(refusal)
		}
		return client.fail(UpstreamFailure(ctx, err))
	}

	x.record.Outcome = telemetry.Answered
	// The client may send its next request as soon as it has the end of this
	// reply, so the end is written only after toolsift has learnt from it.
	end := result.finish()
	x.conclude(result)
	response = client.deliver(ctx, end)
	if response != nil && x.gate.asked != "" {
		response.Header.Set(confirmHeader, x.gate.asked)
	}
	return response
}
