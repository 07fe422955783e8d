package messages

import (
	"math"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/blocks"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
	"toolsift/rewrite/internal/usual"
)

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

func (*codec) RecoverBody(t *rewrite.TextCalls, body string) string {
	if content := format.RecoverCalls(t, gjson.Get(body, "content"), gjson.Get(body, "stop_reason").Str); content != "" {
		return withToolUseStop(rawjson.Set(body, "content", content))
	}
	return body
}

func (*codec) LastThought(t *rewrite.Turn) string {
	return format.LastBesideText(t).Get("thinking").Str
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
		format.NoteRead(f.calls, block)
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
	if !blocks.EndsTurn(stop) {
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
	out = format.AppendCalls(f.hold.Flush(out), e.Framing, int(gjson.Get(f.start.Data, "index").Int())+1, calls)
	return append(out, e.WithData(rawjson.Set(e.Data, "delta", withToolUseStop(gjson.Get(e.Data, "delta").Raw))))
}

func (f *textFilter) Flush(out []rewrite.Event) []rewrite.Event { return f.hold.GiveUp(out) }
