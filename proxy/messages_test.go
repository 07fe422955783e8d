package proxy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const breakpoint = `{"type":"ephemeral","ttl":"1h"}`

func TestMessages(t *testing.T) {
	play(t, behaviours{
		"a cache breakpoint moves to the last tool that can carry it": func(s *scene) {
			deferred := withField(s.tools[58], "defer_loading", "true")
			s.tools[58], s.tools[59] = deferred, withField(s.tools[59], "cache_control", breakpoint)
			s.configure(denying(toolbox()[59].name))
			s.say(aboutWeather)
			want := []string{withField(s.tools[57], "cache_control", breakpoint), deferred}
			s.expect(slices.Equal(s.latest().definitions[57:], want), "sent %s", s.latest().definitions)
		},
		"server tools and referenced tools stay": func(s *scene) {
			s.tools = append(s.tools, `{"type":"web_search_20250305","name":"web_search"}`, `{"type":"mcp_toolset","mcp_server_name":"x"}`)
			s.add("user", "Hello.")
			s.recall("now", `{}`)
			s.history[2] = withField(s.history[2], "content.0.content", `[{"type":"tool_reference","tool_name":"put"}]`)
			s.history = append(s.history, `{"role":"assistant","content":[{"type":"tool_search_tool_result",`+
				`"content":{"tool_references":[{"type":"tool_reference","tool_name":"rate_album"}]}}]}`)
			s.say(aboutWeather)
			for _, name := range []string{"put", "rate_album", "web_search", "mcp_toolset"} {
				s.expect(s.latest().has(name) && len(s.latest().tools) < 15, "no %s in %q", name, s.latest().tools)
			}
		},
		"a built-in tool's call has no schema to meet": func(s *scene) {
			s.tools = append(s.tools, `{"type":"bash_20250124","name":"bash"}`)
			s.expectUnchanged(calling("bash", `{"command":"ls"}`))
		},
		"a member of a built-in set counts as declared only with its set": func(s *scene) {
			reply := strings.Replace(s.direct(calling("left_click", `{"ref":"r1"}`)), `"name":"left_click"`, `"name":"left_click","toolset_name":"browser"`, 1)
			s.script(turn{wire: reply}, turn{text: "No."})
			s.expect(s.say("Click.").text == "No.", "the call was delivered")
			s.history, s.tools = nil, append(s.tools, `{"type":"browser_toolset_20260801"}`)
			s.script(turn{wire: reply})
			s.expect(s.say("Click.").body == reply, "want %s", reply)
		},
		"a call that runs upstream is not guarded": func(s *scene) {
			reply := strings.ReplaceAll(s.direct(calling("web_search", `{"query":"x"}`)), `"type":"tool_use"`, `"type":"server_tool_use"`)
			reply = strings.Replace(reply, `"tool_use"`, `"pause_turn"`, 1)
			s.script(turn{wire: reply})
			s.expect(s.say(aboutWeather).body == reply, "want %s", reply)
		},
		"a repair replays thinking intact and first": func(s *scene) {
			s.script(turn{reasoning: "Hm, so.", text: "Storing.", calls: []call{{name: "put", args: `{}`}}}, calling("put", goodPut))
			s.say("Store a value.")
			first := gjson.Get(s.latest().body, "messages.1.content.0").Raw
			s.expect(first == `{"type":"thinking","thinking":"Hm, so.","signature":"c2ln"}`, "replayed %s", first)
		},
		"a block that an error broke off is closed before the next try": func(s *scene) {
			s.onlyStreamed()
			begun := strings.Join(s.frames(heard{}, turn{text: "Hm"}, s.model.deltas)[:4], "")
			s.script(turn{wire: begun + typedFrame("error", `,"error":{"message":"Tool 'now' not found in provided tools"}`)}, calling("now", `{}`))
			s.say(aboutWeather)
			s.expectCalls("now", `{}`)
		},
		"tokens are counted over every permitted tool": func(s *scene) {
			s.forbid()
			s.script(turn{wire: `{"input_tokens":1234}`})
			s.add("user", aboutWeather)
			s.last.result = s.proxy().post("/v1/messages/count_tokens", s.request())
			s.expect(s.last.body == `{"input_tokens":1234}` && len(s.latest().tools) == 59, "sent %q", s.latest().tools)
		},
	}, messagesDialect{})
}
