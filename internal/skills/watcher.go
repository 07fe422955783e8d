package skills

import (
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"path/filepath"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// watcher reports changes to a registry's folders. Where the system cannot
// watch them it stays silent, and polling finds the changes.
type watcher struct {
	events <-chan fsnotify.Event
	errors <-chan error

	notify  *fsnotify.Watcher // It is nil if the system cannot watch folders.
	root    string
	folders map[string]bool
	warn    func(error)
}

func newWatcher(dir string, logger *slog.Logger) *watcher {
	var once sync.Once
	w := &watcher{warn: func(err error) {
		once.Do(func() { logger.Warn("skills cannot be watched; polling instead", "every", pollInterval, "error", err) })
	}}
	notify, err := fsnotify.NewWatcher()
	if err == nil {
		w.notify, w.events, w.errors = notify, notify.Events, notify.Errors
		w.root, err = filepath.Abs(dir)
	}
	if err != nil {
		w.warn(err)
	}
	return w
}

// follow watches these folders and no others, and reports whether they are
// other than before. It also watches the root, where a ConfigMap's ..data link
// is swapped, and its parent, where the root itself may be.
func (w *watcher) follow(folders map[string]bool) bool {
	if w.notify == nil {
		return false
	}
	wanted := maps.Clone(folders)
	wanted[w.root], wanted[filepath.Dir(w.root)] = true, false
	for _, folder := range w.notify.WatchList() {
		if _, ok := wanted[folder]; !ok {
			_ = w.notify.Remove(folder) // The folder may be gone already.
		}
	}
	for folder, needed := range wanted {
		if err := w.notify.Add(folder); err != nil && needed && !errors.Is(err, fs.ErrNotExist) {
			w.warn(err)
		}
	}
	changed := !maps.Equal(wanted, w.folders)
	w.folders = wanted
	return changed
}

// concerns reports false for an event about a neighbour of the root.
func (w *watcher) concerns(event fsnotify.Event) bool {
	return event.Name == w.root || filepath.Dir(event.Name) != filepath.Dir(w.root) || w.folders[event.Name]
}

func (w *watcher) close() {
	if w.notify != nil {
		_ = w.notify.Close() // Nothing was written, so nothing can be lost.
	}
}
