package proxy

import (
	"context"
	"io"

	"toolsift/internal/exchange"
	"toolsift/rewrite"
)

// storedReply returns the id of the stored response that the request asks for, if any.
func (r *request) storedReply() string {
	if r.upgrade() != "" {
		return ""
	}
	return rewrite.StoredReplyAt(r.method, r.path)
}

// fetch serves a request for a stored response, which may hold calls.
func (h *handler) fetch(r *request) {
	r.endpoint = rewrite.Endpoint{Protocol: rewrite.Responses, Generates: true}
	r.record.Protocol = r.endpoint.Protocol.String()
	target, err := r.upstreamURL()
	if err == nil {
		// These routes take no body, and a client's leaving shows only after its body is read.
		_, err = io.Copy(io.Discard, r.body)
	}
	if err != nil {
		r.fail(exchange.UpstreamFailure(r.ctx, err))
		return
	}
	in := exchange.Fetch{Input: r.input(nil), Method: r.method, ReplyID: r.storedReply()}
	r.runStreamed(func(ctx context.Context, transport exchange.Transport) *exchange.Response {
		return h.exchanges.Fetch(ctx, in, transport, &r.record)
	}, exchange.Transport{URL: target, Header: r.upstreamHeader(), Memory: r.memory})
}
