package state

import (
	"errors"
	"log/slog"
	"sync"
	"time"
)

const (
	// Attempts to reach a failing backend are at most this far apart.
	longestRetryDelay = 10 * time.Second
	// A failure that follows another within this time belongs to the same outage.
	outageGap = time.Minute
)

var errClosed = errors.New("the store is closed")

// health knows whether a backend can be read and written, and when to try it
// again. It logs one warning for each outage.
type health struct {
	logger *slog.Logger

	mu          sync.Mutex
	readErr     error
	writeErr    error // It is set whenever readErr is.
	outageBegan time.Time
	lastFailure time.Time
	warned      bool // The latest log line said that the backend fails.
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

// mayTry reports whether the backend works, or is due for another attempt. The
// delay between attempts grows with the length of the outage.
func (h *health) mayTry() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	delay := min(h.lastFailure.Sub(h.outageBegan)/2, longestRetryDelay)
	return h.writeErr == nil || time.Since(h.lastFailure) >= delay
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
	if h.writeErr == nil && now.Sub(h.lastFailure) > outageGap {
		h.outageBegan, h.warned = now, true
		h.logger.Warn("the state store is failing; state is kept in memory until it works again", "error", err)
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
