package proxy_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

func init() { everyDialect = append(everyDialect, ollamaDialect{}) }

// withOllama is for the cases of calls in text, which the models on such a server write most.
var withOllama = append(slices.Clone(dialects), ollamaDialect{})

// ollamaDialect has a server that gives ids, and a client that drops them as Ollama's Python client does.
type ollamaDialect struct{ usualEnvelope }

func (ollamaDialect) String() string { return "ollama" }

func (ollamaDialect) route(string, bool) string { return "/api/chat" }

func (ollamaDialect) keys() (history, limit string) { return "messages", "max_tokens" }

func (ollamaDialect) lacks() []feature {
	return []feature{callIDs, rawArguments, toolChoice, signedReasoning, serverEvents, references}
}

// native names a large model and asks for a large window, unless the scene has its own.
func (ollamaDialect) native(request string) string {
	request = strings.Replace(request, `"some-model"`, `"some-model:405b"`, 1)
	if !gjson.Get(request, "options").Exists() {
		request = withField(request, "options.num_ctx", "100000000")
	}
	request = withField(request, "options.num_predict", gjson.Get(request, "max_tokens").Raw)
	if gjson.Get(request, "response_format").Exists() {
		request = withField(request, "format", `"json"`)
	}
	if gjson.Get(request, "stream").Bool() {
		request, _ = sjson.Delete(request, "stream")
	}
	for _, key := range []string{"max_tokens", "response_format", "tool_choice", "parallel_tool_calls"} {
		request, _ = sjson.Delete(request, key)
	}
	return request
}

func (ollamaDialect) streams(_ string, request gjson.Result) bool {
	return request.Get("stream").Type != gjson.False
}

func (ollamaDialect) contentType(_ string, streamed bool) string {
	return map[bool]string{false: "application/json; charset=utf-8", true: "application/x-ndjson"}[streamed]
}

func (ollamaDialect) heartbeat() string { return `"content":""},"done":false}` }

func (ollamaDialect) readFailure(reply result) gjson.Result {
	if message := gjson.Get(reply.body, "error"); message.Type == gjson.String {
		return gjson.Parse(withField(reply.body, "message", message.Raw))
	}
	return gjson.Get(reply.body, "error")
}

func (ollamaDialect) define(t tool) string { return chatDialect{}.define(t) }

func (ollamaDialect) choice(string) string { return "null" }

func (ollamaDialect) results(calls []call, text string) (entries []string) {
	for _, c := range calls {
		entries = append(entries, `{"role":"tool","tool_name":`+quoted(c.name)+`,"content":`+quoted(text)+`}`)
	}
	return entries
}

func (ollamaDialect) hear(request gjson.Result) (h heard) {
	h.declare(request.Get("tools"))
	for i, m := range request.Get("messages").Array() {
		e := entry{
			role: m.Get("role").Str, text: m.Get("content").Str, calls: ollamaCalls(m), thought: m.Get("thinking").Str != "",
			answers: m.Get("tool_call_id").Str, answersTool: m.Get("tool_name").Str,
		}
		switch {
		case e.role == "system":
			h.system += e.text
			continue
		case i == 0: // Without a system message, the first one has the proxy's instructions.
			_, h.system, _ = strings.Cut(e.text, "\n\n")
		}
		h.entries = append(h.entries, e)
	}
	return h
}

func ollamaCalls(message gjson.Result) (calls []call) {
	for _, c := range message.Get("tool_calls").Array() {
		calls = append(calls, call{id: c.Get("id").Str, name: c.Get("function.name").Str, args: c.Get("function.arguments").Raw})
	}
	return calls
}

// ollamaMessage numbers the calls from first.
func ollamaMessage(t turn, first int) string {
	message := `{"role":"assistant","content":` + quoted(t.text) + `}`
	if t.reasoning != "" {
		message = withField(message, "thinking", quoted(t.reasoning))
	}
	for i, c := range t.calls {
		written := fmt.Sprintf(`{"id":%s,"function":{"index":%d,"name":%s,"arguments":%s}}`, quoted(c.id), first+i, quoted(c.name), c.args)
		message = withField(message, "tool_calls.-1", strings.Replace(written, `"id":"",`, "", 1))
	}
	return message
}

func ollamaLine(message, rest string) string {
	return `{"model":"m","created_at":"2027-01-01T12:00:00Z","x_vendor":1.50,"message":` + message + `,"done":` + rest + "}\n"
}

func ollamaEnd(message string, t turn) string {
	reason := map[bool]string{false: "stop", true: "length"}[t.cut]
	return ollamaLine(message, fmt.Sprintf(`true,"done_reason":%q,"total_duration":5000000000,"prompt_eval_count":%d,"eval_count":%d`, reason, t.in, t.out))
}

func (ollamaDialect) body(_ heard, t turn) string { return ollamaEnd(ollamaMessage(t, 0), t) }

func (ollamaDialect) frames(_ heard, t turn, deltas func(string) []string) (frames []string) {
	add := func(piece turn, first int) {
		if piece.text+piece.reasoning != "" || piece.calls != nil {
			frames = append(frames, ollamaLine(ollamaMessage(piece, first), "false"))
		}
	}
	for _, piece := range deltas(t.reasoning) {
		add(turn{reasoning: piece}, 0)
	}
	for _, piece := range deltas(t.text) {
		add(turn{text: piece}, 0)
	}
	for i, c := range t.calls {
		add(turn{calls: []call{c}}, i)
	}
	return append(frames, ollamaEnd(ollamaMessage(turn{}, 0), t))
}

func (d ollamaDialect) readBody(t testing.TB, body string) seen {
	return d.readLines(t, []string{body})
}

func (d ollamaDialect) readStream(t testing.TB, body string) seen {
	return d.readLines(t, strings.Split(strings.TrimSuffix(body, "\n"), "\n"))
}

// readLines holds each line to the types of Ollama's Go client.
func (d ollamaDialect) readLines(t testing.TB, lines []string) seen {
	var sum turn
	for i, line := range lines {
		var reply struct {
			Error   string
			Done    bool
			Reason  string `json:"done_reason"`
			In      int    `json:"prompt_eval_count"`
			Out     int    `json:"eval_count"`
			Message struct {
				Role, Content, Thinking string
				Calls                   []struct {
					Function struct {
						Index     int
						Arguments map[string]json.RawMessage
					}
				} `json:"tool_calls"`
			}
		}
		if err := json.Unmarshal([]byte(line), &reply); err != nil {
			t.Fatalf("the client cannot read %s: %v", line, err)
		}
		if reply.Error != "" {
			return seen{failure: d.readFailure(result{body: line})}
		}
		if reply.Done != (i == len(lines)-1) || reply.Message.Role != "assistant" {
			t.Errorf("line %d of %d is %s", i+1, len(lines), line)
		}
		for j, c := range reply.Message.Calls {
			if c.Function.Index != len(sum.calls)+j || c.Function.Arguments == nil {
				t.Errorf("a call is out of place, or has no arguments: %s", line)
			}
		}
		sum.calls = append(sum.calls, ollamaCalls(gjson.Get(line, "message"))...)
		sum.text, sum.reasoning = sum.text+reply.Message.Content, sum.reasoning+reply.Message.Thinking
		sum.cut, sum.in, sum.out = reply.Reason == "length", reply.In, reply.Out
	}
	replay := ollamaMessage(sum, 0)
	for i := range sum.calls {
		replay, _ = sjson.Delete(replay, fmt.Sprintf("tool_calls.%d.id", i))
	}
	return seen{turn: sum, id: "none", replay: []string{replay}}
}
