// Package framing owns the ways in which a stream is cut into events. It knows
// nothing of what they mean.
package framing

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"toolsift/rewrite"
)

// SSE is the framing of server-sent events.
type SSE struct{}

// IsStream takes any type but JSON for a stream that was asked for, since some servers name none.
func (SSE) IsStream(contentType string, asked bool) bool {
	return strings.Contains(contentType, "event-stream") || asked && !strings.Contains(contentType, "json")
}

// Events reads server-sent events.
func (SSE) Events(stream io.Reader, limit int) func() (rewrite.Event, error) {
	return eventReader{bufio.NewReader(stream), limit}.next
}

// Frame leaves out the name of an event that has none.
func (SSE) Frame(name, data string) string {
	if name != "" {
		name = "event: " + name + "\n"
	}
	return name + "data: " + strings.ReplaceAll(data, "\n", "\ndata: ") + "\n\n"
}

// KeepAlive returns a comment.
func (SSE) KeepAlive() string { return ": keep-alive\n\n" }

// eventReader reads an event stream, whose lines end in LF, CRLF or CR:
// https://html.spec.whatwg.org/multipage/server-sent-events.html#parsing-an-event-stream.
type eventReader struct {
	source *bufio.Reader
	limit  int // bytes in one event
}

// next returns io.EOF after the last event. That one may lack its blank line.
func (r eventReader) next() (rewrite.Event, error) {
	var raw []byte
	for lineStart := 0; ; {
		piece, err := r.readPiece()
		raw = append(raw, piece...)
		switch {
		case len(raw) > r.limit:
			return rewrite.Event{}, rewrite.ErrEventTooLong
		case errors.Is(err, io.EOF) && len(bytes.TrimSpace(raw)) > 0:
			return parseEvent(string(bytes.TrimRight(raw, "\r\n")) + "\n\n"), nil
		case err != nil:
			return rewrite.Event{}, err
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

func parseEvent(raw string) rewrite.Event {
	e := rewrite.Event{Raw: raw, Framing: SSE{}}
	data := make([]string, 0, 1)
	lines := strings.ReplaceAll(strings.TrimPrefix(raw, "\ufeff"), "\r", "\n")
	for line := range strings.SplitSeq(lines, "\n") {
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch field {
		case "event":
			e.Name = value
		case "data":
			data = append(data, value)
		}
	}
	e.Data = strings.Join(data, "\n")
	if isAside(e) {
		e.Data = ""
	}
	return e
}

// protocolEvents match the names of the events that carry a reply.
var protocolEvents = regexp.MustCompile(`^(?:$|error$|message|content_block|response\.)`)

// isAside reports whether the event is a server's own, such as a ping, with plain text as its data.
func isAside(e rewrite.Event) bool {
	data := strings.TrimSpace(e.Data)
	return !strings.HasPrefix(data, "{") && data != "[DONE]" && !protocolEvents.MatchString(e.Name)
}
