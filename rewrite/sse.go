package rewrite

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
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

// eventReader reads an event stream, whose lines end in LF, CRLF or CR:
// https://html.spec.whatwg.org/multipage/server-sent-events.html#parsing-an-event-stream.
type eventReader struct {
	source *bufio.Reader
	limit  int // bytes in one event
}

// next returns io.EOF after the last event. That one may lack its blank line.
func (r eventReader) next() (event, error) {
	var raw []byte
	for lineStart := 0; ; {
		piece, err := r.readPiece()
		raw = append(raw, piece...)
		switch {
		case len(raw) > r.limit:
			return event{}, errEventTooLong
		case errors.Is(err, io.EOF) && len(bytes.TrimSpace(raw)) > 0:
			return parseEvent(string(bytes.TrimRight(raw, "\r\n")) + "\n\n"), nil
		case err != nil:
			return event{}, err
		}
		end := raw[len(raw)-1]
		if end != '\r' && end != '\n' {
			continue
		}
		blank := len(raw) == lineStart+1
		// An event that ends in two CRs is complete, and must not wait for an LF.
		if end == '\r' && !bytes.HasSuffix(raw, []byte("\r\r")) && r.acceptLF() {
			raw = append(raw, '\n')
		}
		if blank {
			return parseEvent(string(raw)), nil
		}
		lineStart = len(raw)
	}
}

// readPiece returns the bytes that have arrived, up to and including the first CR or LF.
func (r eventReader) readPiece() ([]byte, error) {
	if _, err := r.source.Peek(1); err != nil {
		return nil, err
	}
	piece, _ := r.source.Peek(r.source.Buffered())
	for _, end := range []byte("\n\r") {
		if i := bytes.IndexByte(piece, end); i >= 0 {
			piece = piece[:i+1]
		}
	}
	_, err := r.source.Discard(len(piece))
	return piece, err
}

func (r eventReader) acceptLF() bool {
	if next, err := r.source.Peek(1); err != nil || next[0] != '\n' {
		return false
	}
	_, err := r.source.Discard(1)
	return err == nil
}

func parseEvent(raw string) event {
	e := event{raw: raw}
	data := make([]string, 0, 1)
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
	if e.isAside() {
		e.data = ""
	}
	return e
}

// protocolEvents match the names of the events that carry a reply.
var protocolEvents = regexp.MustCompile(`^(?:$|error$|message|content_block|response\.)`)

// isAside reports whether the event is a server's own, such as a ping, with plain text as its data.
func (e event) isAside() bool {
	data := strings.TrimSpace(e.data)
	return !strings.HasPrefix(data, "{") && data != "[DONE]" && !protocolEvents.MatchString(e.name)
}
