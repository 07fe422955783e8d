package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"

	"toolsift/internal/exchange"
)

// runStreamed calls run, whose reply may be a stream. fasthttp sends nothing until
// the handler has returned, so run gets a goroutine of its own, and runStreamed
// returns as soon as the reply has its head.
func (r *request) runStreamed(run func(context.Context, exchange.Transport) *exchange.Response, transport exchange.Transport) {
	hasHead := make(chan struct{})
	body := &eventBody{request: r, lent: make(chan io.Writer, 1), finished: make(chan struct{})}
	transport.OpenStream = func(status int, header http.Header) io.Writer {
		r.response.setStream(status, header, body, -1)
		close(hasHead)
		body.client = <-body.lent
		return body
	}
	go func() {
		defer close(body.finished)
		if whole := run(r.ctx, transport); whole != nil {
			r.response.send(whole)
			close(hasHead)
		}
	}()
	<-hasHead
}

// eventBody is the body of a streamed reply. fasthttp lends it the client's connection,
// so that the exchange writes each frame itself, and wakes no other goroutine.
type eventBody struct {
	request *request
	// lent passes client on. It is closed without a value if fasthttp sends no body.
	lent     chan io.Writer
	client   io.Writer
	finished chan struct{}
}

// Write sends frames to the client. If that takes no more, the request is cancelled.
func (b *eventBody) Write(frames []byte) (n int, err error) {
	err = io.ErrClosedPipe
	if b.client != nil {
		n, err = b.client.Write(frames)
	}
	if err != nil {
		b.request.cancel(errClientLeft)
	}
	return n, err
}

// SupportsBodyWriteTo has fasthttp call WriteTo, and never Read.
func (*eventBody) SupportsBodyWriteTo() bool { return true }

func (*eventBody) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

// WriteTo returns once the exchange has finished. fasthttp notes a failed write itself.
func (b *eventBody) WriteTo(client io.Writer) (int64, error) {
	b.lent <- client
	<-b.finished
	return 0, nil
}

// Close ends the request, once the exchange has finished.
func (b *eventBody) Close() error {
	close(b.lent)
	<-b.finished
	b.request.response.ended()
	return nil
}
