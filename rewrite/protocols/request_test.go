package protocols

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolsift/rewrite"
	"toolsift/rewrite/chat"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/responses"
)

var roomy = rewrite.Limits{Depth: 512, Tools: 10_000}

func TestRoutes(t *testing.T) {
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
		vertex + "google/models/gemini-3:streamGenerateContent":         "gemini gemini-3",
		"/v1beta/models/gemini-2.5-pro:countTokens":                     "gemini, no reply", "/v1beta/models/m:batchGenerateContent": "", "/v1internal:generateContent": "",
		"/model/us.anthropic.claude-opus-5-5/converse-stream": "converse us.anthropic.claude-opus-5-5",
		"/model/arn:aws:bedrock:x/y/invoke":                   "messages arn:aws:bedrock:x/y", "/model/amazon.titan-embed-text-v2:0/invoke": "",
		"/v1/threads/thread_1/runs": "", "/api/chat": "ollama", "/v1/embeddings": "",
	} {
		got := ""
		if e, ok := At(http.MethodPost, path, ""); ok && e.Generates {
			got = strings.TrimSpace(e.Protocol.String() + " " + e.Model)
		} else if ok {
			got = e.Protocol.String() + ", no reply"
		}
		if got != want {
			t.Errorf("%q is %q, want %q", path, got, want)
		}
	}
}

func TestStoredRepliesAreRecognised(t *testing.T) {
	for request, want := range map[string]string{
		"GET /v1/responses/resp_A": "resp_A", "GET /V1/Responses/resp_A/;x": "resp_A", "POST /openai/responses/resp_A/Cancel": "resp_A",
		"POST /v1/responses/resp_A": "", "DELETE /v1/responses/resp_A": "", "GET /v1/responses/resp_A/input_items": "",
		"GET /v1/responses": "", "POST /v1/responses/cancel": "", "POST /v1/batches/b/cancel": "",
	} {
		method, path, _ := strings.Cut(request, " ")
		if e, _ := At(method, path, ""); e.ReplyID != want || (e.Store != nil) != (want != "") {
			t.Errorf("%s fetches %q, want %q", request, e.ReplyID, want)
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
		for _, protocol := range All {
			buffer := bytes.Clone(body)
			r, err := endpointOf(protocol).ReadRequest(buffer, roomy, nil)
			clear(buffer)
			if e, _ := errors.AsType[*rewrite.Error](err); e != nil && e.Code != "invalid_json" {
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

func lastValue(r *rewrite.Request, key string) string { return maps.Collect(r.Body.All)[key] }

func checkRequest(t *testing.T, r *rewrite.Request, body string, members map[string]json.RawMessage) {
	for _, key := range []string{"tools", "functions", "messages", "input", "model"} {
		if r.Body.Get(key).Exists() != (members[key] != nil) || lastValue(r, key) != string(members[key]) {
			t.Fatalf("%s is not %s", key, members[key])
		}
	}
	if out := r.Write(rewrite.Edit{}); out.Body.String() != body || out.Edited != nil {
		t.Fatalf("no edit gave %+v", out)
	}
	keep := make([]bool, len(r.Toolset.Tools))
	for i := range keep {
		keep[i] = i%2 == 1
	}
	if len(r.Steps) > 0 && len(keep) > 0 && !r.Toolset.Tools[0].Fixed {
		opening := slices.Repeat([]bool{true}, len(keep))
		opening[0] = false
		late := &rewrite.LateTools{Opening: opening, Insertions: map[int][]int{0: {0}, len(r.Steps) - 1: {0}}}
		if out := r.Write(rewrite.Edit{Late: late, DropMismatched: true}); !json.Valid([]byte(out.Body.String())) {
			t.Fatalf("%s wrote %s", r.Protocol, out.Body.String())
		}
	}
	out := r.Write(rewrite.Edit{
		Keep: keep, Describe: map[int]string{1: "more"}, SearchTool: rewrite.Define("lead", "", "{}"), Instruction: "Mind.", AskUsage: true,
		Forbidden: func(rewrite.Tool) bool { return true }, DropReasoning: 2, DropItems: map[string]bool{"r": true}, CallsWithoutResult: []rewrite.Call{{ID: "1"}},
	})
	if !json.Valid([]byte(out.Body.String())) {
		t.Fatalf("%s wrote %s", r.Protocol, out.Body.String())
	}
	offered := func(tool rewrite.Tool) bool { return !tool.Withdrawn }
	if again, err := endpointOf(r.Protocol).ReadRequest([]byte(out.Body.String()), roomy, nil); err == nil && slices.ContainsFunc(again.Inline, offered) {
		t.Fatalf("%s kept a forbidden tool: %s", r.Protocol, out.Body.String())
	}
}

// The time for one step should not depend on how many there are.
func BenchmarkHistory(b *testing.B) {
	steps := map[rewrite.Protocol]string{
		chat.Protocol:      `{"role":"assistant","tool_calls":[{"id":"c","function":{"name":"a","arguments":"{}"}}],"reasoning":"Hm"},{"role":"tool","content":"ok"},`,
		responses.Protocol: `{"type":"reasoning","id":"r"},{"type":"function_call","name":"a","arguments":"{}"},{"type":"function_call_output","output":"ok"},`,
		messages.Protocol:  `{"role":"assistant","content":[{"type":"thinking"},{"type":"tool_use","name":"a","input":{}}]},{"role":"user","content":[{"type":"tool_result"}]},`,
	}
	for _, p := range All {
		for _, n := range []int{1000, 10_000} {
			body := fmt.Appendf(nil, `{"tools":[{"name":"a"}],%q:[%s{"role":"user","content":"Go."}]}`, p.HistoryKey(), strings.Repeat(steps[p]+kits[p].step, n))
			b.Run(fmt.Sprint(p, "/", n), func(b *testing.B) {
				for b.Loop() {
					r, err := endpointOf(p).ReadRequest(body, roomy, nil)
					if err != nil {
						b.Fatal(err)
					}
					r.Write(rewrite.Edit{DropReasoning: n, DropItems: map[string]bool{"r": true}})
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/step")
			})
		}
	}
}
