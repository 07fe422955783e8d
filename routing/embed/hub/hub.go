// Package hub owns the copies of models that come from the Hugging Face hub.
// It keeps them in the cache layout of the hub's own client, so either program
// uses what the other has downloaded:
//
//	models--OWNER--NAME/refs/main              the commit
//	models--OWNER--NAME/blobs/DIGEST           a file's content
//	models--OWNER--NAME/snapshots/COMMIT/FILE  a link to its blob
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

var (
	namePattern   = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)
	commitPattern = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// ErrOffline means that a file is needed and downloads are turned off.
var ErrOffline = errors.New("downloads are turned off (see HF_HUB_OFFLINE)")

// IsName reports whether name has the form of a model on the hub: owner/model.
func IsName(name string) bool { return namePattern.MatchString(name) }

// Repo is one model in the cache. It is not safe for concurrent use, but any
// number of Repos and processes may share a cache.
type Repo struct {
	Progress io.Writer // It gets a progress bar for each download, unless it is nil.
	Offline  bool

	name     string
	dir      string
	commit   string // It is empty until the first download.
	endpoint string
	token    string
	stall    time.Duration // It is how long the hub may stay silent.
	log      *slog.Logger
}

// Open finds a model's place in the cache, as the HF_* variables direct.
// name must pass IsName.
func Open(name string, log *slog.Logger) (*Repo, error) {
	cache, err := cacheDir()
	if err != nil {
		return nil, err
	}
	r := &Repo{
		Offline:  isTrue(env("HF_HUB_OFFLINE")),
		name:     name,
		dir:      filepath.Join(cache, "models--"+strings.Replace(name, "/", "--", 1)),
		endpoint: strings.TrimRight(cmp.Or(env("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		token:    findToken(),
		stall:    time.Minute,
		log:      log,
	}
	if ref, err := os.ReadFile(r.refPath()); err == nil {
		r.commit = commitPattern.FindString(strings.TrimSpace(string(ref)))
	}
	return r, nil
}

func (r *Repo) refPath() string { return filepath.Join(r.dir, "refs", "main") }

func (r *Repo) snapshotPath(file string) string {
	return filepath.Join(r.dir, "snapshots", r.commit, filepath.FromSlash(file))
}

// Fetch returns the path of one of the model's files. It asks the hub only if
// the cache lacks the file or holds a corrupt copy. All files come from one
// commit and lie in one folder.
func (r *Repo) Fetch(ctx context.Context, file string) (string, error) {
	err := fs.ErrNotExist
	if r.commit != "" {
		err = verify(r.snapshotPath(file))
	}
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case err == nil:
		return r.snapshotPath(file), nil
	case r.Offline && missing:
		return "", fmt.Errorf("%s is not in %s, and %w", file, r.dir, ErrOffline)
	case r.Offline:
		return "", fmt.Errorf("%w, and %w", err, ErrOffline)
	case !missing:
		r.log.Warn("downloading a cached model file again", "error", err)
	}
	if err := r.download(ctx, file); err != nil {
		return "", fmt.Errorf("download %s: %w", file, err)
	}
	return r.snapshotPath(file), nil
}
