package config

import (
	"bytes"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// Size is a number of bytes, written as 1048576, 1MiB or 1 MB.
type Size int64

// UnmarshalText reads a size. It refuses a comma, which is a decimal point to
// some writers and not to others.
func (s *Size) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64 || bytes.ContainsRune(text, ',') {
		return fmt.Errorf("%q is not a size such as 1048576, 64MiB or 1.5 GB", text)
	}
	*s = Size(n)
	return nil
}

func (s Size) String() string { return humanize.IBytes(uint64(s)) }
