package body

import (
	"errors"
	"io"
)

// ErrTooLarge is the error for a body that is longer than its limit.
var ErrTooLarge = errors.New("too large")

// ReadAll appends all of r to buffer, which must be empty, and claims the memory
// before it takes it. length is the length of r, or -1 if that is unknown.
func (c *Claim) ReadAll(buffer []byte, r io.Reader, length, limit int) ([]byte, error) {
	if length > limit {
		return buffer, ErrTooLarge
	}
	claimed := 0
	for {
		if len(buffer) == claimed {
			more := nextClaim(claimed, length, limit)
			if err := c.Grow(more); err != nil {
				return buffer, err
			}
			buffer = Reserve(buffer, more, length)
			claimed += more
		}
		n, err := r.Read(buffer[len(buffer):claimed])
		buffer = buffer[:len(buffer)+n]
		switch {
		case len(buffer) > limit:
			return buffer, ErrTooLarge
		case errors.Is(err, io.EOF):
			return buffer, nil
		case err != nil:
			return buffer, err
		}
	}
}

// nextClaim returns how many more bytes to claim. A claim follows the bytes that
// have come, not those that were promised. It goes one byte past the expected
// end, which leaves room for the read that finds the end.
func nextClaim(claimed, length, limit int) int {
	if length >= claimed {
		return min(max(claimed, 128<<10), length+1-claimed)
	}
	return min(max(claimed, 512), limit+1-claimed)
}

// Reserve returns buffer with room for more bytes. length is what it is to hold in the
// end, or -1 if that is unknown. It grows by fractions of that, so that the buffers which
// it outgrows take a third of the last, and a length that is only promised takes little.
func Reserve(buffer []byte, more, length int) []byte {
	needed := len(buffer) + more
	if needed <= cap(buffer) {
		return buffer
	}
	size := length + 1
	for size/4 >= needed {
		size /= 4
	}
	if size < needed {
		size = max(needed, 2*len(buffer))
	}
	return append(make([]byte, 0, size), buffer...)
}

// ReadDecoded is like ReadAll for a body with a Content-Encoding. limit applies
// to the decoded bytes.
func (c *Claim) ReadDecoded(r io.Reader, encoding string, length, limit int) ([]byte, error) {
	decoded, err := Decode(r, encoding)
	if err != nil {
		return nil, err
	}
	defer decoded.Close()
	if !IsIdentity(encoding) {
		length = -1
	}
	return c.ReadAll(nil, decoded, length, limit)
}
