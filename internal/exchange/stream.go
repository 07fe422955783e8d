package exchange

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// stream carries a streamed reply to the client. Its status line waits for the
// first frame, so that whatever fails before then keeps its own status.
type stream struct {
	open     func(status int, header http.Header) io.Writer
	interval time.Duration // A heartbeat is sent after this much silence.

	mu        sync.Mutex
	status    int
	header    http.Header
	body      io.Writer // It is nil until the first frame.
	lastWrite time.Time

	// heartbeatMu is held while a heartbeat is written, so that none follows stopHeartbeat.
	heartbeatMu sync.Mutex
	heartbeat   *time.Timer
}

func newStream(open func(status int, header http.Header) io.Writer, interval time.Duration) *stream {
	return &stream{open: open, interval: interval}
}

// setHead sets the status and the headers that the first frame will be sent with.
func (s *stream) setHead(status int, header http.Header) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status, s.header = status, header
}

// opened reports whether anything has left for the client.
func (s *stream) opened() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.body != nil
}

// Write returns once the client's connection has taken p, so a slow client
// slows the upstream and fills no buffer.
func (s *stream) Write(p []byte) (int, error) {
	defer s.noteWrite()
	return s.openBody().Write(p)
}

func (s *stream) openBody() io.Writer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.body == nil {
		s.body = s.open(s.status, s.header)
	}
	return s.body
}

func (s *stream) noteWrite() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastWrite = time.Now()
}

func (s *stream) silence() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.lastWrite)
}

// startHeartbeat calls beat whenever nothing has been written for the interval,
// until it fails. It does nothing if the heartbeat is already running.
func (s *stream) startHeartbeat(beat func() error) {
	s.heartbeatMu.Lock()
	defer s.heartbeatMu.Unlock()
	if s.heartbeat != nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(s.interval, func() {
		s.heartbeatMu.Lock()
		defer s.heartbeatMu.Unlock()
		if s.heartbeat != timer {
			return
		}
		if silence := s.silence(); silence < s.interval {
			timer.Reset(s.interval - silence)
		} else if beat() == nil {
			timer.Reset(s.interval)
		}
	})
	s.heartbeat = timer
}

// stopHeartbeat returns once no heartbeat is being written, and none will be.
func (s *stream) stopHeartbeat() {
	s.heartbeatMu.Lock()
	defer s.heartbeatMu.Unlock()
	if s.heartbeat != nil {
		s.heartbeat.Stop()
		s.heartbeat = nil
	}
}
