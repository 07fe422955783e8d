package hub

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	draftPrefix = ".toolsift-draft-"

	// A draft that has not grown for this long was left by a killed process.
	abandonedAfter = time.Hour
)

// WriteFile replaces the file at path in one step, and makes its folder.
func WriteFile(path string, content io.Reader) error {
	d, err := newDraft(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer d.discard()
	if _, err := io.Copy(d, content); err != nil {
		return err
	}
	return d.publish(path)
}

// draft is a file that is being written under a temporary name.
type draft struct{ *os.File }

func newDraft(dir string) (draft, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return draft{}, err
	}
	removeAbandoned(dir)
	// Unlike os.CreateTemp, this lets an image's runtime user read the file.
	f, err := os.OpenFile(draftName(dir), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	return draft{f}, err
}

func draftName(dir string) string { return filepath.Join(dir, draftPrefix+rand.Text()) }

func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), draftPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func (d draft) publish(path string) error {
	if err := errors.Join(d.Sync(), d.Close()); err != nil {
		return err
	}
	return os.Rename(d.Name(), path)
}

// discard does nothing to a draft that was published.
func (d draft) discard() {
	d.Close()
	os.Remove(d.Name())
}
