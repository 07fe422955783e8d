package rewrite

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

func isMessageItem(item gjson.Result) bool { return item.Get("type").Str == "message" }

func functionCallItem(c Call) string {
	c.wire = `{"id":"fc_` + c.ID + `","type":"function_call","status":"completed"}`
	return writeCallItem(c)
}

// mayEndInTextCalls reports whether a response is complete, and has no call of the usual kind.
func mayEndInTextCalls(response string) bool {
	return !isResponseCut(gjson.Get(response, "status").Str) && !slices.ContainsFunc(elements(gjson.Get(response, "output")), isCallItem)
}

func (responses) recoverBody(t *textCalls, body string) string {
	items := elements(gjson.Get(body, "output"))
	last := len(items) - 1
	if last < 0 || !isMessageItem(items[last]) || lastTextPath(items[last].Get("content"), "content") == "" || !mayEndInTextCalls(body) {
		return body
	}
	var texts []string
	for _, item := range items {
		t.input.notePart(item)
		if isMessageItem(item) {
			texts = append(texts, textsOf(item.Get("content"))...)
		}
	}
	markup, calls := t.takeWhole(0, texts)
	if calls == nil {
		return body
	}
	return withCallItems(body, markup, calls)
}

func (responses) lastThought(t *Turn) string {
	for _, item := range slices.Backward(t.parts) {
		if isReasoning(item) {
			return gjson.Get(item, "[summary.#.text,content.#.text]|@flatten|@reverse|0").Str
		}
	}
	return ""
}

// withCallItems returns response with calls in place of the markup in its last message.
func withCallItems(response, markup string, calls []Call) string {
	var items []string
	for _, item := range elements(gjson.Get(response, "output")) {
		items = append(items, item.Raw)
	}
	if last := len(items) - 1; last >= 0 && isMessageItem(gjson.Parse(items[last])) {
		items[last] = withoutMarkup(items[last], lastTextPath(gjson.Get(items[last], "content"), "content"), markup)
		if strings.Join(textsOf(gjson.Get(items[last], "content")), "") == "" {
			items = items[:last]
		}
	}
	for _, call := range calls {
		items = append(items, functionCallItem(call))
	}
	response = set(response, "output", array(items))
	return withoutMarkup(response, "output_text", markup) // Some servers repeat the text there.
}

// withoutMarkup cuts markup from the end of the text at path, if it is there.
// A server may trim a text when it repeats it.
func withoutMarkup(doc, path, markup string) string {
	text := gjson.Get(doc, path).Str
	before, found := strings.CutSuffix(strings.TrimSpace(text), strings.TrimSpace(markup))
	if !found {
		return doc
	}
	if before != "" {
		before = text[:strings.LastIndex(text, strings.TrimSpace(markup))]
	}
	return setString(doc, path, before)
}

// responsesTextFilter recovers the calls in the text of a Responses stream.
type responsesTextFilter struct {
	hold  *textHold
	added event // of the latest item
	// heard is set once the latest item has given some text.
	heard bool
}

func (responses) newTextFilter(t *textCalls) eventFilter {
	return &responsesTextFilter{hold: t.newHold()}
}

func (f *responsesTextFilter) read(out []event, e event) []event {
	if f.hold.scanner == nil {
		return append(out, e)
	}
	switch e.kind() {
	case "response.output_text.delta":
		return f.readText(out, heldEvent{event: e, path: "delta", bare: true})
	case "response.output_item.added":
		f.added, f.heard = e, false
		return f.readAdded(f.hold.flush(out), e)
	case "response.content_part.added":
		if f.heard {
			out = f.hold.flush(out)
		}
	case "response.output_item.done":
		return f.readDone(out, e)
	case "response.completed":
		return f.end(out, e)
	case "response.incomplete", "response.failed", "error":
		out = f.hold.giveUp(out)
	case "response.refusal.delta", "response.reasoning_text.delta":
		out = f.hold.flush(out)
	}
	return f.hold.follow(out, e)
}

func (f *responsesTextFilter) readAdded(out []event, e event) []event {
	switch item := gjson.Get(e.data, "item"); {
	case isMessageItem(item):
		return f.hold.open(out, e)
	case isCallItem(item):
		out = f.hold.giveUp(out)
	}
	return append(out, e)
}

// readDone takes the text of a message that had no deltas from its last event.
func (f *responsesTextFilter) readDone(out []event, e event) []event {
	item := gjson.Get(e.data, "item")
	if isCallItem(item) {
		return append(f.hold.giveUp(out), e)
	}
	f.hold.calls.input.notePart(item)
	path := lastTextPath(item.Get("content"), "item.content")
	if f.heard || !isMessageItem(item) || path == "" {
		return f.hold.follow(out, e)
	}
	if len(f.hold.events) == 0 {
		f.added = e
	}
	return f.readText(out, heldEvent{event: e, path: path})
}

func (f *responsesTextFilter) readText(out []event, e heldEvent) []event {
	text := gjson.Get(e.data, e.path).Str
	f.heard = f.heard || text != ""
	if f.hold.passes(text) {
		return append(out, e.event)
	}
	if !isObject(e.data) {
		return append(f.hold.giveUp(out), e.event)
	}
	e.text = []byte(text)
	e.bare = e.bare && !hasElements(gjson.Get(e.data, "logprobs"))
	return f.hold.add(out, e)
}

// end takes the event that has the whole response.
func (f *responsesTextFilter) end(out []event, e event) []event {
	response := gjson.Get(e.data, "response")
	if !f.hold.hasText() || !response.IsObject() || !mayEndInTextCalls(response.Raw) {
		return append(f.hold.giveUp(out), e)
	}
	markup, calls := f.hold.take(0)
	if calls == nil {
		return append(f.hold.flush(out), e)
	}
	unneeded := f.hold.events[0].event == f.added && !f.hold.hasText()
	for _, held := range f.hold.flush(nil) {
		if !isAboutMessage(held) {
			out = append(out, held)
		} else if !unneeded {
			out = append(out, withoutRepeatedMarkup(held, markup))
		}
	}
	for _, call := range calls {
		out = append(out, itemEvents(functionCallItem(call))...)
	}
	if hasElements(response.Get("output")) {
		e = e.withData(set(e.data, "response", withCallItems(response.Raw, markup, calls)))
	}
	return append(out, e)
}

func isAboutMessage(e event) bool {
	return strings.HasPrefix(e.kind(), "response.output_text.") || isTextPart(gjson.Get(e.data, "part")) || isMessageItem(gjson.Get(e.data, "item"))
}

// withoutRepeatedMarkup cuts markup from an event that repeats a message's text.
func withoutRepeatedMarkup(e event, markup string) event {
	data := e.data
	for _, path := range []string{"text", "part.text", lastTextPath(gjson.Get(data, "item.content"), "item.content")} {
		data = withoutMarkup(data, path, markup)
	}
	return e.withData(data)
}

func (f *responsesTextFilter) flush(out []event) []event { return f.hold.giveUp(out) }
