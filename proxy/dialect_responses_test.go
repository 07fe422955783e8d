package proxy_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"
)

type responsesDialect struct{ usualEnvelope }

func (responsesDialect) String() string { return "responses" }

func (responsesDialect) route(string, bool) string { return "/v1/responses" }

// heartbeat is an event, since Codex counts only those that have data.
func (responsesDialect) heartbeat() string { return `data: {"type":"keepalive"` }

func (responsesDialect) keys() (history, limit string) { return "input", "max_output_tokens" }

func (responsesDialect) define(t tool) string {
	return `{"type":"function",` + t.flat("parameters")[1:]
}

func (responsesDialect) choice(name string) string {
	if name == "" {
		return `"required"`
	}
	return `{"type":"function","name":"` + name + `"}`
}

// itemKind returns the type of c's item, and the key of its arguments.
func itemKind(c call) (kind, key string) {
	if c.custom {
		return "custom_tool_call", "input"
	}
	return "function_call", "arguments"
}

func (responsesDialect) results(calls []call, text string) (entries []string) {
	for _, c := range calls {
		kind, _ := itemKind(c)
		entries = append(entries, `{"type":"`+kind+`_output","call_id":`+quoted(c.id)+`,"output":`+quoted(text)+`}`)
	}
	return entries
}

func (responsesDialect) hear(request gjson.Result) (h heard) {
	h.declare(request.Get("tools"))
	h.declare(request.Get("input.#.tools|@flatten"))
	for _, name := range request.Get("[tool_choice.name,tool_choice.tools.#.name]|@flatten").Array() {
		h.chosen = append(h.chosen, name.Str)
	}
	h.system, h.entries = request.Get("instructions").Str, hearItems(request.Get("input"))
	return h
}

func hearItems(items gjson.Result) (entries []entry) {
	if items.Type == gjson.String {
		return []entry{{role: "user", text: items.Str}}
	}
	for _, item := range items.Array() {
		e := entry{id: item.Get("id").Str, role: item.Get("role").Str, text: plainText(item.Get("content"))}
		switch kind := item.Get("type").Str; kind {
		case "item_reference":
			e.role = "reference"
		case "reasoning":
			e.thought, e.signatures = true, []string{item.Get("encrypted_content").Str}
		case "function_call", "custom_tool_call":
			e.calls = []call{{
				id: item.Get("call_id").Str, namespace: item.Get("namespace").Str, name: item.Get("name").Str,
				args: item.Get("arguments").Str + item.Get("input").Str, custom: kind == "custom_tool_call",
			}}
		case "function_call_output", "custom_tool_call_output":
			e.role, _, _ = strings.Cut(kind, "_")
			e.answers, e.text = item.Get("call_id").Str, item.Get("output").Str
		}
		entries = append(entries, e)
	}
	return entries
}

func outputItems(t turn) (items []string) {
	if t.reasoning != "" {
		summary := `{"type":"summary_text","text":` + quoted(t.reasoning) + `}`
		if t.quiet {
			summary = ""
		}
		items = append(items, fmt.Sprintf(`{"id":"rs_%d","type":"reasoning","summary":[%s],"encrypted_content":%q}`, t.serial, summary, cmp.Or(t.signature, "ZW5j")))
	}
	if t.text != "" {
		items = append(items, fmt.Sprintf(`{"id":"msg_%d","type":"message","status":"completed","role":"assistant",`+
			`"content":[{"type":"output_text","text":%s,"annotations":[]}]}`, t.serial, quoted(t.text)))
	}
	for i, c := range t.calls {
		kind, key := itemKind(c)
		item := fmt.Sprintf(`{"id":"fc_%d_%d","type":%q,"status":"completed","call_id":%s,"name":%s,%q:%s}`, t.serial, i, kind, quoted(c.id), quoted(c.name), key, quoted(c.args))
		if c.namespace != "" {
			item = withField(item, "namespace", quoted(c.namespace))
		}
		items = append(items, item)
	}
	return items
}

// responseObject echoes the request, as the API does.
func responseObject(h heard, t turn, status, rest string) string {
	echo := func(key string) string { return fmt.Sprintf("%q:%s", key, cmp.Or(gjson.Get(h.body, key).Raw, "null")) }
	return fmt.Sprintf(`{"id":"resp_%d", "object":"response","status":%q,"x_vendor":1.50,%s,%s,%s,%s}`,
		t.serial, status, echo("instructions"), echo("previous_response_id"), echo("tools"), rest)
}

func (responsesDialect) body(h heard, t turn) string {
	rest := fmt.Sprintf(`"output":%s,"usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}`, jsonList(outputItems(t)...), t.in, t.out, t.in+t.out)
	if t.cut {
		return responseObject(h, t, "incomplete", rest+`,"incomplete_details":{"reason":"max_output_tokens"}`)
	}
	return responseObject(h, t, "completed", rest)
}

