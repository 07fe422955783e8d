package state

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"
)

const (
	// These bound the time between attempts to reach a failing backend.
	shortestRetryDelay = 20 * time.Millisecond
	longestRetryDelay  = 5 * time.Second
	// longestStall is how long the calls that must not fail wait for a backend
	// that has stopped answering.
	longestStall = 3 * time.Second
	// A failure that follows another within this time belongs to the same outage.
	outageGap = time.Minute
)

var errClosed = errors.New("the store is closed")

// health knows whether a backend can be read and written, and when to try it
// again. It logs one warning for each outage.
type health struct {
	logger *slog.Logger
	failed chan struct{} // It gets a value when a working backend fails.

	mu           sync.Mutex
	readErr      error
	writeErr     error // It is set whenever readErr is.
	failingSince time.Time
	lastFailure  time.Time
	warned       bool // The latest log line said that the backend fails.
}

func (h *health) readError() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.readErr
}

func (h *health) writeError() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.writeErr
}

// nextFlush returns the time until the next flush. For a failing backend it
// starts short, so that a brief failure is soon over, and then grows.
func (h *health) nextFlush() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.writeErr == nil {
		return flushInterval
	}
	return min(max(time.Since(h.failingSince)/8, shortestRetryDelay), longestRetryDelay)
}

// outlastStall calls try again while it fails for a stall that has only just begun.
func (h *health) outlastStall(try func() error) error {
	for start := time.Now(); ; time.Sleep(shortestRetryDelay) {
		err := try()
		h.mu.Lock()
		recent := time.Since(h.failingSince) < longestStall && time.Since(start) < longestStall
		h.mu.Unlock()
		if !recent || !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}

func (h *health) disconnected(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.readErr = err
	h.fail(err)
}

func (h *health) writeFailed(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fail(err)
}

func (h *health) fail(err error) {
	now := time.Now()
	if h.writeErr == nil {
		h.failingSince = now
		select {
		case h.failed <- struct{}{}:
		default:
		}
		if now.Sub(h.lastFailure) > outageGap {
			h.warned = true
			h.logger.Warn("the state store is failing; state is kept in memory until it works again", "error", err)
		}
	}
	h.writeErr, h.lastFailure = err, now
}

func (h *health) connected() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.readErr = nil
}

// recovered notes that every change has been written.
func (h *health) recovered() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.readErr != nil {
		return // A read has failed in the meantime.
	}
	if h.warned {
		h.logger.Info("the state store works again")
	}
	h.writeErr, h.warned = nil, false
}

func (h *health) closed() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.readErr, h.writeErr = errClosed, errClosed
}
