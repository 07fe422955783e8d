package proxy

import (
	"context"
	"io"

	"toolsift/internal/exchange"
)

// fetchesReply reports whether the request asks for a reply that the upstream has stored.
func (r *request) fetchesReply() bool { return r.endpoint.ReplyID != "" && r.upgrade() == "" }

// fetch serves a request for a stored response, which may hold calls.
func (h *handler) fetch(r *request) {
	r.noteEndpoint()
	target, err := r.upstreamURL()
	if err == nil {
		// These routes take no body, and a client's leaving shows only after its body is read.
		_, err = io.Copy(io.Discard, r.body)
	}
	if err != nil {
		r.fail(exchange.UpstreamFailure(r.ctx, err))
		return
	}
	in := exchange.Fetch{Input: r.input(nil), Method: r.method}
	r.runStreamed(func(ctx context.Context, transport exchange.Transport) *exchange.Response {
		return h.exchanges.Fetch(ctx, in, transport, &r.record)
	}, exchange.Transport{URL: target, Header: r.upstreamHeader(), Memory: r.memory})
}