func (d responsesDialect) frames(h heard, t turn, deltas func(string) []string) (frames []string) {
	add := func(kind, fields string) {
		frames = append(frames, typedFrame("response."+kind, fmt.Sprintf(`,"sequence_number":%d%s`, len(frames), fields)))
	}
	add("created", `,"response":`+responseObject(h, t, "in_progress", `"output":[]`))
	add("in_progress", `,"response":`+responseObject(h, t, "in_progress", `"output":[]`))
	for i, item := range outputItems(t) {
		at := fmt.Sprintf(`,"output_index":%d`, i)
		in := at + `,"item_id":` + gjson.Get(item, "id").Raw
		stream := func(family, where, key, text string) {
			for _, piece := range deltas(text) {
				add(family+".delta", in+where+`,"delta":`+quoted(piece))
			}
			add(family+".done", in+where+`,"`+key+`":`+quoted(text))
		}
		switch e := hearItems(gjson.Parse(jsonList(item)))[0]; {
		case e.thought:
			add("output_item.added", at+`,"item":`+withField(withField(item, "summary", "[]"), "encrypted_content", "null"))
			if !t.quiet {
				add("reasoning_summary_part.added", in+`,"summary_index":0,"part":{"type":"summary_text","text":""}`)
				stream("reasoning_summary_text", `,"summary_index":0`, "text", t.reasoning)
			}
		case e.calls == nil:
			add("output_item.added", at+`,"item":`+withField(item, "content", "[]"))
			add("content_part.added", in+`,"content_index":0,"part":{"type":"output_text","text":"","annotations":[]}`)
			stream("output_text", `,"content_index":0`, "text", t.text)
			add("content_part.done", in+`,"content_index":0,"part":`+gjson.Get(item, "content.0").Raw)
		default:
			kind, key := itemKind(e.calls[0])
			add("output_item.added", at+`,"item":`+withField(item, key, `""`))
			stream(kind+"_"+key, "", key, e.calls[0].args)
		}
		add("output_item.done", at+`,"item":`+item)
	}
	whole := d.body(h, t)
	add(gjson.Get(whole, "status").Str, `,"response":`+whole)
	return frames
}

func (responsesDialect) readBody(t testing.TB, body string) seen {
	var response responses.Response
	if err := json.Unmarshal([]byte(body), &response); err != nil {
		t.Fatalf("the SDK cannot read %s: %v", body, err)
	}
	s := seen{id: response.ID, openedAs: response.ID, echo: gjson.Parse(body)}
	s.text, s.cut = response.OutputText(), response.Status == "incomplete"
	s.in, s.out = int(response.Usage.InputTokens), int(response.Usage.OutputTokens)
	if response.Usage.TotalTokens != int64(s.in+s.out) {
		t.Errorf("the usage does not add up: %s", response.Usage.RawJSON())
	}
	for _, item := range response.Output {
		s.replay, s.reasoning = append(s.replay, item.RawJSON()), s.reasoning+gjson.Get(item.RawJSON(), "summary.0.text").Str
	}
	for _, e := range hearItems(gjson.Parse(jsonList(s.replay...))) {
		s.calls = append(s.calls, e.calls...)
	}
	return s
}

// readStream adds to the Go SDK's rules those of Python's, Node's and Codex:
// the deltas, the finished items and the terminal event must all agree.
func (d responsesDialect) readStream(t testing.TB, body string) seen {
	checkEventNames(t, body)
	stream := ssestream.NewStream[responses.ResponseStreamEventUnion](ssestream.NewDecoder(&http.Response{Header: eventHeader, Body: io.NopCloser(strings.NewReader(body))}), nil)
	var created, terminal gjson.Result
	var ids, joined, done []string
	for n := 0; stream.Next(); n++ {
		event := gjson.Parse(stream.Current().RawJSON())
		kind, i := event.Get("type").Str, int(event.Get("output_index").Int())
		if event.Get("sequence_number").Raw != fmt.Sprint(n) || (n == 0) != (kind == "response.created") || terminal.Exists() {
			t.Fatalf("event %d is out of order: %s\nin %s", n, event.Raw, body)
		}
		switch id := event.Get("item.id").Str + event.Get("item_id").Str; {
		case kind == "response.created":
			created = event.Get("response")
		case kind == "response.in_progress" && len(ids) == 0, kind == "keepalive":
		case kind == "response.completed" || kind == "response.incomplete":
			terminal = event.Get("response")
		case kind == "response.output_item.added" && i == len(ids) && id != "" && !slices.Contains(ids, id):
			ids, joined, done = append(ids, id), append(joined, ""), append(done, "")
		case i >= len(ids) || id != ids[i]:
			t.Fatalf("an event of no item that was added: %s\nin %s", event.Raw, body)
		case kind == "response.output_item.done":
			done[i] = event.Get("item").Raw
			if whole := event.Get("item.[arguments,input,content.0.text,summary.0.text].0").Str; whole != joined[i] {
				t.Errorf("the deltas give %q, and the item has %q", joined[i], whole)
			}
		default:
			joined[i] += event.Get("delta").Str
		}
	}
	if stream.Err() != nil {
		return seen{failure: gjson.Get(lastData(body), `[response].#(status=="failed").error`)}
	}
	s := d.readBody(t, terminal.Raw)
	s.openedAs = created.Get("id").Str
	if !slices.Equal(s.replay, done) {
		t.Errorf("the terminal event has %s, and the stream had %s", s.replay, done)
	}
	if created.Get("tools").Raw != terminal.Get("tools").Raw {
		t.Errorf("the first and the last event echo different tools:\n%s", body)
	}
	return s
}
