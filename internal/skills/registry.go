package skills

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"toolsift/internal/profile"
)

const (
	// debounce is how long the folder must look the same before it is loaded:
	// an editor or a checkout changes it in several steps.
	debounce = 150 * time.Millisecond
	// patience is how long it must look the same if a file that restricts a tool has
	// gone: a folder that is being replaced lacks files for a while.
	patience = 10 * time.Second
	// pollInterval is for changes on mounts that send no events.
	pollInterval = 30 * time.Second
)

const noSkills = "the folder holds no skill; each is a file FOLDER/NAME/SKILL.md"

// Registry holds the profiles of the config's rules and of a folder of skills.
type Registry struct {
	dir      string
	rules    []profile.Rule
	logger   *slog.Logger
	profiles atomic.Pointer[profile.Set]
	coverage coverage

	tried, loaded *snapshot // These are the latest snapshot and the latest good one.
	restricting   []string  // These files of the latest good snapshot restrict a tool.
}

// Open loads the skills in dir, which may be empty for none. The error names
// every file that is at fault.
func Open(dir string, rules []profile.Rule, logger *slog.Logger) (*Registry, error) {
	r := &Registry{rules: rules, logger: logger}
	if dir == "" {
		r.profiles.Store(profile.NewSet(1, rules, nil))
		return r, nil
	}
	r.dir = filepath.Clean(dir)
	if err := r.load(scan(r.dir)); err != nil {
		return nil, fmt.Errorf("skills: %w", err)
	}
	return r, nil
}

// Profiles returns the current version. Use one version for the whole of a request.
func (r *Registry) Profiles() *profile.Set { return r.profiles.Load() }

func (r *Registry) load(snap *snapshot) error {
	r.tried = snap
	lib, errs := newLibrary(snap)
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	if len(lib.skills) == 0 && len(r.restricting) > 0 {
		return errors.New("the folder is empty, which would lift every restriction; to do that, restart toolsift")
	}
	version := r.Profiles().Version()
	if r.loaded == nil || !snap.equal(r.loaded) {
		version++
	}
	list, stale := lib.profiles()
	for _, err := range stale {
		r.logger.Warn("a composite skill is left out", "error", err)
	}
	if len(lib.skills) == 0 {
		r.logger.Warn(noSkills, "dir", r.dir)
	}
	if len(lib.ignored) > 0 {
		r.logger.Warn("parts of the skills have no effect; toolsift lint lists them", "parts", len(lib.ignored), "first", lib.ignored[0])
	}
	r.loaded, r.restricting = snap, lib.restrictingFiles()
	r.profiles.Store(profile.NewSet(version, r.rules, list))
	r.logger.Info("skills loaded", "dir", r.dir, "version", version, "skills", len(list))
	return nil
}

func (s *snapshot) equal(other *snapshot) bool {
	return slices.Equal(s.sources, other.sources) &&
		slices.EqualFunc(s.errs, other.errs, func(a, b error) bool { return a.Error() == b.Error() })
}

func (s *snapshot) hasAll(files []string) bool {
	has := map[string]bool{}
	for _, src := range s.sources {
		has[src.file], has[src.schemaFile] = true, true
	}
	return !slices.ContainsFunc(files, func(file string) bool { return !has[file] })
}

// Watch reloads the folder whenever it changes, until ctx is done. A version
// with errors is logged and the last good one stays. Call it once; without a
// folder it returns at once.
func (r *Registry) Watch(ctx context.Context) {
	if r.dir == "" {
		return
	}
	w := newWatcher(r.dir, r.logger)
	defer w.close()
	timer := time.NewTimer(0) // The folder may have changed since Open.
	defer timer.Stop()
	previous, due, changed := r.tried, true, time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-w.events:
			if !due && w.concerns(event) {
				due = true
				timer.Reset(debounce)
			}
		case <-w.errors: // Events were lost.
			due = true
			timer.Reset(debounce)
		case <-timer.C:
			snap := scan(r.dir)
			// What was written to a new folder before it was watched needs another look.
			due = w.follow(snap.folders) || !snap.equal(previous)
			previous = snap
			if due {
				changed = time.Now()
				timer.Reset(debounce)
				continue
			}
			if wait := patience - time.Since(changed); wait > 0 && !snap.hasAll(r.restricting) {
				r.logger.Info("skills that restrict tools are missing; the last good version stays for now", "wait", patience)
				timer.Reset(wait)
				continue
			}
			r.reload(snap)
			timer.Reset(pollInterval)
		}
	}
}

func (r *Registry) reload(snap *snapshot) {
	if snap.equal(r.tried) {
		return
	}
	if err := r.load(snap); err != nil {
		r.logger.Error("skills not reloaded; the last good version stays", "version", r.Profiles().Version(), "error", err)
	}
}
