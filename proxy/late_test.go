package proxy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/model"
)

const (
	reasoningLost        = "toolsift_reasoning_lost_total"
	earlierReasoningLost = "toolsift_earlier_reasoning_lost_total"
)

var lateDialects = []dialect{responsesDialect{}, messagesDialect{}}

// use has the model call a tool for the user's next message, and then say that it is done.
func (s *scene) use(v *vendor, text, tool string) {
	s.Helper()
	v.aim(tool)
	s.say(text)
	s.expectCalls(tool, validArguments(tool))
	v.aim("")
	s.expect(s.answer("ok").text == "Done.", "no answer after %s", tool)
}

// continueStored makes the next request continue the last reply by its id.
func (s *scene) continueStored() {
	s.chain(s.last.id)
	if s.is("messages") {
		s.fields = `,"thread":{"type":"continue","previous_message_id":` + quoted(s.last.id) + `}`
	}
}

// startStored asks the upstream to keep the conversation.
func (s *scene) startStored() {
	if s.is("messages") {
		s.fields = `,"thread":{"type":"create"}`
	}
}

func (s *scene) expectThoughts(v *vendor, want int) {
	s.Helper()
	p := v.latest()
	s.expect(p.thoughts == want && p.lost == 0, "%d turns' reasoning reached the model and %d did not; want %d", p.thoughts, p.lost, want)
}

func (s *scene) expectOwnTools(v *vendor) {
	s.Helper()
	s.expect(gjson.Get(v.latest().body, "tools").Raw == gjson.Get(s.request(), "tools").Raw, "the upstream has %d tools in view", len(v.latest().visible))
	s.expectNotIn(v.latest().body, "tool_addition", "additional_tools", `"namespace"`)
	s.expect(!strings.Contains(v.latest().header.Get("Anthropic-Beta"), "mid-conversation"), "our beta was sent")
}

func (s *scene) expectLate(v *vendor) {
	s.Helper()
	p := v.latest()
	s.expect(p.has("find_tools") && len(p.visible) < 40, "the model has %d tools", len(p.visible))
	s.expect(s.last.header.Get("X-Toolsift-Reason") == "late_tools", "the reason is %s", s.last.header.Get("X-Toolsift-Reason"))
}

// expectLoss checks that the last request is the first to be reported for lost reasoning.
func (s *scene) expectLoss() {
	s.Helper()
	line := s.logged()
	s.expect(line.Get("reasoning_lost").Str != "" && line.Get("level").Str == "WARN", "the log says %s", line.Raw)
	s.expect(s.proxy().metric(reasoningLost) == 1, "%v losses were counted", s.proxy().metric(reasoningLost))
	s.expectIn(s.proxy().adminGet("/").body, "Reasoning lost")
}

