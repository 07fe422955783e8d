package proxy

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

// requestBody is the body of a client's request. net/http may go on reading it
// after a reply has come, which fasthttp's own stream does not allow. Once it
// is read, the connection is watched for the client's leaving.
type requestBody struct {
	length   int // -1 if unknown
	conn     *clientConn
	left     func()
	progress func()    // called after each read, if set
	tee      io.Writer // gets what is read, if set

	mu       sync.Mutex
	source   io.Reader
	read     int
	done     atomic.Bool // all of it was read
	finished atomic.Bool
	unwatch  func()
}

// clientSilence bounds a pause in a request's body.
const clientSilence = time.Minute

var errFinished = errors.New("the request has ended")

func newRequestBody(request *fasthttp.RequestCtx, conn *clientConn, left func()) *requestBody {
	b := &requestBody{length: max(request.Request.Header.ContentLength(), -1), conn: conn, left: left, source: request.RequestBodyStream()}
	if b.source == nil || b.length == 0 {
		b.length = 0
		b.reachEnd()
	}
	return b
}

func (b *requestBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.done.Load() {
		return 0, io.EOF
	}
	_ = b.conn.SetReadDeadline(time.Now().Add(clientSilence))
	if b.finished.Load() { // checked after the deadline is set, or that could undo an interruption
		return 0, errFinished
	}
	n, err := b.source.Read(p)
	if b.read += n; b.tee != nil {
		_, _ = b.tee.Write(p[:n])
	}
	if b.progress != nil {
		b.progress()
	}
	switch {
	case errors.Is(err, io.EOF) && b.read >= b.length, b.read == b.length:
		b.reachEnd()
		return n, io.EOF
	case errors.Is(err, io.EOF): // fasthttp takes a short body for a whole one
		err = io.ErrUnexpectedEOF
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		b.left()
	}
	return n, err
}

func (b *requestBody) reachEnd() {
	b.done.Store(true)
	b.unwatch = b.conn.watch(b.left)
}

// Close does nothing, since net/http calls it long before the reply has ended.
func (b *requestBody) Close() error { return nil }

func (b *requestBody) complete() bool { return b.done.Load() }

// finish gives the connection back to fasthttp.
func (b *requestBody) finish() {
	if b.finished.Store(true); !b.complete() {
		b.conn.interruptRead()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.unwatch != nil {
		b.unwatch()
		b.unwatch = nil
	}
}
