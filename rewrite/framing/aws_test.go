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

// recordedFrame opened a stream of ConverseStream.
const recordedFrame = "\x00\x00\x00\xaa\x00\x00\x00R\xda\xd0h\x86\x0b:event-type\x07\x00\x0cmessageStart\r:content-type\x07\x00\x10application/json" +
	"\r:message-type\x07\x00\x05event" + `{"p":"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRS","role":"assistant"}` + "r\x03>{"

func readAWS(f AWS, stream io.Reader, limit int) (events []rewrite.Event, err error) {
	for next := f.Events(stream, limit); ; {
		e, err := next()
		if err != nil {
			return events, err
		}
		events = append(events, e)
	}
}

func TestAWSFramesAreWrittenAsBedrockWritesThem(t *testing.T) {
	events, err := readAWS(AWS{}, strings.NewReader(recordedFrame), len(recordedFrame))
	if len(events) != 1 || !errors.Is(err, io.EOF) || events[0].Name != "messageStart" || (AWS{}).Frame(events[0].Name, events[0].Data) != recordedFrame {
		t.Errorf("read %q, %v", events, err)
	}
}

func TestBadAWSFramesAreErrors(t *testing.T) {
	for stream, want := range map[string]string{
		recordedFrame[:5]:                           "ended before",
		recordedFrame[:len(recordedFrame)-1]:        "ended before",
		strings.Replace(recordedFrame, "a", "b", 1): "damaged",
		"<html>Bad gateway</html>":                  "damaged",
		strings.Repeat("\x00", 16):                  "damaged",
		AWS{}.Frame("chunk", `{"bytes":"!"}`):       "damaged",
		"\xff\xff\xff\xff\x00\x00\x00\x00":          rewrite.ErrEventTooLong.Error(),
	} {
		if events, err := readAWS(AWS{Chunks: true}, strings.NewReader(stream), 1<<20); len(events) > 0 || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: read %q, %v", stream, events, err)
		}
	}
}

// FuzzAWS reads any bytes between two good frames, of which the first has data as its own.
func FuzzAWS(f *testing.F) {
	exception := AWS{}.Frame("error", `{"error":{"message":"Wait.","type":"throttlingException"}}`)
	for _, middle := range []string{"", recordedFrame, recordedFrame[:40], exception, AWS{}.KeepAlive()} {
		f.Add(`{"type":"ping"}`, middle, false)
		f.Add("\xff\n", middle, true)
	}
	f.Fuzz(func(t *testing.T, data, middle string, chunks bool) {
		const limit = 1 << 10
		framing := AWS{Chunks: chunks}
		first := framing.Frame("chunk", data)
		stream := first + middle + recordedFrame
		events, err := readAWS(framing, strings.NewReader(stream), limit)
		if len(first) <= limit && (len(events) == 0 || events[0].Data != data) {
			t.Fatalf("wrote %q, and read %q, %v", data, events, err)
		}
		for _, cut := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			if again, otherErr := readAWS(framing, cut(strings.NewReader(stream)), limit); !slices.Equal(again, events) || otherErr.Error() != err.Error() {
				t.Fatalf("read %q, %v, and in pieces %q, %v", events, err, again, otherErr)
			}
		}
		for _, e := range events {
			var ok bool
			if stream, ok = strings.CutPrefix(stream, e.Raw); !ok || len(e.Raw) > limit {
				t.Fatalf("the stream does not go on with %q", e.Raw)
			}
		}
		if errors.Is(err, io.EOF) && stream != "" {
			t.Fatalf("%q was lost", stream)
		}
	})
}