func TestLateTools(t *testing.T) {
	play(t, behaviours{
		"tools are loaded inside the conversation, unseen by the client": func(s *scene) {
			v := s.withVendor()
			s.headers = []string{"Anthropic-Beta", "the-clients-own"}
			s.use(v, aboutWeather, "get_weather")
			v.aim("send_email")
			s.say(aboutEmail)
			s.expectCalls("send_email", validArguments("send_email"))
			s.expectLate(v)
			s.expect(v.latest().visible["send_email"] && len(v.answered()) == 3, "the tool did not come late, or came by a search")
			s.expectNotIn(s.last.body, "namespace", "find_tools", "defer_loading", "tool_addition", "additional_tools")
			s.expectIn(v.latest().header.Get("Anthropic-Beta"), "the-clients-own")
			v.aim("")
			s.answer("ok")
			s.expectThoughts(v, 3)
			s.expect(s.logged().Get("cost_saved_estimate").Int() > 0 && s.proxy().metric(reasoningLost) == 0, "the log says %s", s.logged().Raw)
			s.expectNotIn(s.proxy().adminGet("/").body, "Reasoning lost")
		},
		"what a search found is loaded again at the next step": func(s *scene) {
			v := s.withVendor()
			s.use(v, aboutWeather, "rate_contract")
			s.expect(v.latest().visible["rate_contract"], "the called tool is gone")
			v.aim("", searchFor("list_garden"))
			s.say("Thanks.")
			s.say("Go on.")
			s.expect(v.latest().visible["list_garden"], "the found tool is gone")
			s.expectNotIn(v.latest().body, "These tools are now declared")
			s.expectThoughts(v, 3)
		},
		"when searches run out, the rest is loaded for that request alone": func(s *scene) {
			v := s.withVendor()
			v.aim("rate_contract", searchFor("list_garden"), searchFor("list_album"))
			s.say(aboutWeather)
			s.expectCalls("rate_contract", "{}")
			first := v.answered()[0]
			s.expect(len(v.latest().visible) == 61 && v.latest().extends(first), "the last round has %d tools", len(v.latest().visible))
			v.aim("")
			s.answer("ok")
			s.expectLate(v)
			s.expectThoughts(v, 1)
		},
		"a tool that the client adds is loaded late too": func(s *scene) {
			v := s.withVendor()
			s.use(v, aboutWeather, "get_weather")
			s.tools = append(s.tools, s.define(tool{"fly", "Take to the air.", `{"type":"object"}`}))
			s.use(v, "Now the new one.", "fly")
			s.expect(len(v.answered()) == 4, "it took a search")
			s.expectThoughts(v, 3)
		},
		"two conversations with the same words keep their own tools": func(s *scene) {
			v := s.withVendor()
			s.use(v, aboutWeather, "get_weather")
			shared := slices.Clone(s.history)
			v.aim("")
			s.say("Hello.")
			first := s.history
			s.history, s.fields = shared, `,"tool_choice":`+s.choice("rate_contract")
			v.aim("rate_contract")
			s.say("Hello.")
			s.expectCalls("rate_contract", "{}")
			s.history, s.fields = first, ""
			v.aim("")
			s.say("Go on.")
			s.expectThoughts(v, 3)
		},
		"a request that counts tokens gets the conversation's prompt": func(s *scene) {
			v := s.withVendor()
			s.use(v, aboutWeather, "get_weather")
			s.use(v, aboutEmail, "send_email")
			before := *v.latest()
			s.add("user", "And then?")
			route := map[string]string{"messages": "/count_tokens", "responses": "/input_tokens"}[s.String()]
			s.expect(s.proxy().post(s.path()+route, s.request()).status == 200 && v.latest().extends(before), "the prompt changed")
			s.expectThoughts(v, 4)
		},
		"an open conversation keeps the guidance that it opened with": func(s *scene) {
			v := s.withVendor()
			s.configure(func(c *config.Config) { c.Routing.Guidance = true })
			s.teach("send_email/SKILL.md", "## Use when\n- A letter is due")
			s.use(v, aboutWeather, "get_weather")
			s.use(v, aboutEmail, "send_email")
			s.reteach("send_email/SKILL.md", "## Use when\n- A note is wanted")
			s.use(v, aboutEmail, "send_email")
			s.expectIn(v.latest().body, "A letter is due")
			s.expectThoughts(v, 5)
			s.history = nil
			s.use(v, aboutEmail, "send_email")
			s.expectIn(v.latest().body, "A note is wanted")
		},
		"a message that matches nothing adds no instruction": func(s *scene) {
			v := s.withVendor()
			s.configure(func(c *config.Config) { c.Routing.OnNoMatch, c.Routing.SmallCatalog = config.OutOfScope, 2 })
			for _, tools := range [][]tool{toolbox(), toolbox()[:4]} {
				s.history = nil
				s.declare(tools...)
				s.use(v, aboutEmail, "send_email")
				s.say(aboutNothing)
				s.expectThoughts(v, 2)
			}
		},
		"a setting turns late tools on for a model": func(s *scene) {
			v := s.withVendor()
			s.name = "our-own-model"
			s.configure(func(c *config.Config) {
				c.Models = []model.Rule{{Match: "our-*", LateTools: new(true), SignedReasoning: new(true)}}
			})
			s.use(v, aboutWeather, "get_weather")
			s.use(v, aboutEmail, "send_email")
			s.expectLate(v)
		},
		"a setting turns them off, and a model that signs then gets every tool": func(s *scene) {
			v := s.withVendor()
			s.configure(func(c *config.Config) { c.Models = []model.Rule{{Match: "*", LateTools: new(false)}} })
			s.use(v, aboutWeather, "get_weather")
			s.expectOwnTools(v)
		},
		"a catalog that is cheaper whole is sent whole": func(s *scene) {
			v := s.withVendor()
			s.configure(func(c *config.Config) { c.Routing.SmallCatalog = 2 })
			s.declare(toolbox()[:4]...)
			s.use(v, aboutEmail, "send_email")
			s.expectOwnTools(v)
			s.expect(s.last.header.Get("X-Toolsift-Reason") == "all_cheaper", "the reason is %s", s.last.header.Get("X-Toolsift-Reason"))
		},
		"conversations come to share an opening with the tools that they use": func(s *scene) {
			v := s.withVendor()
			openings := map[string]bool{}
			for i := range 12 {
				s.history = nil
				s.use(v, fmt.Sprint(aboutWeather, i), "get_weather")
				s.use(v, "Now the usual.", "rate_contract")
				if i >= 6 {
					openings[gjson.Get(v.latest().body, "tools").Raw] = true
				}
			}
			late, seen := v.latest().visible["rate_contract"]
			s.expect(seen && !late && len(openings) == 1, "the usual tool came late, or there were %d openings", len(openings))
			s.expectLate(v)
		},
	}, lateDialects...)
}

