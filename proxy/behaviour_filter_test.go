package proxy_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/model"
)

const aboutNothing = "Zebras yodel quixotically."

func noSearch(c *config.Config) { c.Limits.Searches = 0 }

// fillers returns n tools that no test asks about.
func fillers(n int) (tools []tool) {
	for i := range n {
		tools = append(tools, tool{fmt.Sprint("widget_", i), fmt.Sprintf("Polish widget %d.", i), `{"type":"object"}`})
	}
	return tools
}

var filtering = behaviours{
	"few tools are sent, intact and in order, and no other byte changes": func(s *scene) {
		s.fields = `,"stream_options":{"include_usage":true}, "metadata": {"z":"\u00e9","a":1e0}`
		s.add("user", aboutWeather+" And send an email.")
		request := s.request()
		got, sent := s.send(), s.latest()
		s.expect(sent.has("get_weather") && sent.has("send_email") && len(sent.tools) < 15, "sent %q", sent.tools)
		want := slices.DeleteFunc(slices.Clone(s.tools), func(tool string) bool { return !slices.Contains(sent.definitions, tool) })
		s.expect(slices.Equal(sent.definitions[1:], want), "sent %s", sent.definitions)
		s.expect(withField(sent.body, s.toolsKey(), "0") == withField(request, s.toolsKey(), "0"), "the rest became %s", sent.body)
		s.expect(got.header.Get("X-Toolsift-Tools-Received") == "60" && got.header.Get("X-Toolsift-Tools-Sent") == fmt.Sprint(len(want)), "headers %v", got.header)
	},
	"the same request always gives the same bytes": func(s *scene) {
		s.tools = append(s.tools, s.define(tool{"weather_map", "A weather map.", `{"properties":{"z":{},"a":{},"m":{}}}`}))
		for range 20 {
			s.history = nil
			s.say(aboutWeather)
			s.expect(s.latest().body == s.asked()[0].body, "sent %q, then %q", s.asked()[0].tools, s.latest().tools)
		}
	},
	"pinned tools are always sent": func(s *scene) {
		s.configure(func(c *config.Config) { c.Routing.Pinned = []string{"now", "*_museum"} })
		s.say(aboutWeather)
		s.expect(s.latest().has("now") && s.latest().has("rate_museum") && !s.latest().has("rate_album"), "sent %q", s.latest().tools)
	},
	"a named choice survives": func(s *scene) {
		s.needs(toolChoice)
		s.fields = `,"tool_choice":` + s.choice("rate_album")
		s.say(aboutWeather)
		s.expect(s.latest().has("rate_album") && len(s.latest().tools) < 15, "sent %q", s.latest().tools)
	},
	"a required call has a real tool to go to": func(s *scene) {
		s.needs(toolChoice)
		s.fields = `,"parallel_tool_calls":false,"tool_choice":` + s.choice("")
		s.say(aboutNothing)
		s.expect(len(s.latest().tools) > 1, "sent %q", s.latest().tools)
	},
	"with no tool left, the keys that need one go too": func(s *scene) {
		s.configure(noSearch)
		s.fields = `,"parallel_tool_calls":false,"tool_choice":{"type":"auto"}`
		s.say(aboutNothing)
		s.expectNotIn(s.latest().body, "tool")
	},
	"a tool that was called stays": func(s *scene) {
		s.add("user", "Hello.")
		s.recall("archive_parcel", `{}`)
		s.say(aboutWeather)
		s.expect(s.latest().has("archive_parcel") && !s.latest().has("rate_album"), "sent %q", s.latest().tools)
	},
	"a small catalog passes whole": func(s *scene) {
		s.declare(toolbox()[:12]...)
		s.fields = `,"stream_options":{"include_usage":true}`
		s.add("user", aboutWeather)
		request := s.request()
		s.send()
		s.expect(s.latest().body == request, "sent %s", s.latest().body)
	},
	"a request without tools is not touched": func(s *scene) {
		s.refusals = true
		s.tools = nil
		s.add("user", aboutWeather)
		request := s.request()
		s.send()
		s.expect(s.latest().body == request, "sent %s", s.latest().body)
		s.tools = []string{} // spaced so that this upstream takes it
		request = s.request()
		s.send()
		s.expect(s.latest().body == request, "sent %s", s.latest().body)
	},
	"the routing header sends everything, and still guards": func(s *scene) {
		s.headers = []string{"X-Toolsift-Routing", "OFF"}
		s.script(calling("get_weather", invented), calling("get_weather", paris))
		got := s.say(aboutWeather)
		s.expectCalls("get_weather", paris)
		s.expect(slices.Equal(s.asked()[0].definitions, s.tools) && got.header.Get("X-Toolsift-Reason") == "routing_off", "sent %q", s.asked()[0].tools)
		s.expect(s.latest().header.Get("X-Toolsift-Routing") == "", "the header was forwarded")
	},
	"no match sends only the search": func(s *scene) {
		s.say(aboutNothing)
		s.expect(slices.Equal(s.latest().tools, []string{"find_tools"}) && s.latest().system == "", "sent %q", s.latest().tools)
	},
	"no match can send everything": func(s *scene) {
		s.configure(func(c *config.Config) { c.Routing.OnNoMatch = config.SendEverything })
		s.say(aboutNothing)
		s.expect(slices.Equal(s.latest().definitions, s.tools), "sent %q", s.latest().tools)
	},
	"no match can tell the model to decline": func(s *scene) {
		s.configure(func(c *config.Config) { c.Routing.OnNoMatch = config.OutOfScope })
		s.expectNotIn(s.say(aboutNothing).body, "outside")
		s.expectIn(s.latest().system, "outside what you can do")
		s.history = nil
		s.say(aboutWeather)
		s.expect(s.latest().system == "", "a request that matches got %q", s.latest().system)
		s.history, s.headers = nil, []string{"X-Toolsift-Routing", "off"}
		s.say(aboutNothing)
		s.expect(s.latest().system == "", "a request that was not ranked got %q", s.latest().system)
	},
	"a refused rewrite falls back to the client's own request, for good": func(s *scene) {
		s.script(failing(400, "Unknown dislike."), calling("get_weather", invented), calling("get_weather", paris), turn{text: "Sunny."})
		s.add("user", aboutWeather)
		request := s.request()
		s.send()
		s.expectCalls("get_weather", paris)
		s.expect(s.asked()[1].body == request, "the second try was %s", s.asked()[1].body)
		s.answer("sunny")
		s.expect(slices.Equal(s.latest().definitions, s.tools), "the next step sent %q", s.latest().tools)
	},
	"if the fallback fails too, the client gets the first error": func(s *scene) {
		first := failing(422, "The first.")
		s.script(first, failing(400, "The second."))
		got := s.say(aboutWeather)
		s.expectRounds(2)
		s.expect(got.result.status == 422 && got.body == first.wire, "want the first error")
	},
	"other errors pass as they are, with no second try": func(s *scene) {
		busy := failing(http.StatusTooManyRequests, "Slow down.")
		s.script(busy)
		got := s.say(aboutWeather)
		s.expectRounds(1)
		s.expect(got.result.status == busy.status && got.body == busy.wire, "want the upstream's error")
	},
	"a limit on tools is learnt from a refusal": func(s *scene) {
		s.refusals, s.model.maxTools = true, 128
		s.declare(append(fillers(140), toolbox()...)...)
		s.configure(func(c *config.Config) { c.Routing.Pinned = []string{"widget_*"} })
		for range 2 {
			s.history = nil
			s.say(aboutWeather)
			s.expect(len(s.latest().tools) == 128 && s.latest().has("find_tools") && len(s.model.refusals) == 1, "sent %d tools", len(s.latest().tools))
		}
	},
	"a fallback never passes the limit on tools, and routing off is never cut": func(s *scene) {
		s.refusals, s.model.maxTools = true, 40
		s.configure(func(c *config.Config) { c.Models = []model.Rule{{Match: "*", MaxTools: new(40)}} })
		s.script(failing(400, "Unknown dislike."))
		s.expectIn(s.say(aboutWeather).body, "Unknown dislike.")
		s.expect(len(s.model.refusals) == 0, "the fallback had too many tools")
		s.headers = []string{"X-Toolsift-Routing", "off"}
		s.expectIn(s.send().body, "but got 60")
	},
}

