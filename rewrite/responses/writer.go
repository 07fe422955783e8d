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
	// echo makes a response object in doc echo the client's own request.
	echo     func(doc string, response gjson.Result) string
	frames   []string        // that are written, and not yet taken
	opening  []rewrite.Event // that wait for something to show
	first    string          // the data of the client's first event with a response object; empty until then
	sequence int             // of the next event
	output   []*item         // that the client has
	// resumable is set if the client may ask for the stream again from any event, so
	// that the same upstream events must always get the same numbers. It has skip of them.
	resumable bool
	skip      int
}

// take returns the frames that were written since it was last called.
func (w *writer) take() string {
	frames := strings.Join(w.frames, "")
	w.frames = nil
	return frames
}

// open writes the opening events, if the client still lacks them.
func (w *writer) open() {
	for _, e := range w.opening {
		w.lifecycle(e)
	}
	w.opening = nil
}

// lifecycle writes an event that holds the response object.
func (w *writer) lifecycle(e rewrite.Event) {
	data := w.writeResponse(e, cmp.Or(gjson.Get(e.Data, "response").Raw, "{}"))
	w.first = cmp.Or(w.first, data)
}

// writeResponse writes e around another response object, and returns its data.
func (w *writer) writeResponse(e rewrite.Event, response string) string {
	data := w.numbered(e, rawjson.Set(e.Data, "response", response))
	data = w.echo(data, gjson.Get(data, "response"))
	w.writeNumbered(e, data)
	return data
}

// show gives an item its place, and writes its events so far.
func (w *writer) show(it *item) {
	w.open()
	it.position = len(w.output)
	w.output = append(w.output, it)
	if it.backlog.Discarded {
		it.backlog.Events = itemEvents(it.json)
	}
	for _, e := range it.backlog.Events {
		w.writeItem(it, e)
	}
	it.backlog = splice.Backlog{}
}

func (w *writer) writeItem(it *item, e rewrite.Event) {
	w.writeNumbered(e, w.numbered(e, rawjson.SetInt(e.Data, "output_index", it.position)))
}

// write makes e the client's next event.
func (w *writer) write(e rewrite.Event) { w.writeNumbered(e, w.numbered(e, e.Data)) }

// numbered returns data with the number of the next event, unless the upstream did not number e.
func (w *writer) numbered(e rewrite.Event, data string) string {
	if e.Raw != "" && !gjson.Get(data, "sequence_number").Exists() {
		return data
	}
	return rawjson.SetInt(data, "sequence_number", w.sequence)
}

func (w *writer) writeNumbered(e rewrite.Event, data string) {
	switch w.sequence++; {
	case w.sequence <= w.skip:
	case e.Raw == "":
		w.frames = append(w.frames, w.framing.Frame(e.Name, data))
	default:
		w.frames = append(w.frames, e.With(data))
	}
}

// shownItems returns the output that the client has, as a JSON array.
func (w *writer) shownItems() string {
	items := make([]string, len(w.output))
	for i, it := range w.output {
		items[i] = it.json
	}
	return rawjson.Array(items)
}

// openingID returns the id with which the stream opened, or "".
func (w *writer) openingID() string { return gjson.Get(w.first, "response.id").Str }

// end writes the last event. Its response keeps the opening id, since SDKs refuse one that changes.
func (w *writer) end(e rewrite.Event, response string) {
	if id := w.openingID(); id != "" {
		response = rawjson.SetString(response, "id", id)
	}
	w.writeResponse(e, response)
}

// heartbeat is an event where it can be, since Codex does not count a comment
// as a sign of life: https://github.com/Menci/Floway/issues/498.
func (w *writer) heartbeat() string {
	w.open()
	if w.first == "" || w.resumable {
		return w.framing.KeepAlive()
	}
	w.write(newEvent("keepalive", ""))
	return w.take()
}
