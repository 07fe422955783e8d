package upstream

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// watchdog cancels a call when the upstream has been silent for too long.
type watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout atomic.Int64 // It holds a time.Duration.
}

func (u *Upstream) newWatchdog(ctx context.Context) *watchdog {
	w := &watchdog{}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timeout.Store(int64(u.silence))
	w.timer = time.AfterFunc(u.silence, func() { w.cancel(u.errSilent) })
	return w
}

func (w *watchdog) restart() { w.timer.Reset(time.Duration(w.timeout.Load())) }

func (w *watchdog) pause() { w.timer.Stop() }

func (w *watchdog) stop() {
	w.pause()
	w.cancel(nil)
}

// cause returns the reason why the call was cancelled, or err if it was not.
func (w *watchdog) cause(err error) error {
	if cause := context.Cause(w.ctx); cause != nil {
		return cause
	}
	return err
}

// upload is a request's body. Each part of it that is sent restarts the watchdog.
type upload struct {
	io.ReadCloser
	watchdog *watchdog
}

func (u *upload) Read(p []byte) (int, error) {
	defer u.watchdog.restart()
	return u.ReadCloser.Read(p)
}

// download is a reply's body. The watchdog runs only during a read, so a slow
// client is not taken for a silent upstream.
type download struct {
	source   io.ReadCloser
	watchdog *watchdog
}

func (d *download) Read(p []byte) (int, error) {
	d.watchdog.restart()
	n, err := d.source.Read(p)
	d.watchdog.pause()
	if err != nil && err != io.EOF { //nolint:errorlint // A reader never wraps EOF.
		err = d.watchdog.cause(err)
	}
	return n, err
}

func (d *download) Close() error {
	defer d.watchdog.stop()
	return d.source.Close()
}

// Drain reads the end of a stream whose last event has come, if that end follows
// promptly, so that the connection can be used again.
func Drain(response *http.Response) {
	if body, ok := response.Body.(*download); ok {
		body.watchdog.timeout.Store(int64(20 * time.Millisecond))
		_, _ = io.CopyN(io.Discard, body, 1024)
	}
}
