package proxy_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
	"github.com/tidwall/gjson"
)

type messagesDialect struct{ usualEnvelope }

func (messagesDialect) String() string { return "messages" }

func (messagesDialect) route(string, bool) string { return "/v1/messages" }

func (messagesDialect) heartbeat() string { return `data: {"type":"ping"` }

func (messagesDialect) keys() (history, limit string) { return "messages", "max_tokens" }

func (messagesDialect) define(t tool) string { return t.flat("input_schema") }

func (messagesDialect) choice(name string) string {
	if name == "" {
		return `{"type":"any"}`
	}
	return `{"type":"tool","name":"` + name + `"}`
}

func (messagesDialect) results(calls []call, text string) []string {
	var blocks []string
	for _, c := range calls {
		blocks = append(blocks, `{"type":"tool_result","tool_use_id":`+quoted(c.id)+`,"content":`+quoted(text)+`}`)
	}
	return []string{`{"role":"user","content":` + jsonList(blocks...) + `}`}
}

func (messagesDialect) hear(request gjson.Result) (h heard) {
	h.declare(request.Get("tools"))
	h.system = plainText(request.Get("system"))
	for _, name := range request.Get("[tool_choice.name,messages.@dig:tool_name]|@flatten").Array() {
		h.chosen = append(h.chosen, name.Str)
	}
	for _, m := range request.Get("messages").Array() {
		e := entry{role: m.Get("role").Str, text: plainText(m.Get("content"))}
		for _, block := range m.Get("content").Array() {
			switch block.Get("type").Str {
			case "text":
				if strings.TrimSpace(block.Get("text").Str) == "" {
					e.role = "blank"
				}
			case "thinking":
				e.thought, e.signatures = true, append(e.signatures, block.Get("signature").Str)
			case "tool_use":
				e.calls = append(e.calls, call{id: block.Get("id").Str, name: block.Get("name").Str, args: block.Get("input").Raw})
			case "tool_result":
				h.entries = append(h.entries, entry{role: "tool", answers: block.Get("tool_use_id").Str, text: plainText(block.Get("content"))})
			}
		}
		if e.role != "user" || e.text != "" {
			h.entries = append(h.entries, e)
		}
	}
	return h
}

func messagesStop(t turn) string {
	switch {
	case t.cut:
		return "max_tokens"
	case len(t.calls) > 0:
		return "tool_use"
	}
	return "end_turn"
}

func toolUse(c call, input string) string {
	return fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`, quoted(c.id), quoted(c.name), input)
}

func (messagesDialect) body(_ heard, t turn) string {
	var blocks []string
	if t.reasoning != "" {
		blocks = append(blocks, `{"type":"thinking","thinking":`+quoted(t.reasoning)+`,"signature":`+quoted(cmp.Or(t.signature, "c2ln"))+`}`)
	}
	if t.text != "" {
		blocks = append(blocks, `{"type":"text","text":`+quoted(t.text)+`}`)
	}
	for _, c := range t.calls {
		if !json.Valid([]byte(c.args)) {
			c.args = "{}" // a whole message cannot hold anything else
		}
		blocks = append(blocks, toolUse(c, c.args))
	}
	return fmt.Sprintf(`{"id":"msg_%d", "type":"message","role":"assistant","x_vendor":1.50,"content":%s,"stop_reason":%q,"stop_sequence":null,`+
		`"usage":{"input_tokens":%d,"output_tokens":%d}}`, t.serial, jsonList(blocks...), messagesStop(t), t.in, t.out)
}

// typedFrame returns an event of Messages or Responses. fields is empty or starts with a comma.
func typedFrame(kind, fields string) string {
	return "event: " + kind + "\ndata: {\"type\":\"" + kind + `"` + fields + "}\n\n"
}

