package upstream

import (
	"context"
	"io"
	"net"
	"strings"
	"time"
	"unsafe"

	"toolsift/rewrite"
)

// newBody returns a reader of a text. A short one is joined, because net/http sends
// the headers in the same write only if it knows that the reader will not block.
func newBody(text rewrite.Pieces) io.ReadCloser {
	if text.Len() <= writeBytes {
		return io.NopCloser(strings.NewReader(text.String()))
	}
	pieces := make(net.Buffers, len(text))
	for i, piece := range text {
		pieces[i] = unsafe.Slice(unsafe.StringData(piece), len(piece)) // net.Buffers only reads them.
	}
	return &longBody{pieces}
}

// longBody is a text that is still in its pieces.
type longBody struct{ net.Buffers }

func (*longBody) Close() error { return nil }

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok {
		return bulkConn{tcp}, nil
	}
	return conn, err
}

// bulkConn lets the kernel gather a long body from its pieces. Without TLS, net/http hands
// it that body, of which a TCPConn would copy and write 32 KiB at a time.
type bulkConn struct{ *net.TCPConn }

func (c bulkConn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if body, ok := limited.R.(*longBody); ok { // Its limit is its length.
			return body.WriteTo(c.TCPConn)
		}
	}
	return c.TCPConn.ReadFrom(r)
}
