package ollama

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
	"toolsift/rewrite/internal/usual"
)

const textPath = "message.content"

func (*codec) MaxTextCalls() int { return math.MaxInt }

func (*codec) IsOpaque(key string, value gjson.Result) bool {
	return key == "images" && rawjson.HasElements(value)
}

func (*codec) LastThought(t *rewrite.Turn) string { return thinkingOf(t) }

// keepsText reports whether a reply, or a line of one, shows that its text is no call.
func keepsText(reply string) bool {
	return len(gjson.Get(reply, "message.tool_calls").Array()) > 0 || isCut(reply)
}

// endInCalls returns a reply, or the last line of one, with calls in its message.
func endInCalls(reply string, calls []rewrite.Call) string {
	message := words("", "")
	if given := gjson.Get(reply, "message"); given.IsObject() {
		message = given.Raw
	}
	return rawjson.Set(reply, "message", withCalls(message, calls))
}

func (*codec) RecoverBody(t *rewrite.TextCalls, body string) string {
	if keepsText(body) {
		return body
	}
	text := gjson.Get(body, textPath).Str
	markup, calls := t.TakeWhole(0, []string{text})
	if calls == nil {
		return body
	}
	return endInCalls(rawjson.SetString(body, textPath, strings.TrimSuffix(text, markup)), calls)
}

// textFilter recovers the calls in the text of a stream.
type textFilter struct{ hold *splice.TextHold }

func (*codec) NewTextFilter(t *rewrite.TextCalls) rewrite.EventFilter {
	return textFilter{splice.NewTextHold(t)}
}

func (f textFilter) Read(out []rewrite.Event, e rewrite.Event) []rewrite.Event {
	if f.hold.Scanner == nil || keepsText(e.Data) {
		return append(f.Flush(out), e)
	}
	text, done := gjson.Get(e.Data, textPath).Str, gjson.Get(e.Data, "done").Bool()
	if e.Data == "" || f.hold.Passes(text) && !done {
		return append(out, e)
	}
	if _, _, err := usual.ParseEvent(e); err != nil {
		return append(f.Flush(out), e)
	}
	held := splice.HeldEvent{Event: e, Text: []byte(text)}
	if text != "" {
		held.Path, held.Bare = textPath, !done && gjson.Get(e.Data, "message.thinking").Str == "" && !gjson.Get(e.Data, "logprobs").Exists()
	}
	if out = f.hold.Add(out, held); !done {
		return out
	}
	_, calls := f.hold.Take(0)
	if out = f.hold.Flush(out); calls != nil {
		last := &out[len(out)-1]
		*last = last.WithData(endInCalls(last.Data, calls))
	}
	return out
}

func (f textFilter) Flush(out []rewrite.Event) []rewrite.Event { return f.hold.GiveUp(out) }
