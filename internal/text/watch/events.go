package watch

import (
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// watcher reports changes at some places. Where the system cannot watch them it
// stays silent, and polling finds the changes.
type watcher struct {
	events <-chan fsnotify.Event
	errors <-chan error

	notify *fsnotify.Watcher // It is nil if the system cannot watch folders.
	places Places
	warn   func(error)
}

func newWatcher(logger *slog.Logger) *watcher {
	var once sync.Once
	w := &watcher{warn: func(err error) {
		once.Do(func() { logger.Warn("files cannot be watched; polling instead", "every", PollInterval, "error", err) })
	}}
	if notify, err := fsnotify.NewWatcher(); err != nil {
		w.warn(err)
	} else {
		w.notify, w.events, w.errors = notify, notify.Events, notify.Errors
	}
	return w
}

// follow watches these places and no others, and reports whether they are other
// than before. A name is watched through its folder, which outlives a rename.
func (w *watcher) follow(places Places) bool {
	if w.notify == nil {
		return false
	}
	wanted := map[string]bool{}
	for _, name := range places.Names {
		wanted[filepath.Dir(name)] = true
	}
	for _, folder := range places.Folders {
		wanted[folder] = true
	}
	for _, folder := range w.notify.WatchList() {
		if !wanted[folder] {
			_ = w.notify.Remove(folder) // The folder may be gone already.
		}
	}
	for folder := range wanted {
		if err := w.notify.Add(folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			w.warn(err)
		}
	}
	changed := !slices.Equal(places.Names, w.places.Names) || !slices.Equal(places.Folders, w.places.Folders)
	w.places = places
	return changed
}

// concerns reports false for an event about a mere neighbour of a name.
func (w *watcher) concerns(event fsnotify.Event) bool {
	path := filepath.Clean(event.Name)
	return slices.Contains(w.places.Names, path) ||
		slices.Contains(w.places.Folders, path) || slices.Contains(w.places.Folders, filepath.Dir(path))
}

func (w *watcher) close() {
	if w.notify != nil {
		_ = w.notify.Close() // Nothing was written, so nothing can be lost.
	}
}
