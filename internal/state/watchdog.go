package state

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// watchdog runs the calls of one SQLite file, and notices a disk that hangs or a file that is damaged.
type watchdog struct {
	timeout time.Duration
	calls   chan func() // The worker takes these until stopped is closed.
	stopped chan struct{}

	overdue atomic.Int32          // This counts the calls that outlasted their time limit and still run.
	damage  atomic.Pointer[error] // Once it is set, the file is never touched again.
}

func startWatchdog(timeout time.Duration) *watchdog {
	w := &watchdog{timeout: timeout, calls: make(chan func()), stopped: make(chan struct{})}
	go w.work()
	return w
}

func (w *watchdog) stop() { close(w.stopped) }

// work runs calls on a stack that has already grown to SQLite's needs. Growing
// a new goroutine's is a large part of the time of a read.
func (w *watchdog) work() {
	for {
		select {
		case call := <-w.calls:
			call()
		case <-w.stopped:
			return
		}
	}
}

// guard gives a call a time limit, which SQLite has none of for a disk that
// hangs. It keeps all calls away from a file that has proved damaged.
func (w *watchdog) guard(call func() error) error {
	if damage := w.damage.Load(); damage != nil {
		return *damage
	}
	done := make(chan error, 1)
	run := func() { done <- call() }
	select {
	case w.calls <- run:
	default:
		go run()
	}
	timer := time.NewTimer(w.timeout)
	defer timer.Stop()
	select {
	case err := <-done:
		if code := resultCode(err); code == sqlitelib.SQLITE_CORRUPT || code == sqlitelib.SQLITE_NOTADB {
			damage := fmt.Errorf("the file is damaged (%w) and is left as it is; remove it and restart to begin with an empty one", err)
			w.damage.Store(&damage)
			return damage
		}
		return err
	case <-timer.C:
		w.overdue.Add(1)
		go func() {
			<-done
			w.overdue.Add(-1)
		}()
		return w.slowDisk()
	}
}

func (w *watchdog) slowDisk() error {
	return fmt.Errorf("the disk did not answer within %v: %w", w.timeout, context.DeadlineExceeded)
}

// resultCode returns the primary code of an error of SQLite, or else 0.
func resultCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}
