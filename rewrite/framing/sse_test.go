package framing

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"toolsift/rewrite"
)

func readEvents(source io.Reader) (events []rewrite.Event, err error) {
	reader := eventReader{bufio.NewReaderSize(source, 16), 1 << 10}
	for {
		e, err := reader.next()
		if err != nil {
			return events, err
		}
		events = append(events, e)
	}
}

// FuzzEventReader requires that events lose no byte, do not depend on how the
// stream was cut, and survive being written again.
func FuzzEventReader(f *testing.F) {
	for _, seed := range []string{"\ufeffevent: a\ndata: 1\ndata:2\n\n: note\n\n", "data: a\r\n\r\ndata: b", "\n\n\r\n", "data\rdata:  x\n\n", strings.Repeat("x", 2000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		events, err := readEvents(strings.NewReader(stream))
		if bytewise, other := readEvents(iotest.OneByteReader(strings.NewReader(stream))); !slices.Equal(events, bytewise) || !errors.Is(other, err) {
			t.Fatalf("%q, %v; but byte by byte %q, %v", events, err, bytewise, other)
		}
		var joined strings.Builder
		for _, e := range events {
			joined.WriteString(e.Raw)
			if again := parseEvent(SSE{}.Frame(e.Name, e.Data)); again.Name != e.Name || again.Data != e.Data {
				t.Fatalf("%q became %q", e, again)
			}
		}
		if errors.Is(err, io.EOF) && strings.TrimSpace(joined.String()) != strings.TrimSpace(stream) {
			t.Fatalf("the events hold %q", joined.String())
		}
	})
}
