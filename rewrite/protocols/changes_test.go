package protocols

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"toolsift/rewrite"
	"toolsift/rewrite/chat"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/responses"
)

// inlineNames writes a withdrawal as -name, and adds the schema of a tool that has one.
func inlineNames(r *rewrite.Request) string {
	var names []string
	for _, tool := range r.Inline {
		name := strings.TrimPrefix(tool.Namespace+"."+tool.Name, ".")
		if tool.Withdrawn {
			names = append(names, "-"+name)
		} else {
			names = append(names, name+tool.Schema)
		}
	}
	return strings.Join(names, " ")
}

func TestToolChanges(t *testing.T) {
	const (
		bad, good = `{"name":"bad"}`, `{"name":"good"}`
		user      = `{"role":"user","content":"Hi"}`
	)
	update := func(tools string) string { return `{"type":"configuration_update","tools":` + tools + `}` }
	directive := func(kind, name string) string {
		return `{"type":"tool_` + kind + `","tool":{"type":"tool_reference","name":"` + name + `"}}`
	}
	definition := func(tool string) string {
		return `{"type":"tool_addition","tool":{"type":"tool_definition","definition":` + tool + `}}`
	}
	message := func(role string, blocks ...string) string {
		return `{"role":"` + role + `","content":` + rawjson.Array(blocks) + `}`
	}
	found := func(name string) string { return `{"type":"tool_reference","tool_name":"` + name + `"}` }
	result := func(content string) string { return `{"type":"tool_result","content":` + content + `}` }
	fetch := func(filter string) string {
		return `{"type":"web_fetch_20260318","name":"web_fetch","url_sources":{"client_tool_results":` + filter + `}}`
	}

	for name, c := range map[string]struct {
		protocol      rewrite.Protocol
		body          string
		inline, named string
		defers        bool
		permitted     string // is the body once bad, MCP servers and web search are forbidden
	}{
		"Kimi's system message": {
			protocol: chat.Protocol, body: `{"tool_choice":"auto","messages":[{"role":"system","tools":[` + bad + `,` + good + `]},{"role":"system","tools":[` + bad + `]}]}`,
			inline: "bad good bad", permitted: `{"tool_choice":"auto","messages":[{"role":"system","tools":[` + good + `]}]}`,
		},
		"the only tool of a system message with text": {
			protocol: chat.Protocol, body: `{"tool_choice":"auto","messages":[{"role":"system","content":"Hi","tools":[` + bad + `]}]}`,
			inline: "bad", permitted: `{"messages":[{"role":"system","content":"Hi"}]}`,
		},
		"legacy functions and web search beside tools": {
			protocol: chat.Protocol, body: `{"tools":[` + good + `],"functions":[` + bad + `],"function_call":"auto","web_search_options":{}}`,
			inline: "web_search bad", permitted: `{"tools":[` + good + `]}`,
		},
		"additional tools and a search's output": {
			protocol: responses.Protocol, body: `{"tool_choice":"auto","input":[{"type":"additional_tools","tools":[` + bad + `]},{"type":"tool_search_output","tools":[` + bad + `]}]}`,
			inline: "bad bad", defers: true, permitted: `{"input":[{"type":"tool_search_output","tools":[]}]}`,
		},
		"an update that adds and redefines": {
			protocol: responses.Protocol,
			body:     `{"tools":[` + good + `],"input":[` + update(`{"add":[{"definition":`+bad+`},{"definition":{"name":"good","parameters":{}}}]}`) + `]}`,
			inline:   "bad good{}", permitted: `{"tools":[` + good + `],"input":[` + update(`{"add":[{"definition":{"name":"good","parameters":{}}}]}`) + `]}`,
		},
		"an update that removes and restores": {
			protocol: responses.Protocol,
			body: `{"tools":[{"name":"bad","parameters":{}},` + good + `],"input":[` + update(`{"remove":[{"type":"function","name":"bad"}]}`) + `,` +
				`{"type":"configuration_update","text":{},"tools":{"add":[{"reference":{"type":"function","name":"bad"}}]}}]}`,
			inline: "-bad bad{}", named: "bad bad", permitted: `{"tools":[` + good + `],"input":[{"type":"configuration_update","text":{}}]}`,
		},
		"an update that replaces": {
			protocol: responses.Protocol, body: `{"tools":[` + good + `],"input":[` + update(`{"replace":[{"definition":`+bad+`}]}`) + `]}`,
			inline: "-good bad", permitted: `{"tools":[` + good + `],"input":[` + update(`{"replace":[]}`) + `]}`,
		},
		"an update of a namespace and a hosted tool": {
			protocol: responses.Protocol,
			body: `{"tools":[{"type":"shell"},{"type":"namespace","name":"n","tools":[` + bad + `]}],"input":[` +
				update(`{"remove":[{"type":"namespace","name":"n"},{"type":"shell"},{"type":"mcp","server_label":"s"}]}`) + `,{"type":"mcp_list_tools"}]}`,
			inline: "-n.bad -shell", named: "bad shell", permitted: `{"tools":[{"type":"shell"}],"input":[` + update(`{"remove":[{"type":"shell"}]}`) + `]}`,
		},
		"a reference to a stored definition": {
			protocol: responses.Protocol, body: `{"previous_response_id":"r","input":[` + update(`{"add":[{"reference":{"type":"function","name":"bad"}}]}`) + `]}`,
			inline: "bad", named: "bad", permitted: `{"previous_response_id":"r","input":[]}`,
		},
		"definitions with no tool list": {
			protocol: messages.Protocol, body: `{"messages":[` + user + `,` + message("system", definition(bad), definition(good)) + `,` + message("system", directive("removal", "bad")) + `]}`,
			inline: "bad good -bad", named: "bad", permitted: `{"messages":[` + user + `,` + message("system", definition(good)) + `]}`,
		},
		"the changes of a compaction": {
			protocol: messages.Protocol,
			body:     `{"tools":[` + good + `],"messages":[` + message("assistant", `{"type":"compaction","tool_changes":[`+definition(bad)+`,`+directive("removal", "good")+`]}`) + `]}`,
			inline:   "bad -good", named: "good",
			permitted: `{"tools":[` + good + `],"messages":[` + message("assistant", `{"type":"compaction","tool_changes":[`+directive("removal", "good")+`]}`) + `]}`,
		},
		"the results of searches": {
			protocol: messages.Protocol,
			body: `{"tools":[` + good + `,{"name":"bad","defer_loading":true}],"messages":[` +
				message("assistant", `{"type":"tool_search_tool_result","content":{"tool_references":[`+found("bad")+`]}}`) + `,` +
				message("user", result(`[`+found("bad")+`]`), result(`[`+found("bad")+`,`+found("good")+`]`)) + `,` + message("system", directive("addition", "bad")) + `]}`,
			named: "bad bad bad good bad", defers: true,
			permitted: `{"tools":[` + good + `],"messages":[` + message("assistant", `{"type":"tool_search_tool_result","content":{"tool_references":[]}}`) + `,` +
				message("user", result(`"No matching tools are available."`), result(`[`+found("good")+`]`)) + `]}`,
		},
		"MCP servers": {
			protocol: messages.Protocol,
			body: `{"tools":[` + good + `,{"type":"mcp_toolset","default_config":{"defer_loading":true}}],"mcp_servers":[{"name":"s"}],"messages":[` + user + `,` +
				message("system", `{"type":"tool_removal","tool":{"type":"mcp_tool_reference","name":"good"}}`) + `,` +
				message("assistant", `{"type":"mcp_tool_listing"}`, usual.TextPart("Hi")) + `]}`,
			inline: "mcp_toolset", defers: true, permitted: `{"tools":[` + good + `],"messages":[` + user + `,` + message("assistant", usual.TextPart("Hi")) + `]}`,
		},
		"the sources of web fetch": {
			protocol: messages.Protocol, body: `{"tools":[` + bad + `,` + good + `,` + fetch(`{"type":"only","tools":[`+bad+`,`+good+`]}`) + `]}`,
			named: "bad good", permitted: `{"tools":[` + good + `,` + fetch(`{"type":"only","tools":[`+good+`]}`) + `]}`,
		},
		"the only source of web fetch": {
			protocol: messages.Protocol, body: `{"tools":[` + bad + `,` + fetch(`{"type":"only","tools":[`+bad+`]}`) + `]}`,
			named: "bad", permitted: `{"tools":[` + fetch(`{"type":"none"}`) + `]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, err := endpointOf(c.protocol).ReadRequest([]byte(c.body), roomy, nil)
			if err != nil {
				t.Fatal(err)
			}
			if inline, named := inlineNames(r), strings.Join(r.Named, " "); inline != c.inline || named != c.named || r.Defers != c.defers || r.Chosen != nil {
				t.Errorf("inline %q, named %q, chosen %q, defers %t", inline, named, r.Chosen, r.Defers)
			}
			if out := r.Write(rewrite.Edit{Forbidden: func(rewrite.Tool) bool { return false }}); out.Body.String() != c.body {
				t.Errorf("with nothing forbidden: %s", out.Body.String())
			}
			e := rewrite.Edit{Forbidden: func(tool rewrite.Tool) bool {
				return slices.Contains([]string{"bad", "mcp", "mcp_toolset", "web_search"}, tool.Name)
			}}
			for _, tool := range r.Toolset.Tools {
				e.Keep = append(e.Keep, !e.Forbidden(tool))
			}
			if out := r.Write(e); out.Body.String() != c.permitted {
				t.Errorf("got  %s\nwant %s", out.Body.String(), c.permitted)
			}
		})
	}
}

func TestChangesAreBounded(t *testing.T) {
	toggle := `{"type":"configuration_update","tools":{"replace":[{"reference":{"type":"namespace","name":"n"}}]}},`
	for input, refused := range map[string]bool{
		strings.Repeat(toggle, 5): false, strings.Repeat(toggle, 500): true,
		`{"type":"additional_tools","tools":[{"name":"c"},{"name":"d"},{"name":"e"}]},`: true,
	} {
		body := `{"tools":[{"type":"namespace","name":"n","tools":[{"name":"a"},{"name":"b"}]}],"input":[` + input + `{}]}`
		_, err := endpointOf(responses.Protocol).ReadRequest([]byte(body), rewrite.Limits{Depth: 20, Tools: 4}, nil)
		if e, _ := errors.AsType[*rewrite.Error](err); refused != (e != nil && e.Code == "too_many_tools") {
			t.Errorf("%.200s: %v", input, err)
		}
	}
}

func TestThreadContinuation(t *testing.T) {
	const opening = `{"thread":{"type":"continue","previous_message_id":%q},"system":"Mind.","messages":[%s]}`
	const skipped = `{"type":"tool_result","tool_use_id":"a","content":"This call was not run."}`
	r, err := endpointOf(messages.Protocol).ReadRequest(fmt.Appendf(nil, opening, "msg_1", `{"role":"user","content":"Hi"}`), roomy, nil)
	if err != nil || r.Previous != "msg_1" || r.Instructions != 1 || len(r.Messages) != 2 {
		t.Fatalf("%+v, %v", r, err)
	}
	for want, e := range map[string]rewrite.Edit{
		fmt.Sprintf(opening, "msg_2", `{"role":"user","content":[`+skipped+`,{"type":"text","text":"Hi"}]}`): {Previous: "msg_2", CallsWithoutResult: []rewrite.Call{{ID: "a"}}},
		fmt.Sprintf(opening, "msg_1", `{"role":"user","content":[`+skipped+`]},`+
			`{"role":"assistant","content":[{"type":"tool_use","id":"b","name":"earlier_call","input":{}}]},{"role":"user","content":"Hi"}`): {
			CallsWithoutResult: []rewrite.Call{{ID: "a"}}, ResultsWithoutCall: []string{"b"},
		},
	} {
		if got := r.Write(e).Body.String(); got != want || !json.Valid([]byte(got)) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
