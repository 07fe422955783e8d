// Package textfile reads the text files that users write, however their editor saved them.
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the most text that Read returns.
const MaxBytes = 64 << 20

// Read returns the text of a file in UTF-8, or in UTF-16 with a byte-order
// mark. The mark is dropped and line ends are kept. Errors name the file.
func Read(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()

	tooLarge := fmt.Errorf("%s: larger than the limit of %d MiB", path, MaxBytes>>20)
	if info, err := f.Stat(); err == nil && info.Size() > MaxBytes {
		return "", tooLarge
	}
	text, err := io.ReadAll(io.LimitReader(NewReader(f), MaxBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(text) > MaxBytes: // a pipe has no size
		return "", tooLarge
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return "", fmt.Errorf("%s: not UTF-8 text; save it as UTF-8", path)
	}
	return string(text), nil
}

// NewReader decodes as Read does, for text that is too long to hold at once.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
