package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"toolsift/internal/body"
	"toolsift/internal/exchange"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// inspect serves a request that may declare tools.
func (h *handler) inspect(r *request) {
	x, compressed, err := h.readExchange(r)
	if errors.Is(err, rewrite.ErrOtherFormat) {
		h.passUnread(r)
		return
	}
	if err != nil && errors.Is(err, context.Cause(r.ctx)) {
		r.fail(exchange.UpstreamFailure(r.ctx, err)) // The request was cancelled while it was checked.
		return
	}
	if err != nil {
		r.refuse(h.unreadable(r, err))
		return
	}
	target, err := r.upstreamURL()
	if err != nil {
		r.fail(exchange.UpstreamFailure(r.ctx, err))
		return
	}
	transport := exchange.Transport{URL: target, Header: r.upstreamHeader(), Memory: r.memory}
	switch {
	case !x.Guarded():
		r.forward(x.Forward(), compressed, transport)
	case x.Streamed():
		r.runStreamed(x.Run, transport)
	default:
		r.response.send(x.Run(r.ctx, transport))
	}
}

// readExchange reads a request's body and begins its exchange. It also returns
// the body as it came, if that was compressed.
func (h *handler) readExchange(r *request) (x *exchange.Exchange, compressed string, err error) {
	buffer := buffers.Get().(*[]byte)
	defer recycle(buffer)
	*buffer, err = r.memory.ReadAll(*buffer, r.body, r.body.length, h.settings.Limits.ReadBytes())
	if err != nil {
		return nil, "", err
	}
	if !body.IsIdentity(r.header.Get("Content-Encoding")) {
		compressed = string(*buffer)
	}
	x, err = h.beginExchange(r, *buffer)
	if errors.Is(err, rewrite.ErrOtherFormat) {
		r.body.unread(bytes.Clone(*buffer))
	}
	return x, compressed, err
}

// beginExchange decodes a body as the client sent it, and begins its exchange.
func (h *handler) beginExchange(r *request, data []byte) (*exchange.Exchange, error) {
	data, err := h.decode(r, data)
	if err != nil {
		return nil, err
	}
	x, err := h.exchanges.Begin(r.ctx, r.input(data), &r.record)
	if errors.Is(err, rewrite.ErrOtherFormat) {
		r.record.Protocol = "" // It counts as any other request that is not read.
	}
	return x, err
}

// decode returns a request's body without its Content-Encoding.
func (h *handler) decode(r *request, data []byte) ([]byte, error) {
	encoding := r.header.Get("Content-Encoding")
	if body.IsIdentity(encoding) {
		return data, nil
	}
	return r.memory.ReadDecoded(bytes.NewReader(data), encoding, -1, h.settings.Limits.ReadBytes())
}

// input returns the request as package exchange takes it, given its decoded body.
func (r *request) input(data []byte) exchange.Input {
	return exchange.Input{
		ID:         r.id,
		Endpoint:   r.endpoint,
		Body:       data,
		Memory:     r.memory,
		Upstream:   r.upstream,
		Tenant:     r.caller.tenant,
		Caller:     r.caller.id,
		Group:      r.caller.group,
		RoutingOff: strings.EqualFold(r.header.Get(routingHeader), "off"),
		Shadow:     r.shadow != nil,
	}
}

// unreadable says why a request cannot be served.
func (h *handler) unreadable(r *request, err error) *rewrite.Error {
	if e, ok := errors.AsType[*rewrite.Error](err); ok {
		return e
	}
	switch {
	case errors.Is(err, body.ErrTooLarge):
		return &rewrite.Error{
			Status: http.StatusRequestEntityTooLarge, Code: "body_too_large",
			Message: fmt.Sprintf("the request's body is larger than limits.body_bytes (%s); without tools it may take half of limits.in_flight_bytes (%s)",
				h.settings.Limits.BodyBytes, h.settings.Limits.InFlightBytes),
		}
	case errors.Is(err, body.ErrUnknownEncoding):
		return &rewrite.Error{
			Status: http.StatusUnsupportedMediaType, Code: "unknown_encoding",
			Message: fmt.Sprintf("the request's Content-Encoding is %.40q: %v", r.header.Get("Content-Encoding"), err),
		}
	}
	return &rewrite.Error{Status: http.StatusBadRequest, Code: "unreadable_body", Message: "the request's body cannot be read: " + err.Error()}
}

// forward sends a request whose reply has no calls to guard. If it is unchanged,
// it keeps its compression.
func (r *request) forward(out rewrite.Outgoing, compressed string, transport exchange.Transport) {
	if compressed != "" && len(out.Edited) == 0 {
		out.Body = rewrite.Pieces{compressed}
	} else if compressed != "" {
		transport.Header.Del("Content-Encoding")
	}
	upstream.AddValues(transport.Header, out.Header)
	r.relayReply(r.upstream.Post(r.ctx, transport.URL, transport.Header, out.Body)) //nolint:bodyclose // relayReply closes it.
}

// buffers hold request bodies until they are parsed. One that is too large to be copied stays with its request.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func recycle(buffer *[]byte) {
	if cap(*buffer) <= rewrite.MaxCopiedBytes {
		*buffer = (*buffer)[:0]
		buffers.Put(buffer)
	}
}
