package gemini

import (
	"bufio"
	"io"
	"strings"

	"toolsift/rewrite"
	"toolsift/rewrite/framing"
)

// eventFraming is that of a stream which was asked for with alt=sse. Google's SDKs
// know only a part of server-sent events, and read any other line as the JSON of an error.
type eventFraming struct{ framing.SSE }

// Events also takes such JSON for an event, since that is how Google reports an error in a stream.
func (f eventFraming) Events(stream io.Reader, limit int) func() (rewrite.Event, error) {
	next := f.SSE.Events(stream, limit)
	return func() (rewrite.Event, error) {
		e, err := next()
		if bare := strings.TrimSpace(e.Raw); e.Data == "" && strings.HasPrefix(bare, "{") {
			e.Data = bare
		}
		e.Framing = f
		return e, err
	}
}

var withoutLineBreaks = strings.NewReplacer("\r", "", "\n", "")

// Frame puts all the JSON on one line.
func (eventFraming) Frame(_, data string) string {
	return "data: " + withoutLineBreaks.Replace(data) + "\r\n\r\n"
}

// KeepAlive returns blank lines, since a comment would be read as JSON.
func (eventFraming) KeepAlive() string { return "\r\n\r\n" }

// arrayFraming is that of any other stream.
type arrayFraming struct{ framing.JSONArray }

// Events also reads server-sent events, which gateways send whether or not they were asked for.
func (f arrayFraming) Events(stream io.Reader, limit int) func() (rewrite.Event, error) {
	source := bufio.NewReader(stream)
	var next func() (rewrite.Event, error)
	return func() (rewrite.Event, error) {
		if next == nil {
			next = eventFraming{}.Events(source, limit)
			if opensArray(source) {
				next = f.JSONArray.Events(source, limit)
			}
		}
		return next()
	}
}

func opensArray(source *bufio.Reader) bool {
	for n := 1; ; n++ {
		start, err := source.Peek(n)
		if text := strings.TrimSpace(string(start)); text != "" || err != nil {
			return text == "["
		}
	}
}
