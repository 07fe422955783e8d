package proxy

import (
	"context"
	"io"
	"net/http"

	"toolsift/internal/exchange"
)

// runStreamed calls run, whose reply may be a stream. fasthttp sends nothing until
// the handler has returned, so run gets a goroutine of its own, and runStreamed
// returns as soon as the reply has its head.
func (r *request) runStreamed(run func(context.Context, exchange.Transport) *exchange.Response, transport exchange.Transport) {
	reader, writer := io.Pipe()
	hasHead := make(chan struct{})
	finished := make(chan struct{})
	transport.OpenStream = func(status int, header http.Header) io.Writer {
		r.response.stream(status, header, &eventBody{reader, r.cancel, finished}, -1)
		close(hasHead)
		return writer
	}
	go func() {
		defer close(finished)
		defer writer.Close()
		if whole := run(r.ctx, transport); whole != nil {
			r.response.send(whole)
			close(hasHead)
		}
	}()
	<-hasHead
}

// eventBody is fasthttp's end of a streamed reply.
type eventBody struct {
	*io.PipeReader
	cancel   context.CancelCauseFunc
	finished <-chan struct{}
}

// Close is called when the stream has ended, or when the client takes no more of
// it. It returns once the exchange has finished.
func (b *eventBody) Close() error {
	b.cancel(errClientLeft)
	err := b.PipeReader.Close()
	<-b.finished
	return err
}
