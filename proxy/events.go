package proxy

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"toolsift/rewrite"
)

// eventStream carries a streamed reply to the client. The status line waits
// for the first frame, so that whatever fails before then keeps its own status.
type eventStream struct {
	exchange *exchange
	// answered is closed once the handler has a reply to return to fasthttp.
	answered chan struct{}
	closed   chan struct{}

	mu        sync.Mutex
	status    int
	header    http.Header
	pipe      *io.PipeWriter // nil until the first frame
	lastWrite atomic.Int64   // as a time.Duration since the visit began
	unbeat    func()
}

func newEventStream(x *exchange) *eventStream {
	return &eventStream{exchange: x, answered: make(chan struct{}), closed: make(chan struct{})}
}

// expect takes the head of an upstream stream, and starts the heartbeat.
func (s *eventStream) expect(status int, header http.Header) {
	s.mu.Lock()
	s.status, s.header = status, header
	s.mu.Unlock()
	if s.unbeat == nil {
		s.touch()
		s.unbeat = s.beat(s.exchange.reply, s.exchange.settings.Replies.Heartbeat)
	}
}

func (s *eventStream) opened() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pipe != nil
}

// Write returns once the client's connection has taken p, so a slow client
// slows the upstream and fills no buffer.
func (s *eventStream) Write(p []byte) (int, error) {
	s.mu.Lock()
	if s.pipe == nil {
		var reader *io.PipeReader
		reader, s.pipe = io.Pipe()
		s.exchange.stream(s.status, s.header, &eventBody{reader, s}, -1)
		s.exchange.http.Response.ImmediateHeaderFlush = false // p follows at once
		close(s.answered)
	}
	s.mu.Unlock()
	defer s.touch()
	return s.pipe.Write(p)
}

func (s *eventStream) touch() { s.lastWrite.Store(int64(time.Since(s.exchange.report.Start))) }

// beat sends a heartbeat whenever nothing else was sent for an interval. It has
// ceased when stop returns.
func (s *eventStream) beat(reply *rewrite.Reply, interval time.Duration) (stop func()) {
	var mu sync.Mutex
	var timer *time.Timer
	stopped := false
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(interval, func() {
		mu.Lock()
		defer mu.Unlock()
		quiet := time.Since(s.exchange.report.Start) - time.Duration(s.lastWrite.Load())
		switch {
		case stopped:
		case quiet < interval:
			timer.Reset(interval - quiet)
		case reply.Heartbeat() == nil:
			timer.Reset(interval)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		timer.Stop()
	}
}

func (s *eventStream) stopHeartbeat() {
	if s.unbeat != nil {
		s.unbeat()
		s.unbeat = nil
	}
}

// close is the exchange's last act.
func (s *eventStream) close() {
	s.stopHeartbeat()
	if s.opened() {
		_ = s.pipe.Close()
	} else {
		close(s.answered)
	}
	close(s.closed)
}

// eventBody is fasthttp's end of an eventStream.
type eventBody struct {
	*io.PipeReader
	stream *eventStream
}

// Close comes when the stream has ended, or the client takes no more of it.
func (b *eventBody) Close() error {
	x := b.stream.exchange
	x.cancel(errClientLeft)
	err := b.PipeReader.Close()
	<-b.stream.closed
	x.end()
	return err
}
