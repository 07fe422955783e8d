package proxy_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"
)

type chatDialect struct{ usualEnvelope }

func (chatDialect) String() string { return "chat" }

func (chatDialect) route(string, bool) string { return "/v1/chat/completions" }

func (chatDialect) keys() (history, limit string) { return "messages", "max_tokens" }

func (chatDialect) define(t tool) string {
	return `{"type":"function", "function":` + t.flat("parameters") + `}`
}

func (chatDialect) choice(name string) string {
	if name == "" {
		return `"required"`
	}
	return `{"type":"function","function":{"name":"` + name + `"}}`
}

func (chatDialect) results(calls []call, text string) (entries []string) {
	for _, c := range calls {
		entries = append(entries, `{"role":"tool","tool_call_id":`+quoted(c.id)+`,"content":`+quoted(text)+`}`)
	}
	return entries
}

func (chatDialect) hear(request gjson.Result) (h heard) {
	h.declare(request.Get("tools"))
	h.declare(request.Get("functions"))
	for _, name := range request.Get("[tool_choice.function.name,function_call.name,tool_choice.allowed_tools.tools.#.function.name]|@flatten").Array() {
		h.chosen = append(h.chosen, name.Str)
	}
	for _, m := range request.Get("messages").Array() {
		e := entry{role: m.Get("role").Str, text: plainText(m.Get("content")), answers: m.Get("tool_call_id").Str, calls: chatCalls(m)}
		e.thought = m.Get("reasoning_content").Str != ""
		for _, signature := range m.Get("reasoning_details.#.signature").Array() {
			e.signatures = append(e.signatures, signature.Str)
		}
		switch e.role {
		case "system":
			h.system += e.text
			continue
		case "function":
			e.answers = "legacy"
		}
		for i := range e.calls {
			e.calls[i].custom = false // results do not say which kind they answer
			if m.Get(fmt.Sprintf("tool_calls.%d.custom", i)).Exists() {
				e.calls[i].args = "{}"
			}
		}
		h.entries = append(h.entries, e)
	}
	return h
}

func chatCalls(message gjson.Result) (calls []call) {
	for _, c := range message.Get("tool_calls").Array() {
		custom := c.Get("type").Str == "custom"
		calls = append(calls, call{id: c.Get("id").Str, name: toolName(c), args: c.Get("function.arguments").Str + c.Get("custom.input").Str, custom: custom})
	}
	if c := message.Get("function_call"); c.IsObject() {
		calls = append(calls, call{id: "legacy", name: c.Get("name").Str, args: c.Get("arguments").Str})
	}
	return calls
}

func chatCallJSON(c call) string {
	if c.custom {
		return fmt.Sprintf(`{"id":%s,"type":"custom","custom":{"name":%s,"input":%s}}`, quoted(c.id), quoted(c.name), quoted(c.args))
	}
	return fmt.Sprintf(`{"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, quoted(c.id), quoted(c.name), quoted(c.args))
}

// chatMessage returns an assistant message with t's reasoning in the form of
// OpenRouter if it is signed, and of DeepSeek if not.
func chatMessage(t turn, legacy bool) string {
	message := `{"role":"assistant","content":null}`
	if t.text != "" {
		message = withField(message, "content", quoted(t.text))
	}
	if t.signature != "" {
		message = withField(message, "reasoning_details", chatDetail(t.reasoning, t.signature))
	} else if t.reasoning != "" {
		message = withField(message, "reasoning_content", quoted(t.reasoning))
	}
	for _, c := range t.calls {
		if legacy {
			return withField(message, "function_call", gjson.Get(chatCallJSON(c), "function").Raw)
		}
		message = withField(message, "tool_calls.-1", chatCallJSON(c))
	}
	return message
}

func chatDetail(text, signature string) string {
	return `[{"type":"reasoning.text","index":0,"text":` + quoted(text) + `,"signature":` + quoted(signature) + `}]`
}

func chatEnding(h heard, t turn) (finish, usage string, legacy bool) {
	legacy, finish = gjson.Get(h.body, "functions").Exists() && !gjson.Get(h.body, "tools").Exists(), "tool_calls"
	switch {
	case t.cut:
		finish = "length"
	case len(t.calls) == 0:
		finish = "stop"
	case legacy:
		finish = "function_call"
	}
	return finish, fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`, t.in, t.out, t.in+t.out), legacy
}

