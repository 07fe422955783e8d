package messages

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

// endsMessage reports whether the model itself has ended its turn for this reason.
func endsMessage(stop string) bool {
	return stop == "end_turn" || stop == "stop_sequence" || stop == "tool_use"
}

// withToolUseStop returns a message, or its delta, with the stop reason of a call.
func withToolUseStop(message string) string {
	return rawjson.Set(rawjson.SetString(message, "stop_reason", "tool_use"), "stop_sequence", "null")
}

// MaxTextCalls allows none in a thread, where the result would answer no call.
func (r *codec) MaxTextCalls() int {
	if r.Stored {
		return 0
	}
	return math.MaxInt
}

func (*codec) IsOpaque(key string, value gjson.Result) bool { return usual.IsOpaque(key, value) }

// noteBlock takes a block of the reply. The model has read those that it did not write.
func noteBlock(t *rewrite.TextCalls, block gjson.Result) {
	if block.IsObject() && !usual.IsTextPart(block) && !isThinking(block.Raw) {
		t.NoteRead(block.Raw)
	}
}

func (*codec) RecoverBody(t *rewrite.TextCalls, body string) string {
	content := gjson.Get(body, "content")
	blocks := rawjson.Elements(content)
	last := len(blocks) - 1
	if last < 0 || !usual.IsTextPart(blocks[last]) || slices.ContainsFunc(blocks, isCallBlock) || !endsMessage(gjson.Get(body, "stop_reason").Str) {
		return body
	}
	for _, block := range blocks {
		noteBlock(t, block)
	}
	markup, calls := t.TakeWhole(0, usual.TextsOf(content))
	if calls == nil {
		return body
	}
	var edited []string
	for _, block := range blocks[:last] {
		edited = append(edited, block.Raw)
	}
	if text := strings.TrimSuffix(blocks[last].Get("text").Str, markup); text != "" {
		edited = append(edited, rawjson.SetString(blocks[last].Raw, "text", text))
	}
	for _, call := range calls {
		edited = append(edited, newToolUse(call))
	}
	return withToolUseStop(rawjson.Set(body, "content", rawjson.Array(edited)))
}

func (*codec) LastThought(t *rewrite.Turn) string {
	for _, block := range slices.Backward(t.Parts) {
		if !usual.IsTextPart(gjson.Parse(block)) {
			return gjson.Get(block, "thinking").Str
		}
	}
	return ""
}

// textFilter recovers the calls in the text of a Messages stream.
type textFilter struct {
	calls *rewrite.TextCalls
	hold  *splice.TextHold
	start rewrite.Event // of the latest block
}

func (*codec) NewTextFilter(t *rewrite.TextCalls) rewrite.EventFilter {
	return &textFilter{calls: t, hold: splice.NewTextHold(t)}
}

func (f *textFilter) Read(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	if f.hold.Scanner == nil {
		return append(out, e)
	}
	switch usual.EventKind(e) {
	case "message_start":
		if rawjson.HasElements(gjson.Get(e.Data, "message.content")) {
			out = f.hold.GiveUp(out)
		}
	case "content_block_start":
		return f.readStart(f.hold.Flush(out), e)
	case "content_block_delta":
		if text := gjson.Get(e.Data, "delta.text").Str; text != "" {
			return f.readText(out, splice.HeldEvent{Event: e, Path: "delta.text", Bare: true}, text)
		}
	case "message_delta":
		if stop := gjson.Get(e.Data, "delta.stop_reason").Str; stop != "" {
			return f.end(out, e, stop)
		}
	case "message_stop", "error":
		out = f.hold.GiveUp(out)
	}
	return f.hold.Follow(out, e)
}

func (f *textFilter) readStart(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	f.start = e
	block := gjson.Get(e.Data, "content_block")
	switch text := block.Get("text").Str; {
	case isCallBlock(block):
		return append(f.hold.GiveUp(out), e)
	case !usual.IsTextPart(block):
		noteBlock(f.calls, block)
		return append(out, e)
	case text != "":
		return f.readText(out, splice.HeldEvent{Event: e, Path: "content_block.text"}, text)
	}
	return f.hold.Open(out, e)
}

func (f *textFilter) readText(out []rewrite.Event, e splice.HeldEvent, text string) []rewrite.Event {
	if f.hold.Passes(text) {
		return append(out, e.Event)
	}
	if !rawjson.IsObject(e.Data) {
		return append(f.hold.GiveUp(out), e.Event)
	}
	e.Text = []byte(text)
	return f.hold.Add(out, e)
}

// end takes the event that says why the message has ended.
func (f *textFilter) end(out []rewrite.Event, e rewrite.Event, stop string) []rewrite.Event {
	if !endsMessage(stop) {
		return append(f.hold.GiveUp(out), e)
	}
	_, calls := f.hold.Take(0)
	if calls == nil {
		return append(f.hold.Flush(out), e)
	}
	// The API refuses an empty text block when the client sends it back.
	if f.hold.Events[0].Event == f.start && !f.hold.HasText() {
		f.hold.Events = nil
	}
	out = f.hold.Flush(out)
	next := int(gjson.Get(f.start.Data, "index").Int()) + 1
	for i, call := range calls {
		out = append(out, toolUseEvents(e.Framing, next+i, call)...)
	}
	return append(out, e.WithData(rawjson.Set(e.Data, "delta", withToolUseStop(gjson.Get(e.Data, "delta").Raw))))
}

func toolUseEvents(f rewrite.Framing, index int, call rewrite.Call) []rewrite.Event {
	return []rewrite.Event{
		blockEvent(f, "content_block_start", index, `,"content_block":`+newToolUse(rewrite.Call{ID: call.ID, Name: call.Name})),
		blockEvent(f, "content_block_delta", index, `,"delta":{"type":"input_json_delta","partial_json":`+rawjson.Quote(call.Arguments)+`}`),
		blockEvent(f, "content_block_stop", index, ""),
	}
}

func (f *textFilter) Flush(out []rewrite.Event) []rewrite.Event { return f.hold.GiveUp(out) }
