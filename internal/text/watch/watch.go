// Package watch tells when files have changed and come to rest, however they were
// saved: in place, by an editor's rename, or by the swap of a link, as in a ConfigMap.
package watch

import (
	"context"
	"log/slog"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// debounce is how long the files must look the same before they count as at
	// rest: an editor or a checkout changes them in several steps.
	debounce = 150 * time.Millisecond
	// PollInterval is how soon a change is found on a mount that sends no events.
	PollInterval = 30 * time.Second
)

// Snapshot is some files at one moment.
type Snapshot[S any] interface {
	Equal(S) bool
	// Places says where the next change will show.
	Places() Places
}

// Places are absolute paths to watch.
type Places struct {
	// Names may be written to, or replaced.
	Names []string
	// Folders change with any of their entries.
	Folders []string
}

// Rest says how files came to be as they are.
type Rest struct {
	// For is how long they have looked the same.
	For time.Duration
	// Moved is set if they were put in place by a rename or a link, and not written to there.
	Moved bool
}

// Run calls read whenever the files may have changed, and then atRest once two
// reads agree, until ctx is done. atRest may get the same snapshot many times. If
// it returns a positive duration, it is called again no later than that.
func Run[S Snapshot[S]](ctx context.Context, logger *slog.Logger, read func() S, atRest func(S, Rest) time.Duration) {
	w := newWatcher(logger)
	defer w.close()
	timer := time.NewTimer(0) // The files may have changed since the caller read them.
	defer timer.Stop()
	previous, changed := read(), time.Now()
	due, moved := true, false
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-w.events:
			if !w.concerns(event) {
				continue
			}
			moved = event.Has(fsnotify.Create) || moved && !event.Has(fsnotify.Write)
			if !due {
				due = true
				timer.Reset(debounce)
			}
		case <-w.errors: // Events were lost.
			due, moved = true, false
			timer.Reset(debounce)
		case <-timer.C:
			snapshot := read()
			// What was written to a new folder before it was watched needs another look.
			due = w.follow(snapshot.Places()) || !snapshot.Equal(previous)
			previous = snapshot
			next := debounce
			if due {
				changed = time.Now()
			} else {
				next = atRest(snapshot, Rest{For: time.Since(changed), Moved: moved})
				moved = false
			}
			if next <= 0 {
				next = PollInterval
			}
			timer.Reset(next)
		}
	}
}
