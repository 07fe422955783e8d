package proxy_test

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

func init() { everyDialect = append(everyDialect, converseDialect{}, invokeDialect{}) }

// awsEnvelope has Amazon's frames and errors.
type awsEnvelope struct{}

func (awsEnvelope) streams(path string, _ gjson.Result) bool {
	return strings.Contains(path, "-stream")
}

func (awsEnvelope) contentType(_ string, streamed bool) string {
	if streamed {
		return "application/vnd.amazon.eventstream"
	}
	return "application/json"
}

func (awsEnvelope) split(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) >= 4 && len(data) >= int(binary.BigEndian.Uint32(data)) {
		return int(binary.BigEndian.Uint32(data)), data[:binary.BigEndian.Uint32(data)], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, bufio.ErrFinalToken
	}
	return 0, nil, nil
}

// readFailure also takes the errors that a scripted model writes in Anthropic's shape.
func (awsEnvelope) readFailure(reply result) gjson.Result {
	if reply.header.Get("X-Amzn-ErrorType") == "" {
		return gjson.Get(reply.body, "error")
	}
	return gjson.Parse(reply.body)
}

// awsFrame returns a frame whose kind is "event" or "exception".
func awsFrame(kind, name, payload string) string {
	var frame strings.Builder
	message := eventstream.Message{Payload: []byte(payload)}
	message.Headers.Set(":message-type", eventstream.StringValue(kind))
	message.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	_ = eventstream.NewEncoder().Encode(&frame, message)
	return frame.String()
}

// readFrames hands over each event of a stream. It returns the exception that ends it, if one does, with its type.
func readFrames(t testing.TB, body string, event func(name string, payload gjson.Result)) (exception gjson.Result) {
	for stream := strings.NewReader(body); stream.Len() > 0; {
		message, err := eventstream.NewDecoder().Decode(stream, nil)
		if err != nil || !json.Valid(message.Payload) || exception.Exists() {
			t.Fatalf("the SDK cannot read %q: %v", body, err)
		}
		if message.Headers.Get(":message-type").String() == "event" {
			event(message.Headers.Get(":event-type").String(), gjson.ParseBytes(message.Payload))
		} else {
			exception = gjson.Parse(withField(string(message.Payload), "type", quoted(message.Headers.Get(":exception-type").String())))
		}
	}
	return exception
}

var chunkBytes = regexp.MustCompile(`\{"bytes":"([^"]*)"`)

// legible returns a text with the chunks of InvokeModel's stream decoded, if it has any.
func legible(text string) string {
	if !strings.Contains(text, `{"bytes":"`) {
		return text
	}
	return chunkBytes.ReplaceAllStringFunc(text, func(chunk string) string {
		decoded, _ := base64.StdEncoding.DecodeString(chunk[len(`{"bytes":"`) : len(chunk)-1])
		return string(decoded)
	})
}

func withoutFields(object string, keys ...string) string {
	for _, key := range keys {
		object, _ = sjson.Delete(object, key)
	}
	return object
}

// claudeFallback has the methods of invokeDialect that awsEnvelope lacks.
type claudeFallback struct{ messagesDialect }

// invokeDialect is Messages on InvokeModel.
type invokeDialect struct {
	awsEnvelope
	claudeFallback
}

func (invokeDialect) String() string { return "messages-invoke" }

func (invokeDialect) route(model string, stream bool) string {
	return "/model/" + url.QueryEscape(model) + map[bool]string{false: "/invoke", true: "/invoke-with-response-stream"}[stream]
}

func (invokeDialect) native(request string) string {
	return withField(withoutFields(request, "model", "stream"), "anthropic_version", `"bedrock-2023-05-31"`)
}

func (invokeDialect) heartbeat() string { return `{"type":"ping"` }

func (invokeDialect) lacks() []feature { return []feature{serverEvents} }

