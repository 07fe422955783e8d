package rewrite

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

var (
	protocols = []Protocol{Chat, Responses, Messages}
	roomy     = Limits{Depth: 512, Tools: 10_000}
)

func TestEndpointAt(t *testing.T) {
	const vertex = "/v1/projects/p/locations/global/publishers/"
	for path, want := range map[string]string{
		"/v1/chat/completions": "chat", "/openai/deployments/threads/chat/completions": "chat", "/V1//Responses/;x": "responses",
		"/anthropic/v1/messages": "messages", "/v1/messages/count_tokens": "messages, no reply", "/v1/responses/compact": "responses, no reply",
		"/v1/threads/thread_1/messages": "", "/v1/messages/batches": "", "/v1/responses/resp_1": "", "/v1/xmessages": "", "": "",
		vertex + "anthropic/models/claude-opus-4-5@20251101:rawPredict": "messages claude-opus-4-5@20251101",
		vertex + "anthropic/models/claude-opus-5-5:streamRawPredict":    "messages claude-opus-5-5",
		vertex + "anthropic/models/count-tokens:rawPredict":             "messages, no reply",
		vertex + "mistralai/models/codestral-2:rawPredict":              "chat codestral-2",
		vertex + "meta/models/llama:rawPredict":                         "",
		vertex + "google/models/gemini-3:streamGenerateContent":         "",
		"/model/us.anthropic.claude-opus-5-5/converse-stream":           "", "/model/arn:aws:bedrock:x/y/invoke": "",
		"/v1/threads/thread_1/runs": "", "/api/chat": "", "/v1/embeddings": "",
	} {
		got := ""
		if e, ok := EndpointAt(path); ok && e.Generates {
			got = strings.TrimSpace(e.Protocol.String() + " " + e.Model)
		} else if ok {
			got = e.Protocol.String() + ", no reply"
		}
		if got != want {
			t.Errorf("%q is %q, want %q", path, got, want)
		}
	}
}

func TestComplaints(t *testing.T) {
	for message, want := range map[string]Complaint{
		"Invalid 'tools': array too long. Expected an array with maximum length 128, but got an array with length 129 instead.":                            {MaxTools: 128},
		"Invalid 'tools[3].function.name': string too long. Expected a string with maximum length 64.":                                                     {},
		"attempted to call tool 'functions.put' which was not in request.tools":                                                                            {Missing: "put"},
		"No tool output found for custom tool call call_1.":                                                                                                {CallWithoutResult: Call{ID: "call_1", FreeText: true}},
		"Item 'rs_1' of type 'reasoning' was provided without its required following item.":                                                                {Orphan: "rs_1"},
		"Maximum tools limit reached. 407 tools have been provided but the maximum is 350.":                                                                {MaxTools: 350},
		"'tools' : maximum number of items is 128":                                                                                                         {MaxTools: 128},
		"Too many tools: got 300, at most 256 tools are allowed":                                                                                           {MaxTools: 256},
		"The request has 1,200 functions, which exceeds the limit of 1,024.":                                                                               {MaxTools: 1024},
		"The maximum number of tools allowed is 64, and 70 were given.":                                                                                    {MaxTools: 64},
		"This model's maximum context length is 8192 tokens. You requested 9000 tokens (900 in the functions).":                                            {TooLarge: true, Window: 8192, Excess: 808},
		"The messages and tools exceed the limit of 128000 tokens.":                                                                                        {TooLarge: true},
		"Invalid 'tools[2].function.description': string too long. Expected a string with maximum length 1024, but got a string with length 4394 instead.": {MaxDescription: 1024},
		"tools.0.custom.description: String should have at most 4096 characters":                                                                           {MaxDescription: 4096},
		"Invalid 'tools[2].function.parameters.properties.q.description': maximum length 200.":                                                             {},
		"messages.0: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_1. Each must have one.":                               {CallWithoutResult: Call{ID: "toolu_1"}},
		"messages.0.content.0: unexpected `tool_use_id` found in `tool_result` blocks: toolu_2. Each must have one.":                                       {ResultWithoutCall: "toolu_2"},
		"The block is bound to a different conversation.":                                                                                                  {Signature: true},
	} {
		for _, body := range []string{`{"error":{"message":` + quote(message) + `}}`, `[{"error":` + quote(message) + `}]`} {
			if got := ReadError(400, body).Complaint(); got != want {
				t.Errorf("%s: got %+v, want %+v", body, got, want)
			}
		}
	}
}

