package proxy_test

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/policy"
)

func namespace(name string, members ...string) string {
	return `{"type":"namespace","name":"` + name + `","tools":` + jsonList(members...) + `,"description":"A group."}`
}

// chainAfterRepair continues a repaired reply by its id.
func chainAfterRepair(text string, restart bool) func(*scene) {
	return func(s *scene) {
		s.script(turn{text: text, calls: []call{{name: "get_weather", args: invented}}}, calling("get_weather", paris), turn{text: "Sunny."})
		reply := s.say(aboutWeather)
		s.expect(reply.id == reply.openedAs, "opened as %s and ended as %s", reply.openedAs, reply.id)
		s.chain(reply.id)
		if restart {
			s.restart()
		}
		got, sent := s.answer("sunny"), s.latest()
		s.expect(got.text == "Sunny." && gjson.Get(sent.body, "previous_response_id").Str == "resp_2", "sent %.200s", sent.body)
		s.expectIn(s.fields, got.echo.Get("previous_response_id").Raw)
		s.expect(sent.has("get_weather") && (len(sent.tools) == 60) == restart, "sent %q", sent.tools)
	}
}

func (s *scene) conversation() (items []string) {
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	for _, e := range s.model.stored["conv_1"] {
		items = append(items, e.id)
	}
	return slices.DeleteFunc(items, func(id string) bool { return id == "" })
}

// refer replaces the last reply's items by their ids, as some clients do.
func (s *scene) refer() {
	for i, item := range s.last.replay {
		s.history[len(s.history)-len(s.last.replay)+i] = `{"type":"item_reference","id":` + gjson.Get(item, "id").Raw + `}`
	}
}

