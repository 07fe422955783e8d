package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
)

// minBarSize is the smallest file that takes long enough for a progress bar.
const minBarSize = 1 << 20

// download fetches a file into the cache. Other processes see it only once it
// is whole and checked.
func (r *Repo) download(ctx context.Context, file string) error {
	temp, err := newTempFile(filepath.Join(r.dir, "blobs"))
	if err != nil {
		return fmt.Errorf("the model cache is not writable, so set HF_HOME to a folder that is: %w", err)
	}
	defer temp.discard()

	commit, digest, err := r.receive(ctx, temp, file)
	if err != nil {
		return err
	}
	if ok, err := matches(temp.Name(), digest); !ok {
		return cmp.Or(err, errors.New("the content does not match the hub's digest"))
	}
	blob := filepath.Join(r.dir, "blobs", digest)
	if err := temp.publish(blob); err != nil {
		return err
	}
	if r.commit == "" {
		if err := WriteFile(r.refPath(), strings.NewReader(commit)); err != nil {
			return err
		}
		r.commit = commit
	}
	return link(blob, r.snapshotPath(file))
}

// receive copies a file from the hub to w, and returns what the hub says it is.
func (r *Repo) receive(ctx context.Context, w io.Writer, file string) (commit, digest string, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(r.stall, func() { cancel(fmt.Errorf("the hub sent nothing for %v", r.stall)) })
	defer silence.Stop()

	if commit, digest, err = r.identify(ctx, file); err != nil {
		return "", "", cmp.Or(context.Cause(ctx), err)
	}
	silence.Reset(r.stall)
	resp, err := r.request(ctx, http.MethodGet, commit, file)
	if err != nil {
		return "", "", cmp.Or(context.Cause(ctx), err)
	}
	defer resp.Body.Close()

	w = io.MultiWriter(w, watchdog{silence, r.stall})
	if r.Progress != nil && resp.ContentLength >= minBarSize {
		w = io.MultiWriter(w, newBar(r.Progress, file, resp.ContentLength))
		defer fmt.Fprintln(r.Progress)
	}
	if _, err := io.Copy(w, resp.Body); err != nil {
		return "", "", cmp.Or(context.Cause(ctx), err)
	}
	return commit, digest, nil
}

// watchdog puts off a timer for as long as bytes are written to it.
type watchdog struct {
	timer *time.Timer
	delay time.Duration
}

func (w watchdog) Write(p []byte) (int, error) {
	w.timer.Reset(w.delay)
	return len(p), nil
}

func newBar(w io.Writer, file string, size int64) io.Writer {
	return progressbar.NewOptions64(size,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetDescription(file),
		progressbar.OptionShowBytes(true),
		progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond))
}

// link makes a blob appear at path. Where links cannot be made, as for most
// Windows accounts, it moves the blob there and notes its digest.
func link(blob, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	target, err := filepath.Rel(filepath.Dir(path), blob)
	if err != nil {
		return err
	}
	temp := tempName(filepath.Dir(path))
	if os.Symlink(target, temp) == nil {
		return os.Rename(temp, path)
	}
	if err := WriteFile(path+digestSuffix, strings.NewReader(filepath.Base(blob))); err != nil {
		return err
	}
	return os.Rename(blob, path)
}
