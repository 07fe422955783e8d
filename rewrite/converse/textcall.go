package converse

import (
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/blocks"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
	"toolsift/rewrite/internal/usual"
)

func (*codec) MaxTextCalls() int { return math.MaxInt }

func (*codec) IsOpaque(key string, value gjson.Result) bool {
	return slices.Contains(mediaKinds, key) && value.Get("source").Exists() || usual.IsOpaque(key, value)
}

func (*codec) RecoverBody(t *rewrite.TextCalls, body string) string {
	if content := format.RecoverCalls(t, gjson.Get(body, contentPath), gjson.Get(body, stopPath).Str); content != "" {
		return rawjson.SetString(rawjson.Set(body, contentPath, content), stopPath, "tool_use")
	}
	return body
}

func (*codec) LastThought(t *rewrite.Turn) string {
	return format.LastBesideText(t).Get(thoughtPath).Str
}

// textFilter recovers the calls in the text of a stream.
type textFilter struct {
	calls *rewrite.TextCalls
	hold  *splice.TextHold
	first rewrite.Event // of the latest block
	index int           // of that block
}

func (*codec) NewTextFilter(t *rewrite.TextCalls) rewrite.EventFilter {
	return &textFilter{calls: t, hold: splice.NewTextHold(t), index: -1}
}

func (f *textFilter) Read(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	if f.hold.Scanner == nil {
		return append(out, e)
	}
	switch e.Name {
	case "contentBlockStart", "contentBlockDelta":
		return f.readBlock(out, e)
	case "messageStop":
		return f.end(out, e)
	case "error":
		out = f.hold.GiveUp(out)
	}
	return f.hold.Follow(out, e)
}

func (f *textFilter) readBlock(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	data := gjson.Parse(e.Data)
	if index := int(data.Get(indexKey).Int()); index != f.index {
		out, f.first, f.index = f.hold.Flush(out), e, index
	}
	piece := rawjson.FirstOf(data, "delta", "start")
	text := piece.Get("text").Str
	switch {
	case e.Name == "contentBlockStart" && classify(piece).IsCall():
		return append(f.hold.GiveUp(out), e)
	case text == "":
		format.NoteRead(f.calls, piece)
		return f.hold.Follow(out, e)
	case f.hold.Passes(text):
		return append(out, e)
	case !rawjson.IsObject(e.Data):
		return append(f.hold.GiveUp(out), e)
	}
	return f.hold.Add(out, splice.HeldEvent{Event: e, Path: "delta.text", Bare: true, Text: []byte(text)})
}

// end takes the event that says why the message has ended.
func (f *textFilter) end(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	if !blocks.EndsTurn(gjson.Get(e.Data, stopPath).Str) {
		return append(f.hold.GiveUp(out), e)
	}
	_, calls := f.hold.Take(0)
	if calls == nil {
		return append(f.hold.Flush(out), e)
	}
	// Bedrock refuses an empty text block when the client sends it back.
	if f.hold.Events[0].Event == f.first && !f.hold.HasText() {
		f.hold.Events = nil
	}
	out = format.AppendCalls(f.hold.Flush(out), e.Framing, f.index+1, calls)
	return append(out, e.WithData(rawjson.SetString(e.Data, stopPath, "tool_use")))
}

func (f *textFilter) Flush(out []rewrite.Event) []rewrite.Event { return f.hold.GiveUp(out) }
