package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"toolsift/internal/exchange"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
)

// relayUnread sends the client's request upstream while its body is still
// arriving, and passes the reply on. A body that must be signed has to arrive first.
func (h *handler) relayUnread(r *request) {
	if r.upstream.Signs(r.header) && r.body.whole() == nil {
		data, err := r.memory.ReadAll(nil, r.body, r.body.length, h.settings.Limits.ReadBytes())
		if err != nil {
			r.refuse(h.unreadable(r, err))
			return
		}
		r.body.unread(data)
	}
	target, err := r.upstreamURL()
	if err != nil {
		r.fail(exchange.UpstreamFailure(r.ctx, err))
		return
	}
	outgoing := &http.Request{Method: r.method, URL: target, Header: r.upstreamHeader(), ContentLength: int64(r.body.length)}
	if r.body.length != 0 {
		outgoing.Body = r.body
	}
	if data := r.body.whole(); len(data) > 0 {
		r.body.unread(nil) // Only the upstream call keeps it now.
		outgoing.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
		outgoing.Body, _ = outgoing.GetBody()
		outgoing.ContentLength = int64(len(data))
	}
	if upgrade := r.upgrade(); upgrade != "" {
		outgoing.Header.Set("Connection", "Upgrade")
		outgoing.Header.Set("Upgrade", upgrade)
	}
	r.relayReply(r.upstream.Do(r.ctx, outgoing)) //nolint:bodyclose // relayReply closes it.
}

// relayReply passes the outcome of an upstream call on to the client, unread.
func (r *request) relayReply(reply *http.Response, err error) {
	if err != nil {
		r.fail(exchange.UpstreamFailure(r.ctx, err))
		return
	}
	r.record.Outcome = telemetry.Relayed
	if reply.StatusCode == http.StatusSwitchingProtocols {
		r.tunnel(reply)
		return
	}
	if r.shadow != nil {
		r.shadow.captureReply(reply)
	}
	r.response.stream(reply.StatusCode, upstream.EndToEnd(reply.Header), &relayedBody{reply.Body, r}, int(reply.ContentLength))
	if reply.ContentLength < 0 {
		r.response.flushHead()
	}
}

// relayedBody is a reply's body on its way to the client. It records why it broke off.
type relayedBody struct {
	io.ReadCloser
	request *request
}

func (b *relayedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		exchange.UpstreamFailure(b.request.ctx, err).Note(&b.request.record)
	}
	return n, err
}
