package proxy

import (
	"bytes"
	"errors"
	"io"
	"net/http"

	"toolsift/internal/body"
	"toolsift/internal/exchange"
	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

// shadowQueue is how many captured requests may wait to be analyzed.
const shadowQueue = 1024

// shadow is a copy of a request and its reply, which pass through unchanged. It
// is analyzed once the client has its reply.
type shadow struct {
	request, reply boundedCopy
	replyEncoding  string
	replyType      string
	// callerErr is set if the caller would have been refused.
	callerErr error
}

// boundedCopy keeps what is written to it, or nothing once that is too much.
type boundedCopy struct {
	memory *body.Claim
	limit  int
	length int // It is what is to come, or -1 if that is unknown.
	bytes  []byte
	lost   bool
}

func (c *boundedCopy) Write(p []byte) (int, error) {
	if c.admit(len(p)) {
		c.bytes = append(body.Reserve(c.bytes, len(p), c.length), p...)
	}
	return len(p), nil
}

// admit claims more bytes, or gives the copy up.
func (c *boundedCopy) admit(more int) bool {
	if c.lost = c.lost || len(c.bytes)+more > c.limit || c.memory.Grow(more) != nil; c.lost {
		c.bytes = nil
	}
	return !c.lost
}

// serveShadow relays a request unchanged, and captures it if its reply can have
// calls. A conversation that has late tools is the exception. Its reasoning is
// bound to them, so it is served to its end as when it began.
func (h *handler) serveShadow(r *request, callerErr error) {
	if !r.mayHaveTools() {
		h.relayUnread(r)
		return
	}
	limit := int(h.settings.Limits.BodyBytes)
	var ahead []byte
	if callerErr == nil && r.endpoint.TakesLateTools {
		var err error
		ahead, err = r.memory.ReadAll(nil, r.body, r.body.length, limit)
		r.body.unread(ahead)
		shaped := err == nil && h.isShaped(r, ahead)
		r.memory.ShrinkTo(0) // The next reader claims the body again.
		if shaped {
			h.inspect(r)
			return
		}
	}
	if r.endpoint.Generates {
		empty := boundedCopy{memory: r.memory, limit: limit, length: r.body.length}
		r.shadow = &shadow{request: empty, reply: empty, callerErr: callerErr}
		if r.shadow.request.admit(len(ahead)) {
			r.shadow.request.bytes = ahead
		}
		r.body.tee = &r.shadow.request
	}
	h.relayUnread(r)
}

// isShaped reports whether a body continues a conversation that has late tools.
// Whatever goes wrong here, the request can still be relayed.
func (h *handler) isShaped(r *request, data []byte) bool {
	defer h.recoverPanic(r)
	data, err := h.decode(r, data)
	return err == nil && h.exchanges.IsShaped(r.input(data))
}

// captureReply copies the reply's body as it is read.
func (s *shadow) captureReply(reply *http.Response) {
	s.replyEncoding = reply.Header.Get("Content-Encoding")
	s.replyType = reply.Header.Get("Content-Type")
	s.reply.length = int(reply.ContentLength)
	reply.Body = struct {
		io.Reader
		io.Closer
	}{io.TeeReader(reply.Body, &s.reply), reply.Body}
}

// queueShadow hands a captured request to finishShadow, which then counts and
// logs it. It reports false if there is nothing to analyze, or no room in the queue.
func (h *handler) queueShadow(r *request) bool {
	if r.shadow == nil || r.response.status != http.StatusOK {
		return false
	}
	if r.shadow.request.lost || r.shadow.reply.lost {
		r.record.NotAnalyzed = telemetry.TooLarge
		return false
	}
	select {
	case h.shadows <- func() { h.finishShadow(r) }:
		return true
	default:
		r.record.NotAnalyzed = telemetry.QueueFull
		return false
	}
}

// analyzeShadows analyzes the queued requests, in the order that their replies
// ended, until the queue is closed.
func (h *handler) analyzeShadows() {
	for analyze := range h.shadows {
		analyze()
	}
}

func (h *handler) finishShadow(r *request) {
	r.ctx = h.lifetime
	if err := h.analyzeShadow(r); err != nil && !errors.Is(err, rewrite.ErrOtherFormat) {
		exchange.Failure{Outcome: r.record.Outcome, Err: h.unreadable(r, err)}.Note(&r.record)
		r.record.NotAnalyzed = telemetry.Unreadable
	}
	h.release(r)
	h.report(r)
}

// analyzeShadow records what toolsift would have done with a request.
func (h *handler) analyzeShadow(r *request) error {
	defer h.recoverPanic(r)
	if err := r.shadow.callerErr; err != nil {
		return &rewrite.Error{Message: err.Error()}
	}
	x, err := h.beginExchange(r, r.shadow.request.bytes)
	if err != nil || !x.Guarded() {
		return err
	}
	reply := r.shadow.reply.bytes
	reply, err = r.memory.ReadDecoded(bytes.NewReader(reply), r.shadow.replyEncoding, len(reply), int(h.settings.Limits.BodyBytes))
	if err != nil {
		return err
	}
	return x.Analyze(r.ctx, reply, r.shadow.replyType)
}