func TestLateToolsFailures(t *testing.T) {
	play(t, behaviours{
		"the journal is lost": func(s *scene) {
			v := s.withVendor()
			s.refusals = s.is("messages")
			s.use(v, aboutWeather, "get_weather")
			s.restart()
			v.aim("send_email")
			s.say(aboutEmail)
			s.expectCalls("send_email", validArguments("send_email"))
			s.expectLoss()
			v.aim("")
			s.answer("ok")
			s.expect(v.latest().thoughts == 1 && len(v.refusals) <= 1, "%d thoughts after %d refusals", v.latest().thoughts, len(v.refusals))
			if s.is("messages") {
				s.expectLate(v)
			}
		},
		"the journal of a stored conversation is lost": func(s *scene) {
			v := s.withVendor()
			s.refusals = s.is("messages")
			s.startStored()
			v.aim("")
			s.say(aboutWeather)
			s.continueStored()
			s.say(aboutEmail)
			s.restart()
			for range 2 {
				s.continueStored()
				s.expect(s.say("Go on.").text == "Done.", "no answer")
			}
			s.expect(v.latest().thoughts == 1 && len(v.refusals) <= 1, "%d thoughts after %d refusals", v.latest().thoughts, len(v.refusals))
			s.expect(s.logged().Get("reasoning_lost").Str != "", "the log says %s", s.logged().Raw)
		},
		"the conversation began elsewhere": func(s *scene) {
			v := s.withVendor()
			s.headers = []string{"X-Toolsift-Routing", "off"}
			s.use(v, aboutWeather, "get_weather")
			s.headers = nil
			s.restart()
			s.use(v, aboutEmail, "send_email")
			s.expectOwnTools(v)
			s.expectThoughts(v, 3)
		},
		"the upstream refuses the encoding": func(s *scene) {
			v := s.withVendor()
			s.refusals, v.refusesInsertions = true, true
			s.use(v, aboutWeather, "get_weather")
			s.use(v, aboutEmail, "send_email")
			s.expectOwnTools(v)
			s.history = nil
			s.say("Hello.")
			s.expectOwnTools(v)
			s.expect(len(v.refusals) == 1, "refused %q", v.refusals)
		},
		"the upstream refuses the encoding in a hidden round": func(s *scene) {
			v := s.withVendor()
			s.refusals, v.refusesInsertions = true, true
			s.use(v, aboutWeather, "rate_contract")
			s.expectOwnTools(v)
		},
		"the upstream drops the insertion": func(s *scene) {
			v := s.withVendor()
			s.refusals, v.dropsInsertions = s.is("messages"), true
			s.use(v, aboutWeather, "get_weather")
			s.use(v, aboutEmail, "send_email")
			s.expectOwnTools(v)
			s.expect(s.proxy().metric(`toolsift_recoveries_total{kind="insertion_dropped"}`) == 1 && s.proxy().metric(reasoningLost) > 0, "it went unreported")
			s.history = nil
			s.say("Hello.")
			s.expectOwnTools(v)
		},
		"the client already defers tools": func(s *scene) {
			v := s.withVendor()
			s.tools[10] = withField(s.tools[10], "defer_loading", "true")
			s.use(v, aboutWeather, "get_weather")
			s.expectOwnTools(v)
		},
		"the client already adds tools": func(s *scene) {
			v := s.withVendor()
			s.add("user", aboutWeather)
			if s.is("messages") {
				s.history = append(s.history, `{"role":"system","content":[{"type":"tool_removal","tool":{"type":"tool_reference","name":"put"}}]}`)
			} else {
				s.history = append(s.history, `{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"fly"}]}`)
			}
			request := s.request()
			s.send()
			s.expect(v.latest().body == request, "its scheme was changed")
		},
		"tool_choice names a hidden tool": func(s *scene) {
			v := s.withVendor()
			s.use(v, aboutWeather, "get_weather")
			s.fields = `,"tool_choice":` + s.choice("rate_contract")
			v.aim("rate_contract")
			s.say("Do it.")
			s.expectCalls("rate_contract", "{}")
			s.expectThoughts(v, 2)
		},
		"tool_choice names a hidden tool, and that is refused": func(s *scene) {
			v := s.withVendor()
			s.refusals, v.refusesLateChoice = true, true
			s.use(v, aboutWeather, "get_weather")
			s.fields = `,"tool_choice":` + s.choice("rate_contract")
			v.aim("rate_contract")
			s.say("Do it.")
			s.expectCalls("rate_contract", "{}")
			s.expectOwnTools(v)
			s.expectLoss()
			s.history, s.fields = nil, ""
			s.use(v, aboutEmail, "send_email")
			s.expectLate(v)
		},
		"policy has changed since an insertion": func(s *scene) {
			v := s.withVendor()
			s.refusals = s.is("messages")
			s.teach("send_email/SKILL.md", "Sends.")
			s.use(v, aboutWeather, "get_weather")
			v.aim("")
			s.say(aboutEmail)
			s.expect(v.latest().visible["send_email"], "the tool was not inserted")
			s.reteach("send_email/SKILL.md", "---\nscope: [postmasters]\n---\nSends.")
			v.aim("rate_contract")
			s.say("Rate the contract.")
			s.expectCalls("rate_contract", "{}")
			s.expectNotIn(v.latest().body, "send_email")
			s.expectLoss()
			refusals := len(v.refusals)
			v.aim("")
			s.answer("ok")
			s.expectLate(v)
			s.expectNotIn(v.latest().body, "send_email")
			s.expect(v.latest().thoughts == 1 && len(v.refusals) == refusals, "%d thoughts after the refusals %q", v.latest().thoughts, v.refusals)
		},
		"the client compacts its history": func(s *scene) {
			v := s.withVendor()
			s.use(v, aboutWeather, "get_weather")
			s.history = nil
			s.add("user", "A summary of the above.")
			s.recall("rate_contract", "{}")
			s.use(v, aboutEmail, "send_email")
			late, seen := v.latest().visible["rate_contract"]
			s.expect(seen && !late, "the new opening lacks the tool that was called")
			s.expectLate(v)
			s.expectThoughts(v, 1)
		},
	}, lateDialects...)
}

