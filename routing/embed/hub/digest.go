package hub

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
)

// A digest is how the hub names content: by its SHA-256 for a large file, and
// by its git object id for a small one.
var digestPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// digestSuffix names the file that holds a snapshot file's digest on systems
// without symbolic links.
const digestSuffix = ".digest"

// verify checks a snapshot file against the digest that it was stored under.
// A plain file from another program has none, and only needs to exist.
func verify(path string) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	digest := storedDigest(path)
	if !digestPattern.MatchString(digest) {
		return nil
	}
	ok, err := matches(path, digest)
	if err == nil && !ok {
		return fmt.Errorf("%s is corrupt", path)
	}
	return err
}

func storedDigest(path string) string {
	if blob, err := os.Readlink(path); err == nil {
		return filepath.Base(blob)
	}
	digest, _ := os.ReadFile(path + digestSuffix)
	return string(digest)
}

func matches(path, digest string) (bool, error) {
	f, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer f.Close()
	h := sha256.New()
	if len(digest) == 2*sha1.Size {
		info, err := f.Stat()
		if err != nil {
			return false, err
		}
		h = sha1.New()
		fmt.Fprintf(h, "blob %d\x00", info.Size())
	}
	if _, err := io.Copy(h, f); err != nil {
		return false, err
	}
	return hex.EncodeToString(h.Sum(nil)) == digest, nil
}
