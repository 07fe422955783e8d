package responses

import (
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
	"toolsift/rewrite/internal/usual"
)

func isMessageItem(item gjson.Result) bool { return item.Get("type").Str == "message" }

// mayEndInTextCalls reports whether a response is complete, and has no call of the usual kind.
func mayEndInTextCalls(response string) bool {
	return !isCut(gjson.Get(response, "status").Str) && !slices.ContainsFunc(rawjson.Elements(gjson.Get(response, "output")), isCallItem)
}

func (*codec) MaxTextCalls() int { return math.MaxInt }

func (*codec) IsOpaque(key string, value gjson.Result) bool { return usual.IsOpaque(key, value) }

// noteRead takes an item of the reply. The model has read those that it did not write.
func noteRead(t *rewrite.TextCalls, item gjson.Result) {
	if item.IsObject() && !isMessageItem(item) && !isReasoning(item.Raw) {
		t.NoteRead(item.Raw)
	}
}

func (*codec) RecoverBody(t *rewrite.TextCalls, body string) string {
	items := rawjson.Elements(gjson.Get(body, "output"))
	last := len(items) - 1
	if last < 0 || !isMessageItem(items[last]) || usual.LastTextPath(items[last].Get("content"), "content") == "" || !mayEndInTextCalls(body) {
		return body
	}
	var texts []string
	for _, item := range items {
		noteRead(t, item)
		if isMessageItem(item) {
			texts = append(texts, usual.TextsOf(item.Get("content"))...)
		}
	}
	markup, calls := t.TakeWhole(0, texts)
	if calls == nil {
		return body
	}
	return withCallItems(body, markup, calls)
}

func (*codec) LastThought(t *rewrite.Turn) string {
	for _, item := range slices.Backward(t.Parts) {
		if isReasoning(item) {
			return gjson.Get(item, "[summary.#.text,content.#.text]|@flatten|@reverse|0").Str
		}
	}
	return ""
}

// withCallItems returns response with calls in place of the markup in its last message.
func withCallItems(response, markup string, calls []rewrite.Call) string {
	var items []string
	for _, item := range rawjson.Elements(gjson.Get(response, "output")) {
		items = append(items, item.Raw)
	}
	if last := len(items) - 1; last >= 0 && isMessageItem(gjson.Parse(items[last])) {
		items[last] = withoutMarkup(items[last], usual.LastTextPath(gjson.Get(items[last], "content"), "content"), markup)
		if strings.Join(usual.TextsOf(gjson.Get(items[last], "content")), "") == "" {
			items = items[:last]
		}
	}
	for _, call := range calls {
		items = append(items, newCallItem(call))
	}
	response = rawjson.Set(response, "output", rawjson.Array(items))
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
	return rawjson.SetString(doc, path, before)
}

// textFilter recovers the calls in the text of a Responses stream.
type textFilter struct {
	calls *rewrite.TextCalls
	hold  *splice.TextHold
	added rewrite.Event // of the latest item
	// heard is set once the latest item has given some text.
	heard bool
}

func (*codec) NewTextFilter(t *rewrite.TextCalls) rewrite.EventFilter {
	return &textFilter{calls: t, hold: splice.NewTextHold(t)}
}

func (f *textFilter) Read(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	if f.hold.Scanner == nil {
		return append(out, e)
	}
	switch usual.EventKind(e) {
	case "response.output_text.delta":
		return f.readText(out, splice.HeldEvent{Event: e, Path: "delta", Bare: true})
	case "response.output_item.added":
		f.added, f.heard = e, false
		return f.readAdded(f.hold.Flush(out), e)
	case "response.content_part.added":
		if f.heard {
			out = f.hold.Flush(out)
		}
	case "response.output_item.done":
		return f.readDone(out, e)
	case "response.completed":
		return f.end(out, e)
	case "response.incomplete", "response.failed", "error":
		out = f.hold.GiveUp(out)
	case "response.refusal.delta", "response.reasoning_text.delta":
		out = f.hold.Flush(out)
	}
	return f.hold.Follow(out, e)
}

func (f *textFilter) readAdded(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	switch item := gjson.Get(e.Data, "item"); {
	case isMessageItem(item):
		return f.hold.Open(out, e)
	case isCallItem(item):
		out = f.hold.GiveUp(out)
	}
	return append(out, e)
}

// readDone takes the text of a message that had no deltas from its last event.
func (f *textFilter) readDone(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	item := gjson.Get(e.Data, "item")
	if isCallItem(item) {
		return append(f.hold.GiveUp(out), e)
	}
	noteRead(f.calls, item)
	path := usual.LastTextPath(item.Get("content"), "item.content")
	if f.heard || !isMessageItem(item) || path == "" {
		return f.hold.Follow(out, e)
	}
	if len(f.hold.Events) == 0 {
		f.added = e
	}
	return f.readText(out, splice.HeldEvent{Event: e, Path: path})
}

func (f *textFilter) readText(out []rewrite.Event, e splice.HeldEvent) []rewrite.Event {
	text := gjson.Get(e.Data, e.Path).Str
	f.heard = f.heard || text != ""
	if f.hold.Passes(text) {
		return append(out, e.Event)
	}
	if !rawjson.IsObject(e.Data) {
		return append(f.hold.GiveUp(out), e.Event)
	}
	e.Text = []byte(text)
	e.Bare = e.Bare && !rawjson.HasElements(gjson.Get(e.Data, "logprobs"))
	return f.hold.Add(out, e)
}

// end takes the event that has the whole response.
func (f *textFilter) end(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	response := gjson.Get(e.Data, "response")
	if !f.hold.HasText() || !response.IsObject() || !mayEndInTextCalls(response.Raw) {
		return append(f.hold.GiveUp(out), e)
	}
	markup, calls := f.hold.Take(0)
	if calls == nil {
		return append(f.hold.Flush(out), e)
	}
	unneeded := f.hold.Events[0].Event == f.added && !f.hold.HasText()
	for _, held := range f.hold.Flush(nil) {
		if !isAboutMessage(held) {
			out = append(out, held)
		} else if !unneeded {
			out = append(out, withoutRepeatedMarkup(held, markup))
		}
	}
	for _, call := range calls {
		out = append(out, itemEvents(newCallItem(call))...)
	}
	if rawjson.HasElements(response.Get("output")) {
		e = e.WithData(rawjson.Set(e.Data, "response", withCallItems(response.Raw, markup, calls)))
	}
	return append(out, e)
}

func isAboutMessage(e rewrite.Event) bool {
	return strings.HasPrefix(usual.EventKind(e), "response.output_text.") || usual.IsTextPart(gjson.Get(e.Data, "part")) || isMessageItem(gjson.Get(e.Data, "item"))
}

// withoutRepeatedMarkup cuts markup from an event that repeats a message's text.
func withoutRepeatedMarkup(e rewrite.Event, markup string) rewrite.Event {
	data := e.Data
	for _, path := range []string{"text", "part.text", usual.LastTextPath(gjson.Get(data, "item.content"), "item.content")} {
		data = withoutMarkup(data, path, markup)
	}
	return e.WithData(data)
}

func (f *textFilter) Flush(out []rewrite.Event) []rewrite.Event { return f.hold.GiveUp(out) }
