package blocks

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// EndsTurn reports whether the model itself has ended its turn for this stop reason.
func EndsTurn(stop string) bool {
	return stop == "end_turn" || stop == "stop_sequence" || stop == "tool_use"
}

// NoteRead takes a block of the reply. The model has read those that it did not write.
func (f *Format) NoteRead(t *rewrite.TextCalls, block gjson.Result) {
	if block.IsObject() && !f.IsText(block) && !f.IsReasoning(block) {
		t.NoteRead(block.Raw)
	}
}

// RecoverCalls returns a turn's content with real calls in place of those that end it
// as text, or "" if there are none.
func (f *Format) RecoverCalls(t *rewrite.TextCalls, content gjson.Result, stop string) string {
	blocks := rawjson.Elements(content)
	last := len(blocks) - 1
	isCall := func(block gjson.Result) bool { return f.Classify(block).IsCall() }
	if last < 0 || !f.IsText(blocks[last]) || slices.ContainsFunc(blocks, isCall) || !EndsTurn(stop) {
		return ""
	}
	var texts []string
	for _, block := range blocks {
		if f.NoteRead(t, block); f.IsText(block) {
			texts = append(texts, block.Get("text").Str)
		}
	}
	markup, calls := t.TakeWhole(0, texts)
	if calls == nil {
		return ""
	}
	var edited []string
	for _, block := range blocks[:last] {
		edited = append(edited, block.Raw)
	}
	if text := strings.TrimSuffix(blocks[last].Get("text").Str, markup); text != "" {
		edited = append(edited, rawjson.SetString(blocks[last].Raw, "text", text))
	}
	for _, call := range calls {
		edited = append(edited, f.WriteCall(call))
	}
	return rawjson.Array(edited)
}

// LastBesideText returns the last block of a turn that is not text, if it has one.
func (f *Format) LastBesideText(t *rewrite.Turn) gjson.Result {
	for _, part := range slices.Backward(t.Parts) {
		if block := gjson.Parse(part); !f.IsText(block) {
			return block
		}
	}
	return gjson.Result{}
}

// AppendCalls appends the events of calls, of which the first gets an index.
func (f *Format) AppendCalls(out []rewrite.Event, framing rewrite.Framing, index int, calls []rewrite.Call) []rewrite.Event {
	for i, call := range calls {
		out = append(append(out, f.CallEvents(framing, index+i, call)...), f.StopEvent(framing, index+i))
	}
	return out
}
