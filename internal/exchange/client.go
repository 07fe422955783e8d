package exchange

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

// The headers that toolsift adds to a reply.
const (
	requestIDHeader = "X-Toolsift-Request-Id"
	receivedHeader  = "X-Toolsift-Tools-Received"
	sentHeader      = "X-Toolsift-Tools-Sent"
	reasonHeader    = "X-Toolsift-Reason"
	confirmHeader   = "X-Toolsift-Confirm"
)

// upstreamIDHeaders hold the id by which OpenAI, Anthropic, Azure and AWS know a
// request. SDKs show it in their errors, and the vendor's support asks for it.
var upstreamIDHeaders = []string{"X-Request-Id", "Request-Id", "Apim-Request-Id", "X-Amzn-Requestid"}

// Response is a whole reply for the client.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// client makes the one reply that the client gets, out of all the rounds.
type client struct {
	request *request
	record  *telemetry.Request
	stream  *stream
	reply   *rewrite.Reply

	// sent and reason describe the tools of the first round.
	sent   int
	reason plan.Reason
	// status and header are those of the upstream's latest reply.
	status int
	header http.Header
}

// noteTools takes these as the number and the reason of the first round's tools.
func (c *client) noteTools(sent int, reason plan.Reason) {
	c.sent, c.reason = sent, reason
	c.record.Sent, c.record.Reason = sent, reason
}

func (c *client) startReply(options rewrite.ReplyOptions) {
	options.TimesOutput = c.request.group().Share > 0
	c.reply = c.request.wire.NewReply(options, c.stream)
}

func (c *client) noteHead(status int, header http.Header) { c.status, c.header = status, header }

// expectStream prepares to stream the reply under the upstream's latest head.
func (c *client) expectStream() {
	c.stream.setHead(c.status, c.withOwnHeaders(c.header.Clone()))
	c.stream.startHeartbeat(c.reply.Heartbeat)
}

func (c *client) withOwnHeaders(header http.Header) http.Header {
	header.Set(requestIDHeader, c.request.id)
	header.Set(receivedHeader, strconv.Itoa(c.request.countReceived()))
	header.Set(sentHeader, strconv.Itoa(c.sent))
	header.Set(reasonHeader, string(c.reason))
	return header
}

// deliver ends the reply with its whole body, or with the last frames of its stream.
func (c *client) deliver(ctx context.Context, end string) *Response {
	if !c.reply.Streamed() {
		return &Response{c.status, c.withOwnHeaders(c.header), end}
	}
	if _, err := io.WriteString(c.stream, end); err != nil {
		UpstreamFailure(ctx, err).Note(c.record)
	}
	return nil
}

// passRefusal ends the reply, of which nothing has left, with the upstream's own error.
func (c *client) passRefusal(r *refusal) *Response {
	c.record.Outcome, c.record.Error, c.record.Code = telemetry.UpstreamFailed, r.cause.Code, r.cause.Code
	return &Response{r.cause.Status, c.withOwnHeaders(r.header), r.body}
}

// fail ends the reply with an error status or, once a stream has begun, an error event.
func (c *client) fail(f Failure) *Response {
	f.Note(c.record)
	if c.stream.opened() || c.reply != nil && c.reply.FailsInStream(f.Err) {
		_, _ = io.WriteString(c.stream, c.reply.Fail(f.Err)) // A client that has left needs no reason.
		return nil
	}
	response := f.Response(c.request.wire.Protocol, c.request.id)
	for _, name := range upstreamIDHeaders {
		if id := c.header.Values(name); id != nil {
			response.Header[name] = id
		}
	}
	c.withOwnHeaders(response.Header)
	return response
}