const findEmail = `{"query":"send an email"}`

var searching = behaviours{
	"a search is answered unseen": func(s *scene) {
		s.script(calling("find_tools", findEmail), calling("send_email", `{"to":"ann"}`), turn{text: "Sent."})
		s.expectNotIn(s.say(aboutWeather).body, "find_tools", "call_1_0")
		s.expectCalls("send_email", `{"to":"ann"}`)
		s.expectIn(s.latest().result("call_1_0"), "send_email")
		s.expect(!s.asked()[0].has("send_email") && s.latest().has("send_email") && s.latest().has("get_weather"), "sent %q", s.latest().tools)
		s.expect(s.answer("ok").text == "Sent.", "the conversation does not go on")
	},
	"a search by names may be sloppy": func(s *scene) {
		s.script(calling("functions.Find-Tools", `{"names":"rate_album, now"}`), turn{text: "Done."})
		s.say(aboutWeather)
		s.expect(s.latest().has("rate_album") && s.latest().has("now"), "sent %q", s.latest().tools)
	},
	"a call beside a search is answered, and delivered once": func(s *scene) {
		s.script(turn{calls: []call{{name: "get_weather", args: paris}, {name: "find_tools", args: findEmail}}}, calling("get_weather", paris))
		s.expectNotIn(s.say(aboutWeather).body, "find_tools", "call_1_0")
		s.expectCalls("get_weather", paris)
		s.expectIn(s.latest().result("call_1_0"), "Not executed")
	},
	"the last search sends everything": func(s *scene) {
		s.script(calling("find_tools", findEmail), calling("find_tools", `{"query":"zebra"}`), turn{text: "No."})
		s.say(aboutWeather)
		s.expectRounds(3)
		s.expect(s.asked()[1].has("find_tools") && slices.Equal(s.latest().definitions, s.tools), "sent %q", s.latest().tools)
	},
	"the last search stops at the upstream's limit": func(s *scene) {
		s.refusals, s.model.maxTools = true, 30
		s.script(calling("find_tools", findEmail), calling("find_tools", `{"names":["list_podcast"]}`), turn{text: "No."})
		s.expect(s.say(aboutWeather).text == "No.", "no answer")
		s.expect(len(s.latest().tools) == 30 && s.latest().has("list_podcast") && s.latest().has("send_email"), "sent %q", s.latest().tools)
	},
	"a model that only ever searches is stopped, even by a lenient guard": func(s *scene) {
		s.configure(func(c *config.Config) { c.Guard.OnFailure = config.Pass })
		s.script(calling("find_tools", findEmail))
		s.expectNotIn(s.say(aboutWeather).body, "find_tools")
		s.expectError(422, "invalid_tool_call")
		s.expectRounds(5)
	},
	"the client may own the search's name": func(s *scene) {
		s.tools = append(s.tools, s.define(tool{"find_tools", "Find hammers in the shed.", `{"type":"object"}`}))
		s.script(calling("find_tools_2", findEmail), calling("find_tools", `{"kind":"hammer"}`))
		s.say(aboutWeather)
		s.expectCalls("find_tools", `{"kind":"hammer"}`)
		s.expect(s.latest().tools[0] == "find_tools_2" && s.latest().has("send_email"), "sent %q", s.latest().tools)
	},
	"the search comes first, lists the tools, and never changes": func(s *scene) {
		s.say(aboutWeather)
		s.history = nil
		s.restart()
		s.say("Send an email.")
		first, second := s.asked()[0], s.latest()
		s.expect(first.tools[0] == "find_tools" && first.definitions[0] == second.definitions[0], "sent %s, then %s", first.definitions[0], second.definitions[0])
		s.expectIn(first.definitions[0], "podcast", "search")
	},
	"a valid call of a tool that was not sent is delivered": func(s *scene) {
		s.script(calling("send_email", `{"to":"ann"}`))
		s.say(aboutWeather)
		s.expectCalls("send_email", `{"to":"ann"}`)
		s.expectRounds(1)
		s.expect(s.logged().Get("missed").Raw == `["send_email"]`, "logged %s", s.logged())
	},
	"an invalid call of a tool that was not sent gets its definition": func(s *scene) {
		s.script(calling("send_email", `{"recipient":"ann"}`), calling("send_email", `{"to":"ann"}`))
		s.say(aboutWeather)
		s.expectCalls("send_email", `{"to":"ann"}`)
		s.expect(!s.asked()[0].has("send_email") && s.latest().has("send_email"), "sent %q", s.latest().tools)
	},
	"an error that names a dropped tool adds it": func(s *scene) {
		refusal := failing(400, "Tool call validation failed: attempted to call tool 'send_email' which was not in request.tools")
		if s.stream {
			// Groq has begun its reply by then.
			s.needs(serverEvents)
			frames := s.frames(heard{body: s.request()}, turn{text: "Hm", calls: []call{{name: "unsent"}}, serial: 9}, s.model.deltas)
			begun := slices.IndexFunc(frames, func(frame string) bool { return strings.Contains(frame, `"unsent"`) })
			refusal = turn{wire: strings.Join(frames[:begun], "") + typedFrame("error", `,"error":`+gjson.Get(refusal.wire, "error").Raw)}
		}
		s.script(refusal, calling("send_email", `{"to":"ann"}`))
		s.say(aboutWeather)
		s.expectCalls("send_email", `{"to":"ann"}`)
		s.expect(s.latest().has("send_email") && len(s.latest().tools) < 15, "sent %q", s.latest().tools)
	},
}