func (chatDialect) body(h heard, t turn) string {
	finish, usage, legacy := chatEnding(h, t)
	return fmt.Sprintf("{\n  \"id\": \"chatcmpl-%d\", \"object\": \"chat.completion\", \"x_vendor\": 1.50,\n"+
		`  "choices": [ {"index":0,"message":%s,"finish_reason":%q} ], "usage": %s}`+"\n", t.serial, chatMessage(t, legacy), finish, usage)
}

func (chatDialect) frames(h heard, t turn, deltas func(string) []string) (frames []string) {
	finish, usage, legacy := chatEnding(h, t)
	counts := gjson.Get(h.body, "stream_options.include_usage").Bool()
	chunk := func(choices, usage string) {
		data := fmt.Sprintf(`{"id":"chatcmpl-%d","object":"chat.completion.chunk","x_vendor":1.50,"choices":[%s]}`, t.serial, choices)
		if counts {
			data = withField(data, "usage", usage)
		}
		frames = append(frames, "data: "+data+"\n\n")
	}
	delta := func(fields string) { chunk(`{"index":0,"delta":{`+fields+`},"finish_reason":null}`, "null") }
	each := func(text string, send func(piece string)) {
		if text != "" {
			for _, piece := range deltas(text) {
				send(piece)
			}
		}
	}

	delta(`"role":"assistant","content":""`)
	if t.signature != "" {
		each(t.reasoning, func(piece string) { delta(`"reasoning_details":` + chatDetail(piece, "")) })
		delta(`"reasoning_details":` + chatDetail("", t.signature))
	} else {
		each(t.reasoning, func(piece string) { delta(`"reasoning_content":` + quoted(piece)) })
	}
	each(t.text, func(piece string) { delta(`"content":` + quoted(piece)) })
	for i, c := range t.calls {
		opening, more := withField(chatCallJSON(call{id: c.id, name: c.name, custom: c.custom}), "index", fmt.Sprint(i)), `"function":{"arguments":%s}`
		if c.custom {
			more = `"custom":{"input":%s}`
		}
		if legacy {
			delta(`"function_call":` + gjson.Get(opening, "function").Raw)
			each(c.args, func(piece string) { delta(`"function_call":{"arguments":` + quoted(piece) + `}`) })
			continue
		}
		delta(`"tool_calls":[` + opening + `]`)
		each(c.args, func(piece string) { delta(fmt.Sprintf(`"tool_calls":[{"index":%d,`+more+`}]`, i, quoted(piece))) })
	}
	chunk(`{"index":0,"delta":{},"finish_reason":"`+finish+`"}`, "null")
	if counts {
		chunk("", usage)
	}
	return append(frames, "data: [DONE]\n\n")
}

func (d chatDialect) readBody(t testing.TB, body string) seen {
	var completion openai.ChatCompletion
	if err := json.Unmarshal([]byte(body), &completion); err != nil {
		t.Fatalf("the SDK cannot read %s: %v", body, err)
	}
	var turns []turn
	for _, m := range gjson.Get(body, "choices.#.message").Array() {
		turns = append(turns, turn{
			reasoning: m.Get("reasoning_content").Str + m.Get("reasoning_details.0.text").Str,
			signature: m.Get("reasoning_details.0.signature").Str, calls: chatCalls(m),
		})
	}
	return d.seen(t, completion, turns)
}

