package rewrite

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// event is one server-sent event. One without data, such as a comment, is
// only passed on.
type event struct {
	name, data string
	raw        string // as it arrived, with the blank line that ends it
}

// parse returns the event's type and data, or the error that it reports.
func (e event) parse() (kind string, data gjson.Result, err error) {
	if !isObject(e.data) {
		return "", data, brokenReply("the upstream sent an event that is not a JSON object")
	}
	data = gjson.Parse(e.data)
	kind = cmp.Or(data.Get("type").Str, e.name)
	if kind == "error" || data.Get("error").Type != gjson.Null {
		failure := replyError(e.data)
		failure.event = e
		return "", data, failure
	}
	return kind, data, nil
}

// with returns the event's frame around other data.
func (e event) with(data string) string {
	if data == e.data {
		return e.raw
	}
	return frame(e.name, data)
}

// withData returns the event as if it had arrived with other data.
func (e event) withData(data string) event { return event{e.name, data, e.with(data)} }

// kind returns the event's type, without validating its data.
func (e event) kind() string { return cmp.Or(gjson.Get(e.data, "type").Str, e.name) }

func frame(name, data string) string {
	data = "data: " + strings.ReplaceAll(data, "\n", "\ndata: ") + "\n\n"
	if name == "" {
		return data
	}
	return "event: " + name + "\n" + data
}

var errEventTooLong = errors.New("event too long")

// eventReader reads an event stream whose lines end in LF or CRLF:
// https://html.spec.whatwg.org/multipage/server-sent-events.html#parsing-an-event-stream.
type eventReader struct {
	source *bufio.Reader
	limit  int // bytes in one event
}

// next returns io.EOF after the last event. That one may lack its blank line.
func (r eventReader) next() (event, error) {
	var raw []byte
	for lineStart := 0; ; {
		piece, err := r.source.ReadSlice('\n')
		raw = append(raw, piece...)
		if len(raw) > r.limit {
			return event{}, errEventTooLong
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case errors.Is(err, io.EOF) && len(bytes.TrimSpace(raw)) > 0:
			return parseEvent(string(bytes.TrimRight(raw, "\r\n")) + "\n\n"), nil
		case err != nil:
			return event{}, err
		case len(bytes.TrimRight(raw[lineStart:], "\r\n")) == 0:
			return parseEvent(string(raw)), nil
		default:
			lineStart = len(raw)
		}
	}
}

func parseEvent(raw string) event {
	e := event{raw: raw}
	data := make([]string, 0, 1)
	// A client may take a lone CR for the end of a line, so this must too.
	lines := strings.ReplaceAll(strings.TrimPrefix(raw, "\ufeff"), "\r", "\n")
	for line := range strings.SplitSeq(lines, "\n") {
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch field {
		case "event":
			e.name = value
		case "data":
			data = append(data, value)
		}
	}
	e.data = strings.Join(data, "\n")
	return e
}
