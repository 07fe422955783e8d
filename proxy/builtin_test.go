package proxy_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// builtins are the provider's tools that a Responses application runs: the
// declaration, a call, and where the result of that call names it.
var builtins = map[string]struct{ tool, item, result string }{
	"shell": {`{"type":"shell"}`, `{"type":"shell_call","id":"b1","call_id":"c1","action":{"commands":["ls"]}}`,
		`#(type=="shell_call_output").call_id`},
	"local_shell": {`{"type":"local_shell"}`, `{"type":"local_shell_call","id":"b1","call_id":"c1","action":{"type":"exec","command":["ls"]}}`,
		`#(type=="local_shell_call_output").call_id`},
	"apply_patch": {`{"type":"apply_patch"}`, `{"type":"apply_patch_call","id":"b1","call_id":"c1","operation":{"type":"delete_file","path":"a"}}`,
		`#(type=="apply_patch_call_output").call_id`},
	"computer": {`{"type":"computer"}`, `{"type":"computer_call","id":"b1","call_id":"c1","actions":[{"type":"wait"}]}`,
		`#(type=="computer_call_output").call_id`},
	"computer_use_preview": {`{"type":"computer_use_preview"}`, `{"type":"computer_call","id":"b1","call_id":"c1","action":{"type":"wait"}}`,
		`#(type=="computer_call_output").call_id`},
	"tool_search": {`{"type":"tool_search","execution":"client"}`, `{"type":"tool_search_call","id":"b1","call_id":"c1","execution":"client","arguments":{"q":"a"}}`,
		`#(type=="tool_search_output").call_id`},
	"mcp": {`{"type":"mcp","server_label":"wiki"}`, `{"type":"mcp_approval_request","id":"c1","server_label":"wiki","name":"ask","arguments":"{}"}`,
		`#(type=="mcp_approval_response").approval_request_id`},
	"video_*": {`{"type":"video_read","execution":"client"}`, `{"type":"video_metadata_call","id":"b1","call_id":"c1","execution":"client","video_id":"v"}`,
		`#(type=="video_metadata_call_output").call_id`},
}

func TestBuiltinCalls(t *testing.T) {
	table := behaviours{
		"a shell that the upstream ran is not answered": func(s *scene) {
			s.tools = append(s.tools, `{"type":"shell"}`)
			ran := []string{builtins["shell"].item, `{"type":"shell_call_output","id":"b2","call_id":"c1","output":[]}`}
			s.script(s.saying("r1", append(ran, s.callPart("c2", "get_weather", invented))...), calling("get_weather", paris))
			s.expectIn(s.exchange(aboutWeather), quoted(paris))
			s.expect(strings.Count(s.latest().body, "shell_call_output") == 1, "sent %s", gjson.Get(s.latest().body, "input"))
		},
	}
	for name, builtin := range builtins {
		table[name+" arrives unchanged"] = func(s *scene) {
			s.tools = append(s.tools, builtin.tool)
			reply := s.saying("r1", builtin.item)
			s.script(reply)
			s.expect(s.exchange(aboutWeather) == reply.wire, "want %s", reply.wire)
		}
		table[name+" beside an invalid call is answered, and delivered once"] = func(s *scene) {
			s.tools = append(s.tools, builtin.tool)
			again := strings.NewReplacer("c1", "c3", "b1", "b3").Replace(builtin.item)
			s.script(s.saying("r1", builtin.item, s.callPart("c2", "get_weather", invented)), s.saying("r2", again))
			got := s.exchange(aboutWeather)
			s.expectIn(got, again)
			s.expectNotIn(got, `"c1"`)
			input := gjson.Get(s.latest().body, "input")
			s.expect(input.Get(builtin.result).Str == "c1" && strings.Count(input.Raw, "Not executed") == 2, "sent %s", input)
		}
		table[name+" is not delivered if it is forbidden"] = func(s *scene) {
			s.tools = append(s.tools, builtin.tool)
			s.configure(denying(name))
			s.script(s.saying("r1", builtin.item))
			s.expectNotIn(s.exchange(aboutWeather), `"c1"`)
		}
	}
	play(t, table, responsesDialect{})
}

func TestCallsOfUnknownTypes(t *testing.T) {
	const robot = `{"type":"robot_call","id":"r2d2","call_id":"r2d2","robot_call":{"go":"left"}}`
	play(t, behaviours{
		"one beside an invalid call is neither delivered nor replayed": func(s *scene) {
			s.script(s.saying("r1", robot, s.callPart("c2", "get_weather", invented)), calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
			s.expectNotIn(s.last.body+s.latest().body, "r2d2")
			s.expectIn(s.latest().body, "Result of your call of robot_call")
		},
	}, dialects...)
}

func TestCallIDs(t *testing.T) {
	play(t, behaviours{
		"two calls with one id are told apart": func(s *scene) {
			s.script(turn{calls: []call{{id: "same", name: "put", args: `{"k":"a"}`}, {id: "same", name: "put", args: `{"k":"b"}`}}})
			got := s.say("Store a value under a key.")
			s.expectCalls("put", `{"k":"a"}`, "put", `{"k":"b"}`)
			s.expect(len(got.calls) == 2 && got.calls[0].id == "same" && len(got.calls[1].id) == 9, "got %+v", got.calls)
		},
		"hidden rounds repeat no id of the history or of each other": func(s *scene) {
			s.recall("put", `{"k":"a"}`)
			s.history = strings.Split(strings.ReplaceAll(strings.Join(s.history, "\n"), "earlier_0", "functions.put:0"), "\n")
			bad := turn{calls: []call{{id: "functions.put:0", name: "put", args: `{}`}}}
			s.script(bad, bad, calling("put", `{"k":"b"}`))
			s.say("Store a value under a key.")
			for _, id := range []string{"functions.put:0", "functions.put:1", "functions.put:2"} {
				s.expect(s.latest().result(id) != "", "no result for %s in %+v", id, s.latest().entries)
			}
		},
	}, dialects...)
}

func TestVendorsCallTypeStays(t *testing.T) {
	play(t, behaviours{
		"also beside a mended call": func(s *scene) {
			s.tools = append(s.tools, `{"type":"builtin_function","function":{"name":"$web_search"}}`)
			search := `{"id":"c1","type":"builtin_function","function":{"name":"$web_search","arguments":"{}"}}`
			alone := s.saying("r1", search)
			s.script(alone, s.saying("r2", search, s.callPart("c2", "get_weather", `{"city":"Paris","days":"2"}`)))
			s.expect(s.exchange(aboutWeather) == alone.wire, "want %s", alone.wire)
			s.expectIn(s.exchange(aboutWeather), `"type":"builtin_function"`, `\"days\":2`)
		},
	}, chatDialect{})
}
