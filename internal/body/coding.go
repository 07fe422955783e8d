package body

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"
)

// ErrUnknownEncoding is the error for a coding that Decode cannot undo.
var ErrUnknownEncoding = errors.New("toolsift reads gzip, zstd, br and deflate")

// IsIdentity reports whether a Content-Encoding leaves the body as it is.
func IsIdentity(encoding string) bool {
	return encoding == "" || strings.EqualFold(encoding, "identity")
}

// Decode returns a reader of what r decodes to. Closing it does not close r.
func Decode(r io.Reader, encoding string) (io.ReadCloser, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return io.NopCloser(r), nil
	case "gzip", "x-gzip":
		return gzip.NewReader(r)
	case "deflate":
		return zlib.NewReader(r)
	case "br":
		return brotli.NewReader(r), nil
	case "zstd":
		// RFC 9659 caps the window, which the decoder allocates up front.
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, ErrUnknownEncoding
}
