package framing

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"toolsift/rewrite"
)

func readArray(source io.Reader) (events []rewrite.Event, err error) {
	for next := (JSONArray{}).Events(source, 1<<10); ; {
		e, err := next()
		if err != nil {
			return events, err
		}
		events = append(events, e)
	}
}

// FuzzJSONArray holds the reader to encoding/json however the stream is cut. The writer must
// keep the bytes of a whole stream, and make an array of whichever elements the bits of skipped leave.
func FuzzJSONArray(f *testing.F) {
	for _, seed := range []string{
		"[{\"a\":\"}\\\"\\\\\"}\n,\r\n{\"b\":[{}]}, {}\n]", " [ ] ", `[{},]`, `[{}{}]`, `[{"a":`, `]`, `{}`, `[1]`, `[{}]]`, `[{"a":"` + strings.Repeat("x", 2000) + `"}]`,
	} {
		for skipped := range uint8(16) {
			f.Add(seed, skipped)
		}
	}
	f.Fuzz(func(t *testing.T, stream string, skipped uint8) {
		events, err := readArray(strings.NewReader(stream))
		if bytewise, other := readArray(iotest.OneByteReader(strings.NewReader(stream))); !slices.Equal(events, bytewise) || other.Error() != err.Error() {
			t.Fatalf("%q, %v; but byte by byte %q, %v", events, err, bytewise, other)
		}
		var elements []json.RawMessage
		isScalar := func(element json.RawMessage) bool { return element[0] != '{' }
		if json.Unmarshal([]byte(stream), &elements) != nil || elements == nil || slices.ContainsFunc(elements, isScalar) || errors.Is(err, rewrite.ErrEventTooLong) {
			return
		}
		if len(events) != len(elements)+1 || events[len(elements)].Data != ArrayEnd {
			t.Fatalf("got %q, %v", events, err)
		}
		var w ArrayWriter
		var written strings.Builder
		kept := []json.RawMessage{}
		for i, element := range elements {
			if events[i].Data != string(element) {
				t.Fatalf("%s became %s", element, events[i].Data)
			}
			if skipped>>(i%8)&1 == 0 {
				written.WriteString(w.Element(events[i].Raw))
				kept = append(kept, element)
			} else if skipped >= 8 {
				written.WriteString(w.KeepAlive())
			}
		}
		written.WriteString(w.Close(events[len(elements)].Raw))
		var again []json.RawMessage
		if err := json.Unmarshal([]byte(written.String()), &again); err != nil || !slices.EqualFunc(again, kept, slices.Equal) {
			t.Fatalf("wrote %q: %v", written.String(), err)
		}
		if skipped == 0 && len(elements) > 0 && written.String() != strings.TrimRight(stream, space) {
			t.Fatalf("wrote %q", written.String())
		}
	})
}
