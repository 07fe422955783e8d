package config

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"toolsift/internal/text/textfile"
	"toolsift/internal/text/watch"
)

// patience is how long a file must look the same if it may be half written, and would open no tool if it were.
const patience = 5 * time.Second

// Reloader follows the file of a Source.
type Reloader struct {
	source  Source
	inForce version
	tried   file
	failing bool // It is set if tried was refused.
}

// Reload is the outcome of a change of the file.
type Reload struct {
	// Settings are those that are now in force.
	Settings Config
	// Err, if set, says why they are still the last good ones.
	Err error
	// NeedRestart names the settings that have kept the value that they had at the start.
	NeedRestart []string
}

// Settings returns the settings to start with. It must not be called after Watch.
func (r *Reloader) Settings() Config { return r.inForce.settings }

// Watch calls reloaded whenever the file has changed, until ctx is done, and then logs
// the outcome. Call it once. It returns at once without a file, or if that is a pipe.
func (r *Reloader) Watch(ctx context.Context, logger *slog.Logger, reloaded func(Reload)) {
	path := r.source.file()
	if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() {
		return
	}
	logger = logger.With("file", path)
	watch.Run(ctx, logger, func() file { return readFile(path) }, func(f file, rest watch.Rest) time.Duration {
		if f.Equal(r.tried) && (!r.failing || !rest.Moved) {
			return 0
		}
		next, doubted, err := r.read(f, rest.Moved)
		if wait := patience - rest.For; doubted && wait > 0 {
			logger.Info("the config lacks settings that it had, and may be half written; the last good settings stay for now", "wait", patience.String())
			return wait
		}
		var changed, needRestart []string
		if err == nil {
			changed, needRestart, err = r.adopt(next)
		}
		r.tried, r.failing = f, err != nil
		reloaded(Reload{r.inForce.settings, err, needRestart})
		if err != nil {
			logger.Error("config not reloaded; the last good settings stay", "error", err)
			return 0
		}
		if len(needRestart) > 0 {
			logger.Warn("these settings need a restart, and keep their old values until then", "settings", needRestart)
		}
		logger.Info("config reloaded", "changed", changed)
		return 0
	})
}

// read returns what a file says, unless it cannot succeed the version in force. It
// reports whether the file may be half written.
func (r *Reloader) read(f file, moved bool) (next version, doubted bool, err error) {
	if f.err != nil {
		return version{}, false, f.err
	}
	// That a file is empty says more than which setting it lacks.
	if next, err = r.source.parse(f.text); err != nil && (next.doc == nil || !next.doc.Empty()) {
		return version{}, false, err
	}
	if doubted, err = r.inForce.checkWhole(next, moved); err != nil {
		return version{}, false, fmt.Errorf("%s: %w", f.path, err)
	}
	return next, doubted, nil
}

// adopt puts a version in force, but for the settings that need a restart.
func (r *Reloader) adopt(next version) (changed, needRestart []string, err error) {
	changed = []string{} // The log shows an empty list, and not null.
	for _, c := range r.inForce.settings.changes(&next.settings) {
		if c.needsRestart {
			c.undo()
			needRestart = append(needRestart, c.key)
		} else {
			changed = append(changed, c.key)
		}
	}
	if key, err := next.settings.check(); err != nil {
		return nil, nil, fmt.Errorf("%s: %w, until toolsift restarts", key, err)
	}
	r.inForce = next
	return changed, needRestart, nil
}

// file is the config file at one moment.
type file struct {
	path, text string
	err        error
}

func readFile(path string) file {
	text, err := textfile.Read(path)
	return file{path, text, err}
}

// Equal reports whether the file read the same.
func (f file) Equal(other file) bool {
	return f.text == other.text && fmt.Sprint(f.err) == fmt.Sprint(other.err)
}

// Places has the file, what it links to, and the links whose swap replaces it:
// a ConfigMap's ..data, and its folder if that is a link.
func (f file) Places() watch.Places {
	path, _ := filepath.Abs(f.path) // Without a working folder there is nothing to read either.
	folder := filepath.Dir(path)
	names := []string{path, filepath.Join(folder, "..data")}
	if info, err := os.Lstat(folder); err != nil || !info.IsDir() {
		names = append(names, folder)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		names = append(names, target)
	}
	return watch.Places{Names: names}
}
