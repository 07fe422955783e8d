package framing

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"toolsift/rewrite"
)

// JSONArray is the framing of one JSON array that arrives piece by piece. Each element is an
// event, whose frame begins with the bracket or the comma before it. The last event has the
// data ArrayEnd. Frames that are left out or reordered must go through an ArrayWriter.
type JSONArray struct{}

// ArrayEnd is the data of the event that closes a JSONArray.
const ArrayEnd = "]"

const space = " \t\r\n"

// IsStream cannot tell by the type, which is that of any JSON.
func (JSONArray) IsStream(_ string, asked bool) bool { return asked }

// Frame returns an element that follows another.
func (JSONArray) Frame(_, data string) string { return ",\r\n" + data }

// KeepAlive returns white space, which is safe only once the array is open.
func (JSONArray) KeepAlive() string { return "\r\n" }

// Events reads an array of objects.
func (JSONArray) Events(stream io.Reader, limit int) func() (rewrite.Event, error) {
	return (&arrayReader{source: bufio.NewReader(stream), limit: limit, expected: '['}).next
}

// arrayReader matches quotes and braces, and checks nothing else within an element.
type arrayReader struct {
	source *bufio.Reader
	limit  int
	// expected is the punctuation before the next element, and 0 once the array has ended.
	expected byte
	raw      []byte
}

func (r *arrayReader) next() (rewrite.Event, error) {
	if r.expected == 0 {
		return rewrite.Event{}, io.EOF
	}
	r.raw = r.raw[:0]
	c, err := r.readToken()
	punctuated := c == r.expected
	if punctuated {
		c, err = r.readToken()
	}
	start := len(r.raw) - 1
	switch {
	case err != nil:
	case c == ']' && punctuated == (r.expected == '['):
		r.expected = 0
	case c == '{' && punctuated:
		r.expected, err = ',', r.readObject()
	default:
		err = rewrite.BrokenReply("the upstream's stream is not a JSON array of objects")
	}
	if err != nil {
		return rewrite.Event{}, err
	}
	raw := string(r.raw)
	return rewrite.Event{Data: raw[start:], Raw: raw, Framing: JSONArray{}}, nil
}

func (r *arrayReader) readByte() (byte, error) {
	c, err := r.source.ReadByte()
	if err != nil {
		return 0, err
	}
	if r.raw = append(r.raw, c); len(r.raw) > r.limit {
		return 0, rewrite.ErrEventTooLong
	}
	return c, nil
}

// readToken returns the next byte that is not white space.
func (r *arrayReader) readToken() (byte, error) {
	for {
		if c, err := r.readByte(); err != nil || strings.IndexByte(space, c) < 0 {
			return c, err
		}
	}
}

// readObject reads the rest of an object.
func (r *arrayReader) readObject() error {
	inString, escaped := false, false
	for depth := 1; depth > 0; {
		switch c, err := r.readByte(); {
		case errors.Is(err, io.EOF):
			return rewrite.EndedEarly()
		case err != nil:
			return err
		case escaped:
			escaped = false
		case inString:
			inString, escaped = c != '"', c == '\\'
		case c == '"':
			inString = true
		case c == '{':
			depth++
		case c == '}':
			depth--
		}
	}
	return nil
}

// ArrayWriter makes one array of the frames of a JSONArray, whichever streams they came from.
// A stream that it gets whole keeps its bytes. Its zero value is ready.
type ArrayWriter struct{ opened, filled bool }

// Element returns a frame with the punctuation that its place needs.
func (w *ArrayWriter) Element(frame string) string {
	at := strings.IndexAny(frame, "[,")
	before, element := frame[:at], frame[at+1:]
	switch {
	case w.filled:
		frame = before + "," + element
	case w.opened:
		frame = element
	case frame[at] != '[':
		frame = "[" + strings.TrimLeft(element, space)
	}
	w.opened, w.filled = true, true
	return frame
}

// KeepAlive returns white space. Google's clients take none before the array.
func (w *ArrayWriter) KeepAlive() string {
	if w.opened {
		return JSONArray{}.KeepAlive()
	}
	w.opened = true
	return "[" + JSONArray{}.KeepAlive()
}

// Close ends the array. end is the frame that ended the upstream's, or "".
func (w *ArrayWriter) Close(end string) string {
	if !w.opened {
		return "[]"
	}
	return strings.TrimSuffix(strings.Replace(end, "[", "", 1), ArrayEnd) + ArrayEnd
}
