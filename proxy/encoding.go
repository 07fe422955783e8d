package proxy

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"
)

var errUnknownEncoding = errors.New("toolsift reads gzip, zstd, br and deflate")

func isEncoded(encoding string) bool {
	return encoding != "" && !strings.EqualFold(encoding, "identity")
}

// decode undoes a Content-Encoding.
func decode(r io.Reader, encoding string) (io.ReadCloser, error) {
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
	return nil, errUnknownEncoding
}

// readDecoded returns what r decodes to, up to limit bytes.
func (c *claim) readDecoded(r io.Reader, encoding string, length, limit int) ([]byte, error) {
	decoded, err := decode(r, encoding)
	if err != nil {
		return nil, err
	}
	defer decoded.Close()
	if isEncoded(encoding) {
		length = -1
	}
	return c.readAll(nil, decoded, length, limit)
}
