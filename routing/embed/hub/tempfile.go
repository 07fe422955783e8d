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
	tempPrefix = ".toolsift-draft-"

	// A temporary file that has not grown for this long was left by a killed process.
	abandonedAfter = time.Hour
)

// WriteFile replaces the file at path in one step, and makes its folder.
func WriteFile(path string, content io.Reader) error {
	t, err := newTempFile(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer t.discard()
	if _, err := io.Copy(t, content); err != nil {
		return err
	}
	return t.publish(path)
}

// tempFile is a file that is being written under a temporary name.
type tempFile struct{ *os.File }

func newTempFile(dir string) (tempFile, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return tempFile{}, err
	}
	removeAbandoned(dir)
	// Unlike os.CreateTemp, this lets an image's runtime user read the file.
	f, err := os.OpenFile(tempName(dir), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	return tempFile{f}, err
}

func tempName(dir string) string { return filepath.Join(dir, tempPrefix+rand.Text()) }

func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), tempPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func (t tempFile) publish(path string) error {
	if err := errors.Join(t.Sync(), t.Close()); err != nil {
		return err
	}
	return os.Rename(t.Name(), path)
}

// discard does nothing to a file that was published.
func (t tempFile) discard() {
	t.Close()
	os.Remove(t.Name())
}
