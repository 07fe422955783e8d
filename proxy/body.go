package proxy

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

// clientSilence bounds a pause in a request's body.
const clientSilence = time.Minute

var errFinished = errors.New("the request has ended")

// requestBody is the body of a client's request. net/http may go on reading it
// after a reply has come, which fasthttp's own stream does not allow. Once it
// is read, the connection is watched for the client's leaving.
type requestBody struct {
	length int // It is -1 if the client has not said.
	conn   *clientConn
	left   func()    // It is called if the client hangs up.
	tee    io.Writer // If it is set, it gets a copy of what is read.

	mu       sync.Mutex
	source   io.Reader
	ahead    []byte // It was read and given back, and comes before the rest of source.
	read     int
	allRead  atomic.Bool
	finished atomic.Bool
}

func newRequestBody(fast *fasthttp.RequestCtx, conn *clientConn, left func()) *requestBody {
	b := &requestBody{length: max(fast.Request.Header.ContentLength(), -1), conn: conn, left: left, source: fast.RequestBodyStream()}
	if b.source == nil || b.length == 0 {
		b.length = 0
		b.reachEnd()
	}
	return b
}

func (b *requestBody) Read(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.ahead) > 0 {
		n := copy(p, b.ahead)
		if b.ahead = b.ahead[n:]; len(b.ahead) == 0 {
			b.ahead = nil // An empty slice would keep the bytes alive.
		}
		return n, nil
	}
	if b.allRead.Load() {
		return 0, io.EOF
	}
	// The deadline is set before the check below, or it could undo an interruption by finish.
	_ = b.conn.SetReadDeadline(time.Now().Add(clientSilence))
	if b.finished.Load() {
		return 0, errFinished
	}
	n, err := b.source.Read(p)
	b.read += n
	if b.tee != nil {
		_, _ = b.tee.Write(p[:n])
	}
	switch {
	case errors.Is(err, io.EOF) && b.read >= b.length, b.read == b.length:
		b.reachEnd()
		return n, io.EOF
	case errors.Is(err, io.EOF):
		// fasthttp takes a short body for a whole one.
		err = io.ErrUnexpectedEOF
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		b.left()
	}
	return n, err
}

// unread gives back all that has been read, for the next reader. tee does not get it.
func (b *requestBody) unread(data []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ahead = data
}

// whole returns the body if all of it has been given back, and otherwise nil.
func (b *requestBody) whole() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.complete() || len(b.ahead) != b.read {
		return nil
	}
	return b.ahead
}

func (b *requestBody) reachEnd() {
	b.allRead.Store(true)
	b.conn.watch(b.left)
}

// Close does nothing, since net/http calls it long before the reply has ended.
func (b *requestBody) Close() error { return nil }

func (b *requestBody) complete() bool { return b.allRead.Load() }

// finish gives the body's stream back to fasthttp.
func (b *requestBody) finish() {
	b.finished.Store(true)
	if !b.complete() {
		b.conn.interruptRead()
	}
	b.mu.Lock() // This waits for a read that is under way.
	defer b.mu.Unlock()
	b.source = nil
}