func TestLateToolsOnMessages(t *testing.T) {
	const breakpoint = `{"type":"ephemeral"}`
	play(t, behaviours{
		"an upstream that ignores deferral saves nothing, and the ledger says so": func(s *scene) {
			v := s.withVendor()
			v.ignoresDeferral = true
			s.use(v, aboutWeather, "get_weather")
			s.use(v, aboutEmail, "send_email")
			s.expectThoughts(v, 3)
			s.expect(s.logged().Get("input_tokens_saved_estimate").Int() <= 0, "the log says %s", s.logged().Raw)
		},
		"a compaction's tool changes seed the new opening": func(s *scene) {
			v := s.withVendor()
			s.history = []string{`{"role":"assistant","content":[{"type":"compaction","content":"So far.","tool_changes":[` +
				`{"type":"tool_addition","tool":{"type":"tool_reference","name":"rate_contract"}}]}]}`}
			s.use(v, aboutEmail, "send_email")
			s.expect(v.latest().has("rate_contract"), "the model has lost a tool")
			s.expectLate(v)
		},
		"additions stay within the cache's lookback, and the breakpoint covers them": func(s *scene) {
			v := s.withVendor()
			s.configure(func(c *config.Config) { c.Routing.Planner, c.Routing.TopK = false, 30 })
			s.use(v, aboutWeather, "get_weather")
			text := "List, create, update, archive and rate each invoice, ticket, album, recipe, vehicle and lecture."
			s.history = append(s.history, `{"role":"user","content":[{"type":"text","text":"`+text+`","cache_control":`+breakpoint+`}]}`)
			s.send()
			messages := gjson.Get(v.latest().body, "messages").Array()
			additions := messages[len(messages)-1].Get("content").Array()
			last := additions[len(additions)-1]
			s.expect(len(additions) > 1 && len(additions) < 20 && last.Get("cache_control").Raw == breakpoint, "%d additions, the last %s", len(additions), last.Raw)
		},
		"nothing is inserted into a paused turn": func(s *scene) {
			v := s.withVendor()
			s.use(v, aboutWeather, "get_weather")
			v.aim("", searchFor("list_garden"))
			s.say(aboutEmail)
			s.send()
			s.expectThoughts(v, 3)
		},
	}, messagesDialect{})
}

