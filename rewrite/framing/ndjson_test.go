package framing

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"toolsift/rewrite"
)

func readLines(stream io.Reader, limit int) (events []rewrite.Event, err error) {
	for next := (NDJSON{}).Events(stream, limit); ; {
		e, err := next()
		if err != nil {
			return events, err
		}
		events = append(events, e)
	}
}

// FuzzNDJSON requires a stream to be read as its lines, however it is cut.
func FuzzNDJSON(f *testing.F) {
	for _, seed := range []string{"", "\n", "{}\n{\"a\":\"\\n\"}\r\n\n {} ", "{\r}\n", strings.Repeat("x", 5000) + "\n{}\n", "{}\n" + strings.Repeat("x", 9000)} {
		f.Add(seed, uint16(3))
	}
	f.Fuzz(func(t *testing.T, stream string, cut uint16) {
		const limit = 8000
		var want []rewrite.Event
		wantErr := io.EOF
		for line := range strings.Lines(stream) {
			if len(line) > limit {
				wantErr = rewrite.ErrEventTooLong
				break
			}
			want = append(want, rewrite.Event{Data: strings.TrimSpace(line), Raw: strings.TrimSuffix(line, "\n") + "\n", Framing: NDJSON{}})
		}
		at := min(int(cut), len(stream))
		for _, source := range []io.Reader{
			iotest.DataErrReader(strings.NewReader(stream)), iotest.OneByteReader(strings.NewReader(stream)),
			io.MultiReader(strings.NewReader(stream[:at]), strings.NewReader(stream[at:])),
		} {
			if got, err := readLines(source, limit); !slices.Equal(got, want) || !errors.Is(err, wantErr) {
				t.Fatalf("got %q and %v, want %q and %v", got, err, want, wantErr)
			}
		}
		if frame := (NDJSON{}).Frame("", stream); strings.IndexAny(frame, "\r\n") != len(frame)-1 {
			t.Errorf("the frame %q is not one line", frame)
		}
	})
}

func TestALineThatBreaksOffIsNoEvent(t *testing.T) {
	events, err := readLines(io.MultiReader(strings.NewReader("{}\n{\"a"), iotest.ErrReader(io.ErrUnexpectedEOF)), 100)
	if len(events) != 1 || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %q and %v", events, err)
	}
}
