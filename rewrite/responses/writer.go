package responses

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
)

// writer is the client's side of a Responses stream. SDKs need it to
// have one lifecycle, and items and events that are numbered without gaps:
// https://github.com/BerriAI/litellm/issues/40118.
type writer struct {
	framing rewrite.Framing
	// echo makes a response object echo the client's own request.
	echo     func(response string) string
	opening  []rewrite.Event // that wait for something to show
	response string          // as the client first saw it; empty until then
	sequence int             // of the next event
	output   []*item         // that the client has
	// resumable is set if the client may ask for the stream again from any event, so
	// that the same upstream events must always get the same numbers. It has skip of them.
	resumable bool
	skip      int
}

// open returns the opening events, if the client still lacks them.
func (w *writer) open() string {
	var frames strings.Builder
	for _, e := range w.opening {
		frames.WriteString(w.lifecycle(e))
	}
	w.opening = nil
	return frames.String()
}

// lifecycle returns an event that holds the response object.
func (w *writer) lifecycle(e rewrite.Event) string {
	response := w.echo(cmp.Or(gjson.Get(e.Data, "response").Raw, "{}"))
	w.response = cmp.Or(w.response, response)
	return w.frameWith(e, rawjson.Set(e.Data, "response", response))
}

// show gives an item its place, and returns its events so far.
func (w *writer) show(it *item) string {
	var frames strings.Builder
	frames.WriteString(w.open())
	it.position = len(w.output)
	w.output = append(w.output, it)
	if it.backlog.Discarded {
		it.backlog.Events = itemEvents(it.json)
	}
	for _, e := range it.backlog.Events {
		frames.WriteString(w.itemFrame(it, e))
	}
	it.backlog = splice.Backlog{}
	return frames.String()
}

func (w *writer) itemFrame(it *item, e rewrite.Event) string {
	return w.frameWith(e, rawjson.SetInt(e.Data, "output_index", it.position))
}

// frame returns e as the client's next event.
func (w *writer) frame(e rewrite.Event) string { return w.frameWith(e, e.Data) }

// frameWith is like frame, with other data. An event that the upstream did not
// number stays so.
func (w *writer) frameWith(e rewrite.Event, data string) string {
	sequence := w.sequence
	w.sequence++
	if sequence < w.skip {
		return ""
	}
	if e.Raw == "" {
		return w.framing.Frame(e.Name, rawjson.SetInt(data, "sequence_number", sequence))
	}
	if gjson.Get(data, "sequence_number").Exists() {
		data = rawjson.SetInt(data, "sequence_number", sequence)
	}
	return e.With(data)
}

// shownItems returns the output that the client has, as a JSON array.
func (w *writer) shownItems() string {
	items := make([]string, len(w.output))
	for i, it := range w.output {
		items[i] = it.json
	}
	return rawjson.Array(items)
}

// withOpeningID returns response under the id with which the stream opened,
// since SDKs refuse an id that changes.
func (w *writer) withOpeningID(response string) string {
	if id := gjson.Get(w.response, "id").Str; id != "" {
		return rawjson.SetString(response, "id", id)
	}
	return response
}

// heartbeat is an event where it can be, since Codex does not count a comment
// as a sign of life: https://github.com/Menci/Floway/issues/498.
func (w *writer) heartbeat() string {
	frames := w.open()
	if w.response == "" || w.resumable {
		return w.framing.KeepAlive()
	}
	return frames + w.frame(newEvent("keepalive", ""))
}
