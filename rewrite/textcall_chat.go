package rewrite

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// chatDelta is the path of the delta in a chunk that has one choice.
const chatDelta = "choices.0.delta"

func (chat) recoverBody(t *textCalls, body string) string {
	for i, choice := range elements(gjson.Get(body, "choices")) {
		message := choice.Get("message")
		content := message.Get("content")
		path := lastTextPath(content, "content")
		if i >= maxParts || path == "" || hasChatCalls(message) || isChatCut(choice.Get("finish_reason").Str) {
			continue
		}
		markup, calls := t.takeWhole(i, textsOf(content))
		if calls == nil {
			continue
		}
		edited := setString(message.Raw, path, strings.TrimSuffix(message.Get(path).Str, markup))
		if content.Str == markup {
			edited = set(edited, "content", "null")
		}
		body = set(body, "choices."+strconv.Itoa(i), t.request.endInCalls(set(choice.Raw, "message", edited), "message", calls))
	}
	return body
}

func (chat) lastThought(t *Turn) string {
	return firstOf(gjson.Get(t.parts[0], "message"), "reasoning_content", "reasoning").Str
}

func hasChatCalls(message gjson.Result) bool {
	calls, legacy := message.Get("tool_calls"), message.Get("function_call")
	return hasElements(calls) || calls.IsObject() || legacy.IsObject() && !isBlankFunction(legacy)
}

// endInCalls returns choice with the calls in its message or delta, and the finish reason that goes with them.
func (r *Request) endInCalls(choice, key string, calls []Call) string {
	written := make([]string, len(calls))
	for i, call := range calls {
		written[i] = writeChatCall(call)
		if key == "delta" {
			written[i] = setInt(written[i], "index", i)
		}
	}
	holder := "{}"
	if given := gjson.Get(choice, key); given.IsObject() {
		holder = given.Raw
	}
	return setString(set(choice, key, r.withChatCalls(holder, written)), "finish_reason", r.callsFinish())
}

// chatTextFilter recovers the calls in the text of a Chat stream.
type chatTextFilter struct {
	calls *textCalls
	holds map[int]*textHold // by choice
}

func (chat) newTextFilter(t *textCalls) eventFilter {
	return &chatTextFilter{calls: t, holds: map[int]*textHold{}}
}

func (f *chatTextFilter) read(out []event, e event) []event {
	if strings.TrimSpace(e.data) == "[DONE]" {
		return append(f.endUnfinished(out), e)
	}
	choices := elements(gjson.Get(e.data, "choices"))
	switch {
	case len(choices) == 0 && gjson.Get(e.data, "error").Type == gjson.Null:
		return append(out, e)
	case len(choices) == 0:
		return append(f.flush(out), e)
	case len(choices) == 1:
		return f.readChoice(out, e, choices[0])
	}
	// The choices are held apart, so each needs a chunk of its own.
	start, envelope := len(out), set(e.data, "choices", "[]")
	if !isObject(e.data) || len(choices)*len(envelope) > maxBacklogBytes {
		return append(f.flush(out), e)
	}
	apart := make([]event, len(choices))
	for i, choice := range choices {
		apart[i] = e.withData(set(envelope, "choices", "["+choice.Raw+"]"))
		out = f.readChoice(out, apart[i], choice)
	}
	if slices.Equal(out[start:], apart) {
		return append(out[:start], e)
	}
	return out
}

func (f *chatTextFilter) readChoice(out []event, e event, choice gjson.Result) []event {
	index := int(choice.Get("index").Int())
	if f.holds[index] == nil {
		f.holds[index] = f.calls.newHold()
	}
	hold := f.holds[index]
	if hold.scanner == nil {
		return append(out, e)
	}
	delta, finish := choice.Get("delta"), choice.Get("finish_reason").Str
	if hasChatCalls(delta) || isChatCut(finish) || finish == "error" {
		return append(hold.giveUp(out), e)
	}
	content := delta.Get("content")
	text := strings.Join(textsOf(content), "")
	if text == "" && finish == "" || hold.passes(text) {
		return append(out, e)
	}
	held := heldEvent{event: e, text: []byte(text)}
	if text != "" {
		held.path = lastTextPath(content, chatDelta+".content")
		held.bare = finish == "" && hasOnlyText(delta) && choice.Get("logprobs").Type == gjson.Null
	}
	if _, _, err := e.parse(); err != nil || text != "" && gjson.Get(e.data, held.path).Str != text {
		return append(hold.giveUp(out), e)
	}
	out = hold.add(out, held)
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
func (f *chatTextFilter) end(out []event, index int) []event {
	hold := f.holds[index]
	_, calls := hold.take(index)
	out = hold.flush(out)
	if calls != nil {
		last := &out[len(out)-1]
		choice := f.calls.request.endInCalls(gjson.Get(last.data, "choices.0").Raw, "delta", calls)
		*last = last.withData(set(last.data, "choices.0", choice))
	}
	return out
}

// endUnfinished ends the choices of a complete stream that gave no finish reason.
func (f *chatTextFilter) endUnfinished(out []event) []event {
	for _, index := range slices.Sorted(maps.Keys(f.holds)) {
		out = f.end(out, index)
	}
	return out
}

func (f *chatTextFilter) flush(out []event) []event {
	for _, index := range slices.Sorted(maps.Keys(f.holds)) {
		out = f.holds[index].giveUp(out)
	}
	return out
}