func (d invokeDialect) frames(h heard, t turn, deltas func(string) []string) []string {
	frames := d.messagesDialect.frames(h, t, deltas)
	for i, frame := range frames {
		frames[i] = awsFrame("event", "chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(lastData(frame)))+`","p":"abc"}`)
	}
	return frames
}

func (d invokeDialect) readStream(t testing.TB, body string) seen {
	var events strings.Builder
	exception := readFrames(t, body, func(name string, payload gjson.Result) {
		data, err := base64.StdEncoding.DecodeString(payload.Get("bytes").Str)
		if name != "chunk" || err != nil {
			t.Fatalf("an event %s: %v", name, err)
		}
		fmt.Fprintf(&events, "event: %s\ndata: %s\n\n", gjson.GetBytes(data, "type").Str, strings.ReplaceAll(string(data), "\n", " "))
	})
	if exception.Exists() {
		return seen{failure: exception}
	}
	return d.messagesDialect.readStream(t, events.String())
}

type converseDialect struct{ awsEnvelope }

func (converseDialect) String() string { return "converse" }

func (converseDialect) route(model string, stream bool) string {
	return "/model/" + url.QueryEscape(model) + map[bool]string{false: "/converse", true: "/converse-stream"}[stream]
}

func (converseDialect) native(request string) string {
	given := gjson.Parse(request)
	request = withoutFields(request, "model", "stream", "stream_options", "tools", "tool_choice", "parallel_tool_calls", "max_tokens", "response_format")
	request = withField(request, "toolConfig.tools", given.Get("tools").Raw)
	request = withField(request, "toolConfig.toolChoice", strings.Replace(given.Get("tool_choice").Raw, `{"type":"auto"}`, `{"auto":{}}`, 1))
	return withField(withField(request, "inferenceConfig.maxTokens", given.Get("max_tokens").Raw), "outputConfig.textFormat", given.Get("response_format").Raw)
}

func (converseDialect) message(role, text string) string {
	return `{"role":"` + role + `","content":[{"text":` + quoted(text) + `}]}`
}

func (converseDialect) toolsKey() string { return "toolConfig" }

func (converseDialect) heartbeat() string { return "keepAlive" }

func (converseDialect) lacks() []feature { return []feature{serverEvents} }

func (converseDialect) keys() (history, limit string) { return "messages", "max_tokens" }

func (converseDialect) define(t tool) string {
	return `{"toolSpec": ` + t.flat("inputSchema.json") + `}`
}

func (converseDialect) choice(name string) string {
	if name == "" {
		return `{"any":{}}`
	}
	return `{"tool":{"name":"` + name + `"}}`
}

func (converseDialect) results(calls []call, text string) []string {
	var blocks []string
	for _, c := range calls {
		blocks = append(blocks, `{"toolResult":{"toolUseId":`+quoted(c.id)+`,"content":[{"text":`+quoted(text)+`}]}}`)
	}
	return []string{`{"role":"user","content":` + jsonList(blocks...) + `}`}
}

func (converseDialect) hear(request gjson.Result) (h heard) {
	config := request.Get("toolConfig")
	for _, tool := range config.Get("tools").Array() {
		if !tool.Get("cachePoint").Exists() {
			h.tools, h.definitions = append(h.tools, tool.Get("*.name").Str), append(h.definitions, tool.Raw)
		}
	}
	h.declare(request.Get("additionalModelRequestFields.tools"))
	h.system = plainText(request.Get("system"))
	if name := config.Get("toolChoice.tool.name"); name.Exists() {
		h.chosen = append(h.chosen, name.Str)
	}
	if config.Exists() && (config.Get("tools").Raw == "[]" || !config.Get("tools").Exists()) {
		h.objection = "toolConfig.tools must have length greater than or equal to 1."
	}
	for _, m := range request.Get("messages").Array() {
		e := entry{role: m.Get("role").Str, text: plainText(m.Get("content"))}
		if m.Get("content.#").Int() == 0 {
			e.role = "blank"
		}
		for _, block := range m.Get("content").Array() {
			use, result := block.Get("toolUse"), block.Get("toolResult")
			switch {
			case block.Get("text").Exists() && strings.TrimSpace(block.Get("text").Str) == "":
				e.role = "blank"
			case block.Get("reasoningContent").Exists():
				e.thought, e.signatures = true, append(e.signatures, block.Get("reasoningContent.reasoningText.signature").Str)
			case block.Get("toolAddition").Exists():
				h.chosen = append(h.chosen, block.Get("toolAddition.tool.name").Str)
			case (use.Exists() || result.Exists()) && !config.Exists():
				h.objection = "The toolConfig field must be defined when using toolUse and toolResult content blocks."
			case use.Exists() && !use.Get("type").Exists():
				e.calls = append(e.calls, call{id: use.Get("toolUseId").Str, name: use.Get("name").Str, args: use.Get("input").Raw})
			case result.Exists() && e.role == "user":
				h.entries = append(h.entries, entry{role: "tool", answers: result.Get("toolUseId").Str, text: plainText(result.Get("content"))})
			}
		}
		if e.role != "user" || e.text != "" {
			h.entries = append(h.entries, e)
		}
	}
	return h
}

func converseUsage(t turn) string {
	return fmt.Sprintf(`"usage":{"inputTokens":%d,"outputTokens":%d,"totalTokens":%d}`, t.in, t.out, t.in+t.out)
}

func (converseDialect) body(_ heard, t turn) string {
	var blocks []string
	if t.reasoning != "" {
		blocks = append(blocks, `{"reasoningContent":{"reasoningText":{"text":`+quoted(t.reasoning)+`,"signature":`+quoted(cmp.Or(t.signature, "c2ln"))+`}}}`)
	}
	if t.text != "" {
		blocks = append(blocks, `{"text":`+quoted(t.text)+`}`)
	}
	for _, c := range t.calls {
		if !json.Valid([]byte(c.args)) {
			c.args = quoted(c.args) // A whole reply can hold it only as a string.
		}
		blocks = append(blocks, fmt.Sprintf(`{"toolUse":{"input":%s,"name":%s,"toolUseId":%s}}`, c.args, quoted(c.name), quoted(c.id)))
	}
	return fmt.Sprintf(`{"metrics":{"latencyMs":1.50e2}, "output":{"message":{"content":%s,"role":"assistant"}},"stopReason":%q,%s}`,
		jsonList(blocks...), messagesStop(t), converseUsage(t))
}

// converseFrame returns an event with the padding that Bedrock adds.
func converseFrame(name, fields string) string {
	return awsFrame("event", name, `{"p":"abc",`+fields+`}`)
}

func (converseDialect) frames(_ heard, t turn, deltas func(string) []string) []string {
	frames, index := []string{converseFrame("messageStart", `"role":"assistant"`)}, 0
	add := func(name, fields string) {
		frames = append(frames, converseFrame(name, fmt.Sprintf(`"contentBlockIndex":%d%s`, index, fields)))
	}
	block := func(path, text, signature string) {
		for _, piece := range deltas(text) {
			add("contentBlockDelta", `,"delta":`+withField("{}", path, quoted(piece)))
		}
		if signature != "" {
			add("contentBlockDelta", `,"delta":{"reasoningContent":{"signature":`+quoted(signature)+`}}`)
		}
		add("contentBlockStop", "")
		index++
	}
	if t.reasoning != "" {
		block("reasoningContent.text", t.reasoning, cmp.Or(t.signature, "c2ln"))
	}
	if t.text != "" {
		block("text", t.text, "")
	}
	for _, c := range t.calls {
		add("contentBlockStart", `,"start":{"toolUse":{"name":`+quoted(c.name)+`,"toolUseId":`+quoted(c.id)+`}}`)
		block("toolUse.input", c.args, "")
	}
	return append(frames, converseFrame("messageStop", `"stopReason":"`+messagesStop(t)+`"`), converseFrame("metadata", converseUsage(t)))
}

func (converseDialect) readBody(t testing.TB, body string) seen {
	if !json.Valid([]byte(body)) {
		t.Fatalf("the SDK cannot read %s", body)
	}
	reply := gjson.Parse(body)
	message, usage, stop := reply.Get("output.message"), reply.Get("usage"), reply.Get("stopReason").Str
	s := seen{id: "unnamed", replay: []string{message.Raw}}
	s.in, s.out, s.cut = int(usage.Get("inputTokens").Int()), int(usage.Get("outputTokens").Int()), stop == "max_tokens"
	for _, block := range message.Get("content").Array() {
		s.text, s.reasoning = s.text+block.Get("text").Str, s.reasoning+block.Get("reasoningContent.reasoningText.text").Str
		if use := block.Get("toolUse"); use.Exists() && !use.Get("type").Exists() {
			s.calls = append(s.calls, call{id: use.Get("toolUseId").Str, name: use.Get("name").Str, args: use.Get("input").Raw})
		}
	}
	if !s.cut && (len(s.calls) > 0) != (stop == "tool_use") || usage.Get("totalTokens").Int() < int64(s.in+s.out) {
		t.Errorf("the stop reason or the total is wrong in %s", body)
	}
	return s
}

// readStream joins the events as agents' frameworks do: one message, whose blocks are numbered from zero and never interleave.
func (d converseDialect) readStream(t testing.TB, body string) seen {
	follows := map[string]string{
		"": "messageStart", "messageStart": "contentBlockStart contentBlockDelta messageStop", "messageStop": "metadata",
		"contentBlockStart": "contentBlockDelta contentBlockStop", "contentBlockDelta": "contentBlockDelta contentBlockStop",
		"contentBlockStop": "contentBlockStart contentBlockDelta messageStop",
	}
	var blocks []string
	reply, block, last, texts := "{}", "{}", "", map[string]string{}
	exception := readFrames(t, body, func(name string, event gjson.Result) {
		if name == "keepAlive" {
			return
		}
		if index := event.Get("contentBlockIndex"); !strings.Contains(follows[last], name) || index.Exists() && int(index.Int()) != len(blocks) {
			t.Fatalf("%s %s after %q in %q", name, event.Raw, last, body)
		}
		last, block = name, cmp.Or(event.Get("start").Raw, block)
		for _, path := range []string{"text", "toolUse.input", "reasoningContent.text", "reasoningContent.signature"} {
			if piece := event.Get("delta." + path); piece.Exists() {
				texts[strings.Replace(path, "Content.", "Content.reasoningText.", 1)] += piece.Str
			}
		}
		if name == "contentBlockStop" {
			for path, text := range texts {
				block = withField(block, path, quoted(text))
			}
			if gjson.Get(block, "toolUse").Exists() {
				block = withField(block, "toolUse.input", cmp.Or(texts["toolUse.input"], "{}"))
			}
			blocks, block, texts = append(blocks, block), "{}", map[string]string{}
		}
		reply = withField(withField(reply, "stopReason", event.Get("stopReason").Raw), "usage", event.Get("usage").Raw)
	})
	if exception.Exists() {
		return seen{failure: exception}
	}
	if last != "metadata" {
		t.Errorf("the stream ends in %q: %q", last, body)
	}
	return d.readBody(t, withField(reply, "output.message", `{"role":"assistant","content":`+jsonList(blocks...)+`}`))
}