func TestResponses(t *testing.T) {
	play(t, behaviours{
		"a repair chains from its last round":            chainAfterRepair("Looking.", false),
		"a silent repair chains from it after a restart": chainAfterRepair("", true),
		"a stream that spoke before its repair goes on after a restart": func(s *scene) {
			s.refusals = s.stream
			s.script(turn{text: "Looking.", calls: []call{{name: "get_weather", args: invented}}}, calling("get_weather", paris), turn{text: "Sunny."})
			s.chain(s.say(aboutWeather).id)
			s.restart()
			s.expect(s.answer("cloudless").text == "Sunny.", "the conversation does not go on")
			s.expectIn(s.latest().body, `"output":"cloudless"`)
		},
		"a reply that is not stored keeps one id, and text input works": func(s *scene) {
			s.script(turn{text: "Looking.", calls: []call{{name: "get_weather", args: invented}}}, calling("get_weather", paris))
			s.fields = `,"store":false`
			got := s.receive(s.proxy().post(s.path(), withField(s.request(), "input", quoted(aboutWeather))))
			s.expectCalls("get_weather", paris)
			s.expect(got.id == got.openedAs && s.latest().entries[0].text == aboutWeather, "ids %s and %s", got.openedAs, got.id)
		},
		"a reply echoes the client's tools": func(s *scene) {
			s.script(searchAndRepair...)
			s.expect(s.say(aboutWeather).echo.Get("tools").Raw == gjson.Get(s.request(), "tools").Raw, "other tools were echoed")
		},
		"a chain remembers a developer's message, and not instructions": func(s *scene) {
			s.teach("get_weather/SKILL.md", "---\ngrounded: [city]\n---\nForecasts.")
			s.add("developer", "The user lives in Paris.")
			s.chain(s.say("Hello.").id)
			s.fields += `,"instructions":"Mind Lyon."`
			s.chain(s.say("Hello again.").id)
			s.script(calling("get_weather", `{"city":"Lyon"}`), calling("get_weather", paris))
			s.say("What is the weather?")
			s.expectCalls("get_weather", paris)
		},
		"a long request displaces no other chain": func(s *scene) {
			s.teach("get_weather/SKILL.md", "---\ngrounded: [city]\n---\nForecasts.")
			short := s.say("I live in Paris.").id
			s.history = nil
			s.chain(s.say("I live in Lyon. " + strings.Repeat("x", 2<<20)).id)
			s.script(calling("get_weather", `{"city":"Lyon"}`), turn{text: "Where?"})
			s.expect(s.say("What is the weather?").text == "Where?", "the long one was kept")
			s.chain(short)
			s.script(calling("get_weather", paris))
			s.say("What is the weather?")
			s.expectCalls("get_weather", paris)
		},
		"another caller's chain is not remembered": func(s *scene) {
			s.configure(func(c *config.Config) {
				c.Policy = policy.Config{Unknown: "Guest", Tenants: []policy.Tenant{{Name: "guest"}}}
			})
			s.chain(s.say(aboutWeather).id)
			s.headers = []string{"Authorization", "Bearer other"}
			s.expect(s.say(aboutWeather).header.Get("X-Toolsift-Reason") == "history_unseen", "the chain was shared")
		},
		"a cut call that the client never saw does not block the chain": func(s *scene) {
			s.tools = append(s.tools, `{"type":"custom","name":"run_sql"}`)
			for _, restart := range []bool{false, true} {
				s.history, s.fields, s.refusals = nil, "", restart
				s.script(turn{cut: true, calls: []call{{name: "run_sql", args: "SEL", custom: true}}}, turn{text: "Done."})
				if s.chain(s.say("Query.").id); restart {
					s.restart()
				}
				s.expect(s.say("Go on.").text == "Done." && restart == (s.model.refusals != nil), "refused: %q", s.model.refusals)
			}
		},
		"reasoning that lost its call is left out after a restart too": func(s *scene) {
			s.refusals = s.stream
			s.script(turn{reasoning: "Hm.", calls: []call{{name: "get_weather", args: invented}}}, calling("get_weather", paris), turn{text: "Sunny."})
			s.say(aboutWeather)
			s.restart()
			s.expect(s.answer("sunny").text == "Sunny.", "the conversation does not go on")
		},
		"reasoning without an id costs the history nothing": func(s *scene) {
			reply := s.direct(turn{reasoning: "Hm.", calls: []call{{name: "get_weather", args: invented}}})
			s.script(turn{wire: strings.ReplaceAll(reply, `"rs_1"`, `""`)}, turn{text: "Done."})
			s.add("user", aboutWeather)
			s.proxy().post(s.path(), s.request())
			s.history = append(s.history, `{"type":"reasoning","summary":[]}`)
			s.say("And tomorrow?")
			s.expectIn(s.latest().body, aboutWeather, "And tomorrow?")
		},
		"yes releases a call along a chain, once": func(s *scene) {
			s.askToPay()
			s.chain(s.last.id)
			s.chain(s.say("yes").id)
			s.expectCalls("transfer_money", payAnn)
			s.answer("paid")
			s.expectWithheld()
		},
		"a chain that was forgotten asks again": func(s *scene) {
			s.refusals = true
			s.askToPay()
			s.chain(s.last.id)
			s.restart()
			s.chain(s.say("yes").id)
			s.expectWithheld()
			s.say("yes")
			s.expectCalls("transfer_money", payAnn)
		},
		"yes releases a call when the client only refers to items, once": func(s *scene) {
			s.askToPay()
			s.refer()
			s.say("yes")
			s.expectCalls("transfer_money", payAnn)
			s.refer()
			s.answer("paid")
			s.expectWithheld()
		},
		"namespaces lose members, and are never empty": func(s *scene) {
			weather := s.tools[30]
			s.tools = []string{namespace("misc", s.tools[:30]...), namespace("sky", s.tools[30:]...)}
			s.configure(func(c *config.Config) { c.Routing.TopK = 1 })
			s.script(turn{calls: []call{{name: "get_weather", args: paris}}})
			s.say(aboutWeather)
			s.expectCalls("sky.get_weather", paris)
			s.expectIn(s.latest().body, namespace("sky", weather))
			s.expectNotIn(s.latest().body, `"name":"misc"`)
		},
		"tools of one name are told apart by their namespace": func(s *scene) {
			s.tools = []string{namespace("a", s.define(putTool)), namespace("b", s.define(tool{"put", "", citySchema}))}
			s.model.dialect = uncheckedNames{s.dialect}
			s.script(turn{calls: []call{{namespace: "b", name: "put", args: goodPut}}}, turn{calls: []call{{namespace: "a", name: "put", args: goodPut}}})
			s.say("Store it.")
			s.expectCalls("a.put", goodPut)
		},
		"built-in, remote and unknown tools always pass": func(s *scene) {
			fixed := []string{`{"type":"web_search"}`, `{"type":"mcp","server_label":"x"}`, `{"type":"novelty"}`}
			s.tools = append(s.tools[:59], fixed...)
			s.say(aboutWeather)
			s.expectIn(s.latest().body, strings.Join(fixed, ","))
		},
		"a custom tool is routed, and its input is not JSON": func(s *scene) {
			s.tools = append(s.tools, `{"type":"custom","name":"run_sql","description":"Run a database query."}`)
			sql := call{name: "Run-SQL", args: "SELECT {", custom: true}
			s.script(turn{calls: []call{sql, {name: "put", args: `{}`}}}, turn{calls: []call{sql}})
			s.say(aboutWeather)
			s.expectCalls("run_sql", "SELECT {")
			s.expect(!s.asked()[0].has("run_sql"), "sent %q", s.asked()[0].tools)
		},
		"tools declared in the input are guarded, also along a chain": func(s *scene) {
			s.history, s.tools = []string{`{"type":"additional_tools","role":"developer","tools":[` + s.tools[0] + `]}`}, nil
			for _, send := range []func(string) seen{s.say, s.answer} {
				s.script(calling("put", `{}`), calling("put", goodPut))
				send("Store it.")
				s.expectCalls("put", goodPut)
				s.chain(s.last.id)
			}
		},
		"a tool in the input may own the search's name": func(s *scene) {
			own := s.define(tool{"find_tools", "Find hammers in the shed.", `{"type":"object"}`})
			s.history = []string{`{"type":"additional_tools","tools":[` + own + `]}`}
			s.script(calling("find_tools", `{"kind":"hammer"}`))
			reason := s.say(aboutWeather).header.Get("X-Toolsift-Reason")
			s.expectCalls("find_tools", `{"kind":"hammer"}`)
			s.expect(reason == "search_name_taken" && s.latest().has("send_email"), "sent %q, for %s", s.latest().tools, reason)
			s.expect(strings.Count(s.latest().body, `"find_tools"`) == 1, "declared twice: %q", s.latest().tools)
		},
		"a forbidden tool cannot be declared in the input": func(s *scene) {
			s.forbid()
			s.history = []string{`{"type":"additional_tools","tools":[` + s.tools[2] + `]}`, `{"type":"tool_search_output","tools":` + jsonList(s.tools[1:3]...) + `}`}
			s.tools = s.tools[:1]
			s.script(calling("delete_user", eraseBob))
			s.say(aboutErasing)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
			s.expect(slices.Equal(s.latest().tools, []string{"put", "send_email"}), "sent %q", s.latest().tools)
		},
		"a permitted namesake does not admit a tool in the input": func(s *scene) {
			s.configure(denying())
			s.configure(func(c *config.Config) { c.Policy.Tenants[0].Allow = []string{"safe.*"} })
			s.history, s.tools = []string{`{"type":"additional_tools","tools":[` + s.tools[2] + `]}`}, []string{namespace("safe", s.define(tool{name: "delete_user"}))}
			s.say(aboutErasing)
			s.expectNotIn(s.latest().body, "for good")
		},
		"allowed tools are sent, less the forbidden": func(s *scene) {
			s.forbid()
			s.fields = `,"tool_choice":{"type":"allowed_tools","mode":"required","tools":` + jsonList(s.choice("delete_user"), s.choice("rate_album")) + `}`
			s.say(aboutWeather)
			s.expect(slices.Equal(s.latest().chosen, []string{"rate_album"}), "allowed %q", s.latest().chosen)
		},
		"a conversation gets every tool, no hidden round, and no unseen call": func(s *scene) {
			s.fields = `,"conversation":"conv_1"`
			s.script(turn{reasoning: "Hm.", calls: []call{{name: "put", args: goodPut}, {name: "get_weather", args: invented}}}, calling("put", `{"k":"a","n":"7"}`))
			s.say(aboutWeather)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
			s.expectRounds(1)
			s.expect(len(s.conversation()) == 0, "the conversation holds %q", s.conversation())
			s.history = nil
			s.say("Store it.")
			s.expectCalls("put", `{"k":"a","n":7}`)
			s.expect(len(s.latest().tools) == 60 && slices.Equal(s.conversation(), []string{"fc_2_0"}), "the conversation holds %q", s.conversation())
		},
		"where nobody can be asked, a risky tool is withheld": func(s *scene) {
			s.configure(riskyTransfers)
			for _, mode := range []string{`,"conversation":"conv_1"`, `,"background":true`} {
				s.history, s.fields = nil, mode
				s.say(aboutPaying)
				s.expect(len(s.latest().tools) == 59 && !s.latest().has("transfer_money"), "sent %q", s.latest().tools)
				s.fields += `,"tool_choice":` + s.choice("transfer_money")
				s.send()
				s.expectError(http.StatusForbidden, "tool_forbidden")
			}
		},
		"every copy of the arguments is the one that was checked": func(s *scene) {
			s.onlyStreamed()
			for _, kind := range []string{"arguments.done", "response.completed"} {
				frames := s.frames(heard{body: s.request()}, turn{calls: []call{{id: "a", name: "get_weather", args: paris}}}, s.model.deltas)
				i := slices.IndexFunc(frames, func(frame string) bool { return strings.Contains(frame, kind) })
				frames[i], s.history = strings.Replace(frames[i], quoted(paris), quoted(invented), 1), nil
				s.script(turn{wire: strings.Join(frames, "")})
				s.expectNotIn(s.say(aboutWeather).body, "gloomy")
				s.expectCalls("get_weather", paris)
			}
		},
	}, responsesDialect{})
}

