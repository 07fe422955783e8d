package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
)

// sendEverything makes the model search until it gets all the tools that fit, and returns how many those are.
func (s *scene) sendEverything(options string) int {
	s.history, s.fields = nil, `,"options":`+options
	s.script(calling("find_tools", findEmail), calling("find_tools", `{"query":"zebra"}`), turn{text: "No."})
	s.say(aboutWeather)
	return len(s.latest().tools)
}

func TestOllama(t *testing.T) {
	play(t, behaviours{
		"the window is the request's own, then the server's, and at first the smallest default": func(s *scene) {
			questions := s.hostAs(selfHosted{path: "/api/ps", description: `{"models":[{"name":"some-model:405b","context_length":2048}]}`})
			s.declare(append(toolbox(), fillers(100)...)...)
			s.expect(s.sendEverything(`{"num_ctx":65536}`) == 160, "a large window got %d tools", len(s.latest().tools))
			s.sendEverything(`{"num_ctx":1024}`)
			s.expect(len(s.latest().body)/4 <= 1024 && questions.Load() == 0, "a small window got %d tokens", len(s.latest().body)/4)

			first := len(s.asked())
			s.sendEverything(`{}`)
			s.expect(len(s.asked()[first].body)/4 <= 4096, "an unknown window got %d tokens", len(s.asked()[first].body)/4)
			s.sendEverything(`{}`)
			s.expect(len(s.latest().body)/4 <= 2048 && questions.Load() == 1, "the server's window got %d tokens", len(s.latest().body)/4)
			s.expect(s.sendEverything(`{"num_ctx":65536}`) == 160, "the server's window holds over the request's")
		},
		"a first request that matches nothing keeps to the default window": func(s *scene) {
			s.configure(func(c *config.Config) { c.Routing.OnNoMatch = config.SendEverything })
			s.fields = `,"options":{}`
			s.say(aboutNothing)
			s.expect(len(s.asked()[0].body)/4 <= 4096 && len(s.asked()[0].tools) > 15, "sent %d tokens", len(s.asked()[0].body)/4)
		},
		"references are written out from the first request on": func(s *scene) {
			s.declare(tool{"put", "Store it.", `{"type":"object","properties":{"k":{"$ref":"#/$defs/key"}},"$defs":{"key":{"enum":["a","b"]}}}`})
			s.script(calling("put", `{"k":"c"}`), calling("put", goodPut))
			s.say("Store it.")
			s.expectCalls("put", goodPut)
			s.expect(gjson.Get(s.asked()[0].definition("put"), "function.parameters.properties.k.enum.1").Str == "b", "sent %s", s.asked()[0].body)
		},
		"a base URL that ends in a version leads to the server's own routes": func(s *scene) {
			s.say(aboutWeather)
			s.expect(s.latest().path == "/api/chat", "the path is %s", s.latest().path)
		},
		"an instruction does not displace the model's own system prompt": func(s *scene) {
			s.configure(func(c *config.Config) { c.Routing.OnNoMatch = config.OutOfScope })
			s.say(aboutNothing)
			s.expectNotIn(s.latest().body, `"system"`)
			s.history = nil
			s.add("system", "Be brief.")
			s.say(aboutNothing)
			s.expect(strings.HasPrefix(s.latest().system, "Be brief.\n\n") && s.latest().entries[0].text == aboutNothing, "sent %s", s.latest().body)
		},
		"a forbidden tool is not sent under a key in another case": func(s *scene) {
			s.forbid()
			s.add("user", aboutErasing)
			s.receive(s.proxy().post(s.path(), strings.Replace(s.request(), `"tools"`, `"TOOLS"`, 1)))
			s.expectNotIn(s.latest().body, "delete_user")
			s.receive(s.proxy().post(s.path(), withField(s.request(), "Tools", "[]")))
			s.expectError(http.StatusBadRequest, "repeated_key")
		},
		"a call that the server cannot parse is repaired": func(s *scene) {
			rejection := turn{wire: `{"error":"error parsing tool call: raw='{\"city\":', err=unexpected end of JSON input"}` + "\n"}
			if !s.stream {
				rejection.status = http.StatusInternalServerError
			}
			s.script(rejection, calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
			s.expectIn(s.latest().body, "unexpected end of JSON input")
		},
		"an old server has no ids, and ends in a line with text and calls": func(s *scene) {
			oneLine := func(text, args string) turn {
				return turn{wire: s.body(heard{}, turn{text: text, in: 5, out: 5, calls: []call{{name: "get_weather", args: args}, {name: "now", args: `{}`}}})}
			}
			s.script(oneLine("Looking.", invented), oneLine("Again.", paris))
			got := s.say(aboutWeather)
			s.expectCalls("get_weather", paris, "now", `{}`)
			s.expect(got.text == "Looking.\n\nAgain." && got.out == 10, "the text is %q", got.text)
			s.expectNotIn(got.body+s.latest().body, `"id"`, "tool_call_id")
			s.expectIn(got.body, `"total_duration":10000000000`)
			s.expect(s.answer("sunny").body == oneLine("Again.", paris).wire, "a valid reply has changed")
		},
		"a cut reply keeps its calls, which are whole": func(s *scene) {
			s.expectUnchanged(turn{cut: true, calls: []call{{name: "get_weather", args: paris}}})
		},
		"cached tokens are counted": func(s *scene) {
			s.script(turn{wire: withField(s.body(heard{}, turn{text: "Hi.", in: 900, out: 5}), "prompt_eval_cached_count", "800")})
			s.say(aboutWeather)
			counts := fmt.Sprint(s.logged().Get("[input_tokens,cached_tokens,output_tokens]"))
			s.expect(counts == `[900,800,5]`, "logged %s", s.logged())
		},
	}, ollamaDialect{})
}