// readStream adds to the Go SDK's rules those of Python's and Node's.
func (d chatDialect) readStream(t testing.TB, body string) seen {
	stream := ssestream.NewStream[openai.ChatCompletionChunk](ssestream.NewDecoder(&http.Response{Header: eventHeader, Body: io.NopCloser(strings.NewReader(body))}), nil)
	var sum openai.ChatCompletionAccumulator
	var turns []turn
	roles, finishes, usages := map[int64]int{}, map[int64]int{}, 0
	for stream.Next() {
		chunk := gjson.Parse(stream.Current().RawJSON())
		if !sum.AddChunk(stream.Current()) || usages > 0 {
			t.Fatalf("a chunk that the SDK refuses, or one after the usage: %s\nin %s", chunk.Raw, body)
		}
		if chunk.Get("usage").IsObject() {
			usages++
		}
		for _, choice := range chunk.Get("choices").Array() {
			i, delta := choice.Get("index").Int(), choice.Get("delta")
			for len(turns) <= int(i) {
				turns = append(turns, turn{})
			}
			if finishes[i] > 0 && delta.Exists() {
				t.Errorf("a delta after the finish: %s", chunk.Raw)
			}
			roles[i] += min(len(delta.Get("role").Str), 1)
			finishes[i] += min(len(choice.Get("finish_reason").Str), 1)
			addChatDelta(t, &turns[i], delta)
		}
	}
	if stream.Err() != nil {
		return seen{failure: gjson.Get(lastData(body), "error")}
	}
	for i := range turns {
		if roles[int64(i)] != 1 || finishes[int64(i)] != 1 {
			t.Errorf("choice %d has %d roles and %d finishes:\n%s", i, roles[int64(i)], finishes[int64(i)], body)
		}
	}
	if lastData(body) != "[DONE]" || strings.Count(body, "[DONE]") != 1 {
		t.Errorf("the stream does not end in its only [DONE]:\n%s", body)
	}
	return d.seen(t, sum.ChatCompletion, turns)
}

// addChatDelta joins every string, ids and names too, as Python does.
func addChatDelta(t testing.TB, sum *turn, delta gjson.Result) {
	sum.reasoning += delta.Get("reasoning_content").Str + delta.Get("reasoning_details.0.text").Str
	sum.signature += delta.Get("reasoning_details.0.signature").Str
	for _, fragment := range delta.Get("tool_calls").Array() {
		i := int(fragment.Get("index").Int())
		if i == len(sum.calls) && fragment.Get("type").Str != "" {
			sum.calls = append(sum.calls, call{custom: fragment.Get("type").Str == "custom"})
		}
		if i >= len(sum.calls) || !fragment.Get("index").Exists() {
			t.Fatalf("a call without its type, or its place in the list: %s", fragment.Raw)
		}
		sum.calls[i].id += fragment.Get("id").Str
		sum.calls[i].name += fragment.Get("function.name").Str + fragment.Get("custom.name").Str
		sum.calls[i].args += fragment.Get("function.arguments").Str + fragment.Get("custom.input").Str
	}
	if c := delta.Get("function_call"); c.IsObject() {
		if sum.calls == nil {
			sum.calls = []call{{id: "legacy"}}
		}
		sum.calls[0].name += c.Get("name").Str
		sum.calls[0].args += c.Get("arguments").Str
	}
}

func (chatDialect) seen(t testing.TB, completion openai.ChatCompletion, turns []turn) seen {
	if len(turns) == 0 || len(turns) != len(completion.Choices) {
		t.Fatalf("%d choices, of which the SDK has %d", len(turns), len(completion.Choices))
	}
	for i, choice := range completion.Choices {
		turns[i].text, turns[i].cut = choice.Message.Content, choice.FinishReason == "length"
		for j, c := range choice.Message.ToolCalls {
			if got := turns[i].calls[j]; got.id == "" || c.ID != got.id || !got.custom && (c.Function.Name != got.name || c.Function.Arguments != got.args) {
				t.Errorf("the Go SDK reads %+v, and Python's would read %+v", c, got)
			}
		}
		if len(turns[i].calls) == 0 && strings.Contains(choice.FinishReason, "call") {
			t.Errorf("no call, but the finish reason is %s", choice.FinishReason)
		}
	}
	first, usage := turns[0], completion.Usage
	first.in, first.out = int(usage.PromptTokens), int(usage.CompletionTokens)
	if usage.TotalTokens != int64(first.in+first.out) {
		t.Errorf("the usage does not add up: %+v", usage)
	}
	legacy := len(first.calls) > 0 && first.calls[0].id == "legacy"
	return seen{turn: first, others: turns[1:], id: cmp.Or(completion.ID, "none"), replay: []string{chatMessage(first, legacy)}}
}