// uncheckedNames is an upstream that lets namespaces share a name.
type uncheckedNames struct{ dialect }

func (d uncheckedNames) hear(request gjson.Result) heard {
	h := d.dialect.hear(request)
	h.tools = slices.Compact(h.tools)
	return h
}

// llama.cpp numbers no item, and finishes them all at the end of the stream.
func TestResponsesStreamWithoutIndexesIsGuarded(t *testing.T) {
	t.Parallel()
	var rounds atomic.Int32
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arguments := map[int32]string{1: `"{\"key\":\"wrong\"}"`, 2: `"{\"k\":\"right\"}"`}[rounds.Add(1)]
		const message = `{"type":"message","id":"msg","role":"assistant","content":[]}`
		call := func(arguments string) string {
			return `{"type":"function_call","call_id":"fc","name":"put","arguments":` + arguments + `}`
		}
		rawEvents(w, rawFrames(
			`{"type":"response.created","response":{"id":"r"}}`,
			`{"type":"response.output_item.added","item":`+message+`}`,
			`{"type":"response.output_text.delta","item_id":"msg","delta":"Storing."}`,
			`{"type":"response.output_item.added","item":`+call(`""`)+`}`,
			`{"type":"response.function_call_arguments.delta","item_id":"fc","delta":`+arguments+`}`,
			`{"type":"response.output_item.done","item":`+message+`}`,
			`{"type":"response.output_item.done","item":`+call(arguments)+`}`,
			`{"type":"response.completed","response":{"id":"r","output":[`+message+`,`+call(arguments)+`]}}`))
	}))
	wire := rawWires(true)[1]
	got := r.post(wire.path, rawStage{wire: wire, stream: true}.request()).body
	kinds := gjson.Get(lastData(got), "response.output.#.type").Raw
	if strings.Contains(got, "wrong") || strings.Count(got, "event: response.output_item.done") != 3 || kinds != `["message","message","function_call"]` {
		t.Errorf("got %s", got)
	}
}
