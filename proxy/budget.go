package proxy

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"toolsift/internal/config"
	"toolsift/rewrite"
)

// budget bounds the bytes that all requests together hold in memory.
type budget struct {
	limit int64
	used  atomic.Int64
}

// claim is one request's share of the budget.
type claim struct {
	budget *budget
	bytes  atomic.Int64
	// overdraws is set once the upstream has the request. A reply that has been
	// paid for is counted, and never refused.
	overdraws bool
}

// grow claims more bytes, if the budget has them.
func (c *claim) grow(bytes int) error {
	if c.budget.used.Add(int64(bytes)) > c.budget.limit && !c.overdraws {
		c.budget.used.Add(-int64(bytes))
		return &rewrite.Error{
			Status: http.StatusServiceUnavailable, Code: "overloaded",
			Message: fmt.Sprintf("the requests in flight exceed limits.in_flight_bytes (%s)", config.Size(c.budget.limit)),
		}
	}
	c.bytes.Add(int64(bytes))
	return nil
}

// shrink gives back all but the given bytes.
func (c *claim) shrink(bytes int) {
	if excess := c.bytes.Load() - int64(bytes); excess > 0 {
		c.bytes.Add(-excess)
		c.budget.used.Add(-excess)
	}
}

var errTooLarge = errors.New("too large")

// readAll appends all of r to buffer, which is empty, and claims the memory
// before it takes it. length is that of r, or -1.
func (c *claim) readAll(buffer []byte, r io.Reader, length, limit int) ([]byte, error) {
	if length > limit {
		return buffer, errTooLarge
	}
	for claimed := 0; ; {
		if len(buffer) == claimed {
			// The claim follows the bytes that have come, not those that were
			// promised. One more than is expected leaves room to read the end.
			more := min(max(claimed, 512), limit+1-claimed)
			if length >= claimed {
				more = min(max(claimed, 128<<10), length+1-claimed)
			}
			if err := c.grow(more); err != nil {
				return buffer, err
			}
			buffer, claimed = slices.Grow(buffer, more), claimed+more
		}
		n, err := r.Read(buffer[len(buffer):claimed])
		switch buffer = buffer[:len(buffer)+n]; {
		case len(buffer) > limit:
			return buffer, errTooLarge
		case errors.Is(err, io.EOF):
			return buffer, nil
		case err != nil:
			return buffer, err
		}
	}
}

// buffers hold request bodies until they are parsed.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func recycle(buffer *[]byte) {
	const largestKept = 16 << 20
	if cap(*buffer) <= largestKept {
		*buffer = (*buffer)[:0]
		buffers.Put(buffer)
	}
}
