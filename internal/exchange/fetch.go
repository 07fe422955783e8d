package exchange

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"toolsift/internal/body"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// Fetch is a client's request for a response that the upstream has stored.
type Fetch struct {
	// Input has no body. The response echoes the tools that its calls are held to.
	Input
	Method string
}

// Fetch answers the client with a stored response, whose calls are reviewed like
// those of any reply. It returns the reply, or nil if it has streamed the reply
// through transport.
func (s *Service) Fetch(ctx context.Context, in Fetch, transport Transport, record *telemetry.Request) (response *Response) {
	f := &fetcher{service: s, in: in, transport: transport, record: record}
	defer func() {
		if value := recover(); value != nil {
			response = f.fail(Panic(s.logger, in.ID, value))
		}
	}()
	response, err := f.run(ctx)
	if err != nil {
		return f.fail(UpstreamFailure(ctx, err))
	}
	return response
}

// fetcher serves one Fetch. A client may fetch a response any number of times, so
// nothing is learnt from it.
type fetcher struct {
	service   *Service
	in        Fetch
	transport Transport
	record    *telemetry.Request

	client *client // It is nil until the response's tools are known.
}

func (f *fetcher) run(ctx context.Context) (*Response, error) {
	endpoint := f.in.Endpoint
	// The client knows a streamed reply by the id of its first round, which may have been a hidden one.
	known, err := f.readRequest("")
	if err != nil {
		return nil, err
	}
	storedID := cmp.Or(known.history.Edit.Previous, endpoint.ReplyID)
	target, seenEvents := endpoint.Store.Target(*f.transport.URL, endpoint.ReplyID, storedID)
	header := f.transport.Header.Clone()
	header.Set("Accept-Encoding", "identity")
	response, err := f.in.Upstream.Do(ctx, &http.Request{Method: f.in.Method, URL: target, Header: header})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	encoding := response.Header.Get("Content-Encoding")
	upstream.EndToEnd(response.Header).Del("Content-Encoding")
	limit := int(f.service.settings.Limits.BodyBytes)

	if succeeded(response) && endpoint.Framing.IsStream(response.Header.Get("Content-Type"), false) {
		decoded, err := body.Decode(response.Body, encoding)
		if err != nil {
			return nil, err
		}
		defer decoded.Close()
		first, events, err := rewrite.Peek(endpoint.Framing, decoded, limit)
		if err != nil {
			return nil, err
		}
		return f.review(ctx, endpoint.Store.Opening(first), response, seenEvents, func() (*rewrite.Round, error) {
			f.client.expectStream()
			return f.client.reply.ReadStream(events, rewrite.RoundOptions{})
		})
	}

	data, err := f.transport.Memory.ReadDecoded(response.Body, encoding, int(response.ContentLength), limit)
	if err != nil {
		return nil, err
	}
	text := strings.Replace(string(data), storedID, endpoint.ReplyID, 1)
	if !endpoint.Store.HasCalls(text) {
		f.record.Outcome = telemetry.Relayed
		return &Response{response.StatusCode, response.Header, text}, nil
	}
	return f.review(ctx, text, response, 0, func() (*rewrite.Round, error) {
		return f.client.reply.ReadBody(text, rewrite.RoundOptions{})
	})
}

// readRequest returns as much of the request that a stored response answers as is known.
func (f *fetcher) readRequest(stored string) (*request, error) {
	in := f.in.Input
	in.Body, in.RoutingOff = in.Endpoint.Store.Request(stored, in.Endpoint.ReplyID), true
	r, err := f.service.readRequest(in)
	if err == nil {
		r.tools.echoed, r.tools.filtered = true, !r.wire.Background
	}
	return r, err
}

// review delivers what the client may get of the round that read returns.
func (f *fetcher) review(
	ctx context.Context, stored string, head *http.Response, seenEvents int, read func() (*rewrite.Round, error),
) (*Response, error) {
	s := f.service
	request, err := f.readRequest(stored)
	if err != nil {
		return nil, err
	}
	f.record.Model = request.wire.Model
	f.client = &client{request: request, record: f.record, stream: newStream(f.transport.OpenStream, s.settings.Replies.Heartbeat)}
	defer f.client.stream.stopHeartbeat()
	f.client.noteHead(head.StatusCode, head.Header)

	x := &Exchange{service: s, request: request, record: f.record, gate: newGate(request, s.settings.Policy.Question)}
	quirks := s.openQuirks(request)
	p := s.makePlan(ctx, request, x.gate, quirks.Spec(), request.catalog)
	f.client.sent, f.client.reason = request.countSent(p), p.Reason
	limits := s.settings.Limits
	f.client.startReply(rewrite.ReplyOptions{HeldBytes: int(limits.HeldBytes), EventBytes: int(limits.BodyBytes), SkipEvents: seenEvents})
	round, err := read()
	if err != nil {
		return nil, err
	}
	turn, err := x.newRounds(p, quirks, f.transport, f.client).runRounds(ctx, round.Turns[0], 0, choice{})
	if err != nil {
		return nil, err
	}
	f.record.Outcome = telemetry.Answered
	return f.client.deliver(ctx, result{reply: f.client.reply, turns: []*rewrite.Turn{turn}}.finish()), nil
}

func (f *fetcher) fail(failure Failure) *Response {
	if f.client != nil {
		return f.client.fail(failure)
	}
	failure.Note(f.record)
	return failure.Response(f.in.Endpoint.Protocol, f.in.ID)
}

// takesOneRound reports whether the client knows the reply by the id under which the
// upstream stores it. No other round can then take its place.
func (r *request) takesOneRound() bool { return r.wire.Background || r.tools.echoed }
