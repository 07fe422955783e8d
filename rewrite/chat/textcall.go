package chat

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
	"toolsift/rewrite/internal/usual"
)

// deltaPath is the path of the delta in a chunk that has one choice.
const deltaPath = "choices.0.delta"

func (r *codec) MaxTextCalls() int {
	if r.legacy() {
		return 1
	}
	return math.MaxInt
}

func (*codec) IsOpaque(key string, value gjson.Result) bool { return usual.IsOpaque(key, value) }

func (r *codec) RecoverBody(t *rewrite.TextCalls, body string) string {
	for i, choice := range rawjson.Elements(gjson.Get(body, "choices")) {
		message := choice.Get("message")
		content := message.Get("content")
		path := usual.LastTextPath(content, "content")
		if i >= rewrite.MaxParts || path == "" || hasCalls(message) || isCut(choice.Get("finish_reason").Str) {
			continue
		}
		markup, calls := t.TakeWhole(i, usual.TextsOf(content))
		if calls == nil {
			continue
		}
		edited := rawjson.SetString(message.Raw, path, strings.TrimSuffix(message.Get(path).Str, markup))
		if content.Str == markup {
			edited = rawjson.Set(edited, "content", "null")
		}
		body = rawjson.Set(body, "choices."+strconv.Itoa(i), r.endInCalls(rawjson.Set(choice.Raw, "message", edited), "message", calls))
	}
	return body
}

func (*codec) LastThought(t *rewrite.Turn) string {
	return rawjson.FirstOf(gjson.Get(t.Parts[0], "message"), "reasoning_content", "reasoning").Str
}

func hasCalls(message gjson.Result) bool {
	calls, legacy := message.Get("tool_calls"), message.Get("function_call")
	return rawjson.HasElements(calls) || calls.IsObject() || legacy.IsObject() && !isBlankFunction(legacy)
}

// endInCalls returns choice with the calls in its message or delta, and the finish reason that goes with them.
func (r *codec) endInCalls(choice, key string, calls []rewrite.Call) string {
	written := make([]string, len(calls))
	for i, call := range calls {
		written[i] = writeCall(call)
		if key == "delta" {
			written[i] = rawjson.SetInt(written[i], "index", i)
		}
	}
	holder := "{}"
	if given := gjson.Get(choice, key); given.IsObject() {
		holder = given.Raw
	}
	return rawjson.SetString(rawjson.Set(choice, key, r.withCalls(holder, written)), "finish_reason", r.callsFinish())
}

// textFilter recovers the calls in the text of a Chat stream.
type textFilter struct {
	request *codec
	calls   *rewrite.TextCalls
	holds   map[int]*splice.TextHold // by choice
}

func (r *codec) NewTextFilter(t *rewrite.TextCalls) rewrite.EventFilter {
	return &textFilter{request: r, calls: t, holds: map[int]*splice.TextHold{}}
}

func (f *textFilter) Read(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	if strings.TrimSpace(e.Data) == "[DONE]" {
		return append(f.endUnfinished(out), e)
	}
	choices := rawjson.Elements(gjson.Get(e.Data, "choices"))
	switch {
	case len(choices) == 0 && gjson.Get(e.Data, "error").Type == gjson.Null:
		return append(out, e)
	case len(choices) == 0:
		return append(f.Flush(out), e)
	case len(choices) == 1:
		return f.readChoice(out, e, choices[0])
	}
	// The choices are held apart, so each needs a chunk of its own.
	start, envelope := len(out), rawjson.Set(e.Data, "choices", "[]")
	if !rawjson.IsObject(e.Data) || len(choices)*len(envelope) > splice.MaxBacklogBytes {
		return append(f.Flush(out), e)
	}
	apart := make([]rewrite.Event, len(choices))
	for i, choice := range choices {
		apart[i] = e.WithData(rawjson.Set(envelope, "choices", "["+choice.Raw+"]"))
		out = f.readChoice(out, apart[i], choice)
	}
	if slices.Equal(out[start:], apart) {
		return append(out[:start], e)
	}
	return out
}

func (f *textFilter) readChoice(out []rewrite.Event, e rewrite.Event, choice gjson.Result) []rewrite.Event {
	index := int(choice.Get("index").Int())
	if f.holds[index] == nil {
		f.holds[index] = splice.NewTextHold(f.calls)
	}
	hold := f.holds[index]
	if hold.Scanner == nil {
		return append(out, e)
	}
	delta, finish := choice.Get("delta"), choice.Get("finish_reason").Str
	if hasCalls(delta) || isCut(finish) || finish == "error" {
		return append(hold.GiveUp(out), e)
	}
	content := delta.Get("content")
	text := strings.Join(usual.TextsOf(content), "")
	if text == "" && finish == "" || hold.Passes(text) {
		return append(out, e)
	}
	// SDKs join the roles of deltas, so only one piece of a chunk may have it.
	held := splice.HeldEvent{Event: e, Text: []byte(text), Once: deltaPath + ".role"}
	if text != "" {
		held.Path = usual.LastTextPath(content, deltaPath+".content")
		held.Bare = finish == "" && hasOnlyText(delta) && choice.Get("logprobs").Type == gjson.Null
	}
	if _, _, err := usual.ParseEvent(e); err != nil || text != "" && gjson.Get(e.Data, held.Path).Str != text {
		return append(hold.GiveUp(out), e)
	}
	out = hold.Add(out, held)
	if finish != "" {
		return f.end(out, index)
	}
	return out
}

func hasOnlyText(delta gjson.Result) bool {
	for key, value := range delta.ForEach {
		empty := value.Type == gjson.Null || value.Raw == `""` || value.Raw == "[]"
		if !empty && key.Str != "role" && (key.Str != "content" || value.Type != gjson.String) {
			return false
		}
	}
	return true
}

// end releases a choice's events. If they hold calls, the last one gets those.
func (f *textFilter) end(out []rewrite.Event, index int) []rewrite.Event {
	hold := f.holds[index]
	_, calls := hold.Take(index)
	out = hold.Flush(out)
	if calls != nil {
		last := &out[len(out)-1]
		choice := f.request.endInCalls(gjson.Get(last.Data, "choices.0").Raw, "delta", calls)
		*last = last.WithData(rawjson.Set(last.Data, "choices.0", choice))
	}
	return out
}

// endUnfinished ends the choices of a complete stream that gave no finish reason.
func (f *textFilter) endUnfinished(out []rewrite.Event) []rewrite.Event {
	for _, index := range slices.Sorted(maps.Keys(f.holds)) {
		out = f.end(out, index)
	}
	return out
}

func (f *textFilter) Flush(out []rewrite.Event) []rewrite.Event {
	for _, index := range slices.Sorted(maps.Keys(f.holds)) {
		out = f.holds[index].GiveUp(out)
	}
	return out
}
