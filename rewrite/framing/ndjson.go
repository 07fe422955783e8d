package framing

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"toolsift/rewrite"
)

// NDJSON is the framing in which each line is one JSON object. Its events have no names.
type NDJSON struct{}

// IsStream takes any reply for a stream that was asked for. Some gateways call
// theirs JSON, and a whole reply is also a stream of one line.
func (NDJSON) IsStream(contentType string, asked bool) bool {
	return asked || strings.Contains(contentType, "ndjson")
}

// Events reads lines. The last one may lack its line feed.
func (f NDJSON) Events(stream io.Reader, limit int) func() (rewrite.Event, error) {
	source := bufio.NewReader(stream)
	return func() (rewrite.Event, error) {
		var line strings.Builder
		for {
			piece, err := source.ReadSlice('\n')
			line.Write(piece)
			switch {
			case line.Len() > limit:
				return rewrite.Event{}, rewrite.ErrEventTooLong
			case errors.Is(err, bufio.ErrBufferFull):
				continue
			case errors.Is(err, io.EOF) && line.Len() > 0:
				line.WriteByte('\n')
			case err != nil:
				return rewrite.Event{}, err
			}
			return rewrite.Event{Data: strings.TrimSpace(line.String()), Raw: line.String(), Framing: f}, nil
		}
	}
}

// oneLine changes no value, since JSON has line breaks only between its tokens.
var oneLine = strings.NewReplacer("\n", "", "\r", "")

// Frame puts data on one line.
func (NDJSON) Frame(_, data string) string { return oneLine.Replace(data) + "\n" }

// KeepAlive returns nothing, since clients take a blank line for broken JSON.
func (NDJSON) KeepAlive() string { return "" }