func TestOtherModelsGetNoLateTools(t *testing.T) {
	play(t, behaviours{
		"a model that binds its reasoning gets every tool where it takes none late": func(s *scene) {
			names := map[string][]string{"chat": {"gpt-6.2", "claude-opus-5-5"}, "responses": {"claude-opus-5-5"}, "messages": {"gpt-6.2"}}
			for _, s.name = range names[s.String()] {
				s.say(aboutWeather)
				s.expect(slices.Equal(s.latest().definitions, s.tools), "%s got %q", s.name, s.latest().tools)
			}
		},
		"and keeps that list through repairs and changes of subject": func(s *scene) {
			s.name = map[string]string{"chat": "gpt-6.2", "responses": "anthropic/claude-opus-5.5", "messages": "gpt-6.2"}[s.String()]
			s.configure(func(c *config.Config) { c.Routing.OnNoMatch = config.OutOfScope })
			s.teach("picnic/SKILL.md", "---\nsteps: [get_weather, list_recipe]\n---\nOrganise a picnic.")
			s.script(calling("get_weather", "{}"), calling("get_weather", paris), turn{text: "Done."})
			s.say(aboutWeather)
			s.answer("ok")
			s.say("Organise a picnic.")
			s.say(aboutNothing)
			s.expectRounds(5)
			for i, asked := range s.asked() {
				s.expect(slices.Equal(asked.definitions, s.tools) && asked.system == "", "round %d had %d tools and the system prompt %q", i, len(asked.tools), asked.system)
			}
		},
		"an older model gets a subset": func(s *scene) {
			for _, s.name = range []string{"gpt-4o", "claude-sonnet-5"} {
				s.say(aboutWeather)
				s.expect(len(s.latest().tools) < 30, "%s got %q", s.name, s.latest().tools)
				s.expectNotIn(s.latest().body, "defer_loading", "additional_tools")
			}
		},
	}, dialects...)
}
