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

	tried, loaded *snapshot // These are the latest snapshot and the latest good one.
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
	r.loaded = snap
	r.profiles.Store(profile.NewSet(version, r.rules, list))
	r.logger.Info("skills loaded", "dir", r.dir, "version", version, "skills", len(list))
	return nil
}

func (s *snapshot) equal(other *snapshot) bool {
	return slices.Equal(s.sources, other.sources) &&
		slices.EqualFunc(s.errs, other.errs, func(a, b error) bool { return a.Error() == b.Error() })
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
	previous, due := r.tried, true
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
				timer.Reset(debounce)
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