// FuzzReadRequest holds the reader to encoding/json, and requires that no edit
// breaks the JSON or keeps a tool that it drops.
func FuzzReadRequest(f *testing.F) {
	for _, seed := range []string{
		` { } `, `{"tools":[],"tools":[]}`, `{"a":1,}`, `{"a":"\\"} x`, `{"a":[1}}`, `{"a":tru}`, `[]`,
		`{"model":"m","stream":true,"tools":[{"type":"function","function":{"name":"a"}},7],"functions":[{"name":"b"}],"n":2,` +
			`"messages":[{"role":"system","content":[]},{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"a","arguments":"{}"}}]}]}`,
		`{"t\u006fols":[{"type":"namespace","name":"n","tools":[{"name":"a"},{"name":"b"}]}],"tool_choice":{"type":"allowed_tools","tools":[{"name":"a"}]},` +
			`"input":[{"type":"additional_tools","tools":[{"name":"c"}]},{"type":"reasoning","id":"r"},{"id":"msg_toolsift_1"}]}`,
		`{"input":[{"type":"configuration_update","tools":{"add":[{"definition":{"name":"a"}}],"remove":[{"type":"namespace","name":"n"}]}}]}`,
		`{"mcp_servers":[{}],"messages":[{"tools":[{"name":"k"}],"content":[{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"name":"a"}}}]}]}`,
		`{"system":"s","tools":[{"name":"a","cache_control":{}},{"name":"b","defer_loading":true}],` +
			`"messages":[{"role":"assistant","content":[{"type":"thinking"},{"type":"tool_use","name":"a","input":{}}]}]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var members map[string]json.RawMessage
		valid := json.Unmarshal(body, &members) == nil && members != nil
		for _, protocol := range protocols {
			buffer := bytes.Clone(body)
			r, err := protocol.ReadRequest(buffer, roomy, nil)
			clear(buffer)
			if e, _ := errors.AsType[*Error](err); e != nil && e.Code != "invalid_json" {
				continue
			}
			if valid != (err == nil) {
				t.Fatalf("encoding/json accepts it: %t; the reader says: %v", valid, err)
			}
			if valid {
				checkRequest(t, r, string(body), members)
			}
		}
	})
}

func checkRequest(t *testing.T, r *Request, body string, members map[string]json.RawMessage) {
	for _, key := range []string{"tools", "functions", "messages", "input", "model"} {
		if got := r.body.index(key); (got >= 0) != (members[key] != nil) || got >= 0 && r.body.members[got].value != string(members[key]) {
			t.Fatalf("%s is not %s", key, members[key])
		}
	}
	if out := r.Write(Edit{}); out.Body != body || out.Edited != nil {
		t.Fatalf("no edit gave %+v", out)
	}
	keep := make([]bool, len(r.Toolset.Tools))
	for i := range keep {
		keep[i] = i%2 == 1
	}
	if len(r.Steps) > 0 && len(keep) > 0 && !r.Toolset.Tools[0].Fixed {
		opening := slices.Repeat([]bool{true}, len(keep))
		opening[0] = false
		late := &LateTools{Opening: opening, Insertions: map[int][]int{0: {0}, len(r.Steps) - 1: {0}}}
		if out := r.Write(Edit{Late: late, DropMismatched: true}); !json.Valid([]byte(out.Body)) {
			t.Fatalf("%s wrote %s", r.Protocol, out.Body)
		}
	}
	out := r.Write(Edit{
		Keep: keep, Describe: map[int]string{1: "more"}, SearchTool: Define("lead", "", "{}"), Instruction: "Mind.", AskUsage: true,
		Forbidden: func(Tool) bool { return true }, DropReasoning: 2, DropItems: map[string]bool{"r": true}, CallsWithoutResult: []Call{{ID: "1"}},
	})
	if !json.Valid([]byte(out.Body)) {
		t.Fatalf("%s wrote %s", r.Protocol, out.Body)
	}
	offered := func(tool Tool) bool { return !tool.Withdrawn }
	if again, err := r.Protocol.ReadRequest([]byte(out.Body), roomy, nil); err == nil && slices.ContainsFunc(again.Inline, offered) {
		t.Fatalf("%s kept a forbidden tool: %s", r.Protocol, out.Body)
	}
}

// The time for one step should not depend on how many there are.
func BenchmarkHistory(b *testing.B) {
	steps := map[Protocol]string{
		Chat:      `{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"a","arguments":"{}"}}],"reasoning":"Hm"},{"role":"tool","content":"ok"},`,
		Responses: `{"type":"reasoning","id":"r"},{"type":"function_call","name":"a","arguments":"{}"},{"type":"function_call_output","output":"ok"},`,
		Messages:  `{"role":"assistant","content":[{"type":"thinking"},{"type":"tool_use","name":"a","input":{}}]},{"role":"user","content":[{"type":"tool_result"}]},`,
	}
	for _, p := range protocols {
		for _, n := range []int{1000, 10_000} {
			key := map[bool]string{false: "messages", true: "input"}[p == Responses]
			body := fmt.Appendf(nil, `{"tools":[{"name":"a"}],%q:[%s{"role":"user","content":"Go."}]}`, key, strings.Repeat(steps[p], n))
			b.Run(fmt.Sprint(p, "/", n), func(b *testing.B) {
				for b.Loop() {
					r, err := p.ReadRequest(body, roomy, nil)
					if err != nil {
						b.Fatal(err)
					}
					r.Write(Edit{DropReasoning: n, DropItems: map[string]bool{"r": true}})
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/step")
			})
		}
	}
}

func TestReadTools(t *testing.T) {
	for _, text := range []string{
		`[{"type":"function","function":{"name":"a","parameters":{}}}]`, ` {"tools":[{"name":"a","input_schema":{}}]} `,
		`{"result":{"tools":[{"name":"a","inputSchema":{}}]}}`, `[{"type":"namespace","name":"n","tools":[{"name":"a","parameters":{}}]}]`,
	} {
		set, err := ReadTools(text)
		if err != nil || !slices.EqualFunc(set.Tools, []string{"a"}, func(tool Tool, name string) bool { return tool.Name == name && tool.Schema == "{}" }) {
			t.Errorf("%s: %+v, %v", text, set, err)
		}
	}
	for text, want := range map[string]string{``: "malformed", `[{]`: "malformed", `[] []`: "malformed", `{"tools":7}`: "expected an array"} {
		if _, err := ReadTools(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
