package upstream

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"toolsift/rewrite"
)

// newReader returns a reader of a text. A short one is joined, because net/http sends
// the headers in the same write only if it knows that the reader will not block.
func newReader(text rewrite.Pieces) io.Reader {
	if text.Len() <= writeBytes {
		return strings.NewReader(text.String())
	}
	return &piecesReader{rest: text}
}

// piecesReader fills each buffer from as many pieces as it takes. With
// io.MultiReader, every comma between two would be a write of its own.
type piecesReader struct {
	piece string
	rest  []string
}

func (r *piecesReader) Read(p []byte) (n int, err error) {
	for {
		copied := copy(p[n:], r.piece)
		r.piece, n = r.piece[copied:], n+copied
		switch {
		case r.piece != "":
			return n, nil
		case len(r.rest) == 0:
			return n, io.EOF
		}
		r.piece, r.rest = r.rest[0], r.rest[1:]
	}
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok {
		return bulkConn{tcp}, nil
	}
	return conn, err
}

// bulkConn sends a long body in large writes. Without TLS, net/http hands it what does not
// fit the first write, and a TCPConn would make a system call for every 32 KiB of that.
type bulkConn struct{ *net.TCPConn }

var bulkBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func (c bulkConn) ReadFrom(r io.Reader) (int64, error) {
	buffer := bulkBuffers.Get().(*[256 << 10]byte)
	defer bulkBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.TCPConn}, r, buffer[:])
}
