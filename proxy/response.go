package proxy

import (
	"context"
	"io"
	"net"
	"net/http"

	"github.com/valyala/fasthttp"

	"toolsift/internal/exchange"
)

// response writes the reply to one request, and knows when that is over: when
// the handler returns, when a streamed body is closed, or when a tunnel ends.
type response struct {
	// fast belongs to fasthttp again once the handler has returned.
	fast        *fasthttp.RequestCtx
	conn        *clientConn
	requestBody *requestBody
	// ended is called once, when the reply is over.
	ended func()

	status int
	// outlivesHandler is set if the reply goes on after the handler has returned.
	outlivesHandler bool
}

// send answers with a whole body.
func (w *response) send(whole *exchange.Response) {
	w.setHead(whole.Status, whole.Header)
	w.fast.Response.SetBodyString(whole.Body)
}

// stream answers with a body that fasthttp reads after the handler has returned.
// An error from body breaks the connection. length is -1 if it is unknown.
func (w *response) stream(status int, header http.Header, body io.ReadCloser, length int) {
	w.setStream(status, header, &streamedBody{body, w.ended}, length)
}

// setStream is like stream, for a body whose Close calls ended.
func (w *response) setStream(status int, header http.Header, body io.ReadCloser, length int) {
	w.setHead(status, header)
	w.fast.Response.SetBodyStream(body, length)
	w.outlivesHandler = true
}

// flushHead sends the head of a streamed reply without waiting for its body.
func (w *response) flushHead() { w.fast.Response.ImmediateHeaderFlush = true }

// hijack calls serve with the client's connection after the handler has returned.
// If ctx ends before fasthttp hands the connection over, serve is never called.
func (w *response) hijack(ctx context.Context, serve func(net.Conn)) {
	w.requestBody.finish()
	w.conn.stopWatching()
	w.conn.hijacked.Store(true)
	w.status = http.StatusSwitchingProtocols
	w.outlivesHandler = true
	stopWaiting := context.AfterFunc(ctx, w.ended)
	w.fast.HijackSetNoResponse(true)
	w.fast.Hijack(func(client net.Conn) {
		if stopWaiting() {
			defer w.ended()
			serve(client)
		}
	})
}

// finish is called when the handler returns.
func (w *response) finish() {
	if !w.outlivesHandler {
		w.ended()
	}
}

func (w *response) setHead(status int, header http.Header) {
	w.status = status
	w.fast.Response.SetStatusCode(status)
	for name, values := range header {
		w.fast.Response.Header.Del(name)
		for _, value := range values {
			w.fast.Response.Header.Add(name, value)
		}
	}
	if !w.requestBody.complete() {
		w.conn.unread.Store(true)
		w.fast.Response.SetConnectionClose()
	}
}

// streamedBody is a body that fasthttp closes when it has sent all of it, or
// when the client takes no more.
type streamedBody struct {
	io.ReadCloser
	ended func()
}

func (b *streamedBody) Close() error {
	defer b.ended()
	return b.ReadCloser.Close()
}
