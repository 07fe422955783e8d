package upstream

import (
	"io"
	"strings"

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