func (messagesDialect) frames(_ heard, t turn, deltas func(string) []string) []string {
	frames := []string{
		typedFrame("message_start", fmt.Sprintf(`,"message":{"id":"msg_%d","type":"message","role":"assistant","content":[],"stop_reason":null,`+
			`"usage":{"input_tokens":%d,"output_tokens":1}}  `, t.serial, t.in)),
		typedFrame("ping", ""),
	}
	index := 0
	block := func(start, kind, key, text, signature string) {
		at := fmt.Sprintf(`,"index":%d`, index)
		frames = append(frames, typedFrame("content_block_start", at+`,"content_block":`+start))
		for _, piece := range deltas(text) {
			frames = append(frames, typedFrame("content_block_delta", fmt.Sprintf(`%s,"delta":{"type":%q,%q:%s}`, at, kind, key, quoted(piece))))
		}
		if signature != "" {
			frames = append(frames, typedFrame("content_block_delta", at+`,"delta":{"type":"signature_delta","signature":`+quoted(signature)+`}`))
		}
		frames, index = append(frames, typedFrame("content_block_stop", at+"  ")), index+1
	}
	if t.reasoning != "" {
		block(`{"type":"thinking","thinking":"","signature":""}`, "thinking_delta", "thinking", t.reasoning, cmp.Or(t.signature, "c2ln"))
	}
	if t.text != "" {
		block(`{"type":"text","text":""}`, "text_delta", "text", t.text, "")
	}
	for _, c := range t.calls {
		block(toolUse(c, "{}"), "input_json_delta", "partial_json", c.args, "")
	}
	return append(frames,
		typedFrame("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q,"stop_sequence":null},"usage":{"output_tokens":%d}`, messagesStop(t), t.out)),
		typedFrame("message_stop", ""))
}

func (d messagesDialect) readBody(t testing.TB, body string) seen {
	var message anthropic.Message
	if err := json.Unmarshal([]byte(body), &message); err != nil {
		t.Fatalf("the SDK cannot read %s: %v", body, err)
	}
	return d.seen(t, message)
}

// readStream adds to the Go SDK's rules those of TypeScript's: one message,
// whose blocks never interleave.
func (d messagesDialect) readStream(t testing.TB, body string) seen {
	checkEventNames(t, body)
	stream := ssestream.NewStream[anthropic.MessageStreamEventUnion](ssestream.NewDecoder(&http.Response{Header: eventHeader, Body: io.NopCloser(strings.NewReader(body))}), nil)
	follows := map[string]string{
		"": "message_start", "message_start": "content_block_start message_delta", "message_delta": "message_stop",
		"content_block_start": "content_block_delta content_block_stop", "content_block_delta": "content_block_delta content_block_stop",
		"content_block_stop": "content_block_start message_delta",
	}
	var message anthropic.Message
	last := ""
	for stream.Next() {
		event := stream.Current()
		err := message.Accumulate(event)
		if err != nil || !strings.Contains(follows[last], event.Type) || strings.HasPrefix(event.Type, "content") && int(event.Index) != len(message.Content)-1 {
			t.Fatalf("%s after %q (%v) in:\n%s", event.RawJSON(), last, err, body)
		}
		last = event.Type
	}
	if stream.Err() != nil {
		return seen{failure: gjson.Get(lastData(body), "error")}
	}
	if last != "message_stop" {
		t.Errorf("the stream ends in %q:\n%s", last, body)
	}
	return d.seen(t, message)
}

func (messagesDialect) seen(t testing.TB, message anthropic.Message) seen {
	s := seen{id: message.ID, replay: []string{`{"role":"assistant","content":` + gjson.Get(message.RawJSON(), "content").Raw + `}`}}
	s.in, s.out, s.cut = int(message.Usage.InputTokens), int(message.Usage.OutputTokens), message.StopReason == "max_tokens"
	for _, block := range message.Content {
		s.text, s.reasoning = s.text+block.Text, s.reasoning+block.Thinking
		if block.Type == "tool_use" {
			s.calls = append(s.calls, call{id: block.ID, name: block.Name, args: string(block.Input)})
		}
	}
	if !s.cut && (len(s.calls) > 0) != (message.StopReason == "tool_use") {
		t.Errorf("%d calls, but the stop reason is %s", len(s.calls), message.StopReason)
	}
	return s
}
