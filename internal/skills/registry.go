package skills

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"toolsift/internal/profile"
	"toolsift/internal/text/watch"
)

// patience is how long the folder must look the same if a file that restricts a
// tool has gone: a folder that is being replaced lacks files for a while.
const patience = 10 * time.Second

const noSkills = "the folder holds no skill; each is a file FOLDER/NAME/SKILL.md"

// Registry holds the profiles of the config's rules and of a folder of skills.
type Registry struct {
	dir      string
	logger   *slog.Logger
	profiles atomic.Pointer[profile.Set]
	coverage coverage

	mu     sync.Mutex
	rules  []profile.Rule
	skills []profile.Skill

	tried, loaded *snapshot // These are the latest snapshot and the latest good one.
	version       int       // It counts the good snapshots that have differed, for the log.
	restricting   []string  // These files of the latest good snapshot restrict a tool.
}

// Open loads the skills in dir, which may be empty for none. The error names
// every file that is at fault.
func Open(dir string, rules []profile.Rule, logger *slog.Logger) (*Registry, error) {
	r := &Registry{rules: rules, logger: logger}
	if dir == "" {
		r.profiles.Store(profile.NewSet(rules, nil))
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

// SetRules makes a new version of the profiles, with these rules in place of the old.
func (r *Registry) SetRules(rules []profile.Rule) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rules = rules
	r.profiles.Store(profile.NewSet(rules, r.skills))
}

func (r *Registry) load(snap *snapshot) error {
	r.tried = snap
	lib, errs := newLibrary(snap)
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	if len(lib.skills) == 0 && len(r.restricting) > 0 {
		return errors.New("the folder is empty, which would lift every restriction; to do that, restart toolsift")
	}
	if r.loaded == nil || !snap.Equal(r.loaded) {
		r.version++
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
	r.mu.Lock()
	defer r.mu.Unlock()
	r.skills = list
	r.profiles.Store(profile.NewSet(r.rules, list))
	r.logger.Info("skills loaded", "dir", r.dir, "version", r.version, "skills", len(list))
	return nil
}

// Watch reloads the folder whenever it changes, until ctx is done, and then calls
// reloaded. If that gets an error, which is logged, the last good version stays.
// Call Watch once; without a folder it returns at once.
func (r *Registry) Watch(ctx context.Context, reloaded func(error)) {
	if r.dir == "" {
		return
	}
	watch.Run(ctx, r.logger, func() *snapshot { return scan(r.dir) }, func(snap *snapshot, rest watch.Rest) time.Duration {
		if snap.Equal(r.tried) {
			return 0
		}
		if wait := patience - rest.For; wait > 0 && !snap.hasAll(r.restricting) {
			r.logger.Info("skills that restrict tools are missing; the last good version stays for now", "wait", patience)
			return wait
		}
		err := r.load(snap)
		if err != nil {
			r.logger.Error("skills not reloaded; the last good version stays", "version", r.version, "error", err)
		}
		reloaded(err)
		return 0
	})
}
