package upstream

import (
	"errors"
	"io"
	"sync"

	"toolsift/internal/body"
)

// replayBytes is the most that the copies of one upstream's relayed bodies hold together.
const replayBytes = 16 << 20

var errNoCopy = errors.New("the connection ended, and the request's body is too large to send again")

// replay keeps a copy of a body that is still arriving, so that it can be read
// again from its start. A reader that net/http has given up on may still be
// running, so whatever any reader takes from the source goes into the copy.
type replay struct {
	// reading lets one reader at a time wait for the source.
	reading sync.Mutex
	source  io.Reader
	length  int // It is -1 if that is unknown.
	taken   int

	mu        sync.Mutex
	memory    *body.Claim
	kept      []byte
	forgotten bool
}

// open returns a reader of the whole body.
func (r *replay) open() (io.ReadCloser, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.forgotten {
		return nil, errNoCopy
	}
	return io.NopCloser(&replayReader{replay: r}), nil
}

// forget drops the copy. A reader that has caught up with the source goes on.
func (r *replay) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop()
}

func (r *replay) drop() {
	r.kept, r.forgotten = nil, true
	r.memory.ShrinkTo(0)
}

func (r *replay) keep(p []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.forgotten || r.memory.Grow(len(p)) != nil {
		r.drop()
		return
	}
	r.kept = append(body.Reserve(r.kept, len(p), r.length), p...)
}

func (r *replay) readKept(p []byte, offset int) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.forgotten {
		return 0, errNoCopy
	}
	return copy(p, r.kept[offset:]), nil
}

type replayReader struct {
	replay *replay
	offset int
}

func (reader *replayReader) Read(p []byte) (n int, err error) {
	r := reader.replay
	r.reading.Lock()
	defer r.reading.Unlock()
	if reader.offset < r.taken {
		n, err = r.readKept(p, reader.offset)
	} else {
		n, err = r.source.Read(p)
		r.taken += n
		r.keep(p[:n])
	}
	reader.offset += n
	return n, err
}
