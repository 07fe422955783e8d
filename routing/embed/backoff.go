package embed

import (
	"fmt"
	"sync"
	"time"
)

const (
	minPause = time.Second
	maxPause = time.Minute
)

// backoff keeps callers away from an endpoint that has failed. After a pause,
// which doubles with each failure, it lets one caller try.
type backoff struct {
	mu     sync.Mutex
	cause  error // It is nil while the endpoint works.
	pause  time.Duration
	until  time.Time
	trying bool
}

// admit returns an error if the caller should not call. timeout is the longest
// that the call can take.
func (b *backoff) admit(timeout time.Duration) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cause == nil {
		return nil
	}
	if time.Now().Before(b.until) {
		return fmt.Errorf("paused after a failure: %w", b.cause)
	}
	b.until, b.trying = time.Now().Add(timeout), true
	return nil
}

func (b *backoff) succeed() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cause, b.pause, b.trying = nil, 0, false
}

func (b *backoff) fail(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cause != nil && !b.trying {
		return // Calls that were under way together count as one failure.
	}
	b.pause = min(max(2*b.pause, minPause), maxPause)
	b.cause, b.until, b.trying = cause, time.Now().Add(b.pause), false
}
