package protocols

import (
	"fmt"
	"strings"
	"testing"

	"toolsift/rewrite"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/responses"
)

func TestLateTools(t *testing.T) {
	const mark = `"cache_control":{"type":"ephemeral"}`
	addition := func(name, fields string) string {
		return `{"role":"system","content":[{"type":"tool_addition","tool":{"type":"tool_reference","name":"` + name + `"}` + fields + `}]}`
	}
	thinking := func(signature string) string { return `{"type":"thinking","signature":"` + signature + `"},` }
	system := func(breakpoints int) string {
		return `"system":[` + strings.Repeat(`{`+mark+`},`, breakpoints) + `{}]`
	}
	late := &rewrite.LateTools{Opening: []bool{true, false, false}, Insertions: map[int][]int{0: {1}, 1: {2}}}

	for name, c := range map[string]struct {
		protocol   rewrite.Protocol
		body, want string
		edit       rewrite.Edit
	}{
		"Messages defers, inserts, and spends a spare breakpoint": {
			protocol: messages.Protocol, edit: rewrite.Edit{Late: late},
			body: `{"tools":[{"name":"a"},{"name":"b","defer_loading":false},{"name":"c",` + mark + `}],"messages":[{"role":"user"},` +
				`{"role":"assistant"},{"role":"user","content":[{` + mark + `}]},{"role":"system"}]}`,
			want: `{"tools":[{"name":"a",` + mark + `},{"name":"b","defer_loading":true},{"name":"c","defer_loading":true}],"messages":[{"role":"user"},` +
				addition("b", "") + `,{"role":"assistant"},{"role":"user","content":[{` + mark + `}]},{"role":"system"},` + addition("c", ","+mark) + `]}`,
		},
		"Messages moves the last breakpoint, and skips a tool that is not kept": {
			protocol: messages.Protocol, edit: rewrite.Edit{Late: late, Keep: []bool{true, false, true}},
			body: `{` + system(3) + `,"tools":[{"name":"a"},{"name":"b"},{"name":"c"}],"messages":[{"role":"user"},{"role":"assistant"},{"role":"user","content":[{` + mark + `}]}]}`,
			want: `{` + system(3) + `,"tools":[{"name":"a"},{"name":"c","defer_loading":true}],"messages":[{"role":"user"},{"role":"assistant"},` +
				`{"role":"user","content":[{}]},` + addition("c", ","+mark) + `]}`,
		},
		"stale reasoning is counted in the client's entries": {
			protocol: messages.Protocol, edit: rewrite.Edit{Late: late, DropReasoning: 2},
			body: `{"tools":[{"name":"a"},{"name":"b"},{"name":"c"}],"messages":[{"role":"user"},{"role":"assistant","content":[` + thinking("1") + `{}]},` +
				`{"role":"user"},{"role":"assistant","content":[` + thinking("2") + `{}]}]}`,
			want: `{"tools":[{"name":"a"},{"name":"b","defer_loading":true},{"name":"c","defer_loading":true}],"messages":[{"role":"user"},` + addition("b", "") +
				`,{"role":"assistant","content":[{}]},{"role":"user"},` + addition("c", "") + `,{"role":"assistant","content":[` + thinking("2") + `{}]}]}`,
		},
		"Responses omits, inserts, and restores namespaces": {
			protocol: responses.Protocol, edit: rewrite.Edit{Late: late},
			body: `{"tools":[{"name":"a"},{"name":"b"},{"type":"namespace","name":"n","tools":[{"name":"c"}]}],"input":[{"role":"user"},{"type":"reasoning"},` +
				`{"type":"function_call","name":"a"},{"type":"function_call","name":"b"},{"type":"function_call_output"}]}`,
			want: `{"tools":[{"name":"a"}],"input":[{"role":"user"},{"type":"additional_tools","role":"developer","tools":[{"name":"b"}]},{"type":"reasoning"},` +
				`{"type":"function_call","name":"a"},{"type":"function_call","name":"b","namespace":"b"},{"type":"function_call_output"},` +
				`{"type":"additional_tools","role":"developer","tools":[{"type":"namespace","name":"n","tools":[{"name":"c"}]}]}]}`,
		},
		"Responses with a text as its input": {
			protocol: responses.Protocol, edit: rewrite.Edit{Late: &rewrite.LateTools{Opening: []bool{true, false}, Insertions: map[int][]int{0: {1}}}},
			body: `{"tools":[{"name":"a"},{"name":"b"}],"input":"Hi"}`,
			want: `{"tools":[{"name":"a"}],"input":[{"role":"user","content":"Hi"},{"type":"additional_tools","role":"developer","tools":[{"name":"b"}]}]}`,
		},
	} {
		r, err := endpointOf(c.protocol).ReadRequest([]byte(c.body), roomy, nil)
		if err != nil {
			t.Fatal(err)
		}
		out := r.Write(c.edit)
		if out.Body.String() != c.want || strings.Contains(out.Header.Get("Anthropic-Beta"), "mid-conversation-tool-changes") != (c.protocol == messages.Protocol) {
			t.Errorf("%s: headers %q\ngot  %s\nwant %s", name, out.Header, out.Body.String(), c.want)
		}
	}
}

func TestSteps(t *testing.T) {
	for body, want := range map[string]string{
		`{"system":"s","messages":[{"role":"user"},{"role":"assistant","content":[{"type":"thinking","signature":"s1"},{"type":"tool_use","id":"c1"}]},` +
			`{"role":"user"},{"role":"assistant","content":[{"type":"thinking","signature":"s2"}]},{"role":"user"}]}`: "2 c1 true, 4 s2 true, 6  false, ",
		`{"messages":[{"role":"user"},{"role":"assistant","content":"A prefill"}]}`: "1  false, ",
		`{"input":[{"role":"user"},{"type":"reasoning","encrypted_content":"e"},{"role":"assistant"},{"role":"user"},` +
			`{"type":"function_call","call_id":"c1"},{"type":"function_call","call_id":"c2"},{"type":"function_call_output"}]}`: "1 e true, 3 c1 false, 5  false, ",
	} {
		protocol := messages.Protocol
		if strings.Contains(body, `"input"`) {
			protocol = responses.Protocol
		}
		r, err := endpointOf(protocol).ReadRequest([]byte(body), roomy, nil)
		if err != nil {
			t.Fatal(err)
		}
		var steps strings.Builder
		for _, step := range r.Steps {
			fmt.Fprintf(&steps, "%d %s %t, ", step.Messages, step.Mark, step.Reasons)
		}
		if got := steps.String(); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}
