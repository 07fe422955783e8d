package proxy_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
)

// hermes returns a call in the markup of Hermes and Qwen.
func hermes(name, arguments string) string {
	return `<tool_call>{"name":"` + name + `","arguments":` + arguments + `}</tool_call>`
}

var putAsText = hermes("put", `{"k":"a"}`)

func byRune(text string) []string { return strings.Split(text, "") }

// expectCallsEnding checks the text before the calls, and the reason for which the reply says it has ended.
func (s *scene) expectCallsEnding(text string) {
	s.Helper()
	s.expect(s.last.text == text, "the text is %q, want %q", s.last.text, text)
	s.expectNotIn(s.last.body, "tool_call>", `tool_call\u003e`)
	reason := map[string]string{"chat": `"finish_reason":"tool_calls"`, "responses": `"status":"completed"`, "messages": `"stop_reason":"tool_use"`}
	s.expectIn(s.last.body, reason[s.String()])
}

// staysText requires a turn to reach the client as the model sent it.
func staysText(t turn, prepare func(*scene)) func(*scene) {
	return func(s *scene) {
		s.declare(putTool)
		s.fields = `,"stream_options":{"include_usage":true}`
		s.model.deltas = byRune
		prepare(s)
		t := t
		t.in = 100
		s.script(t)
		s.add("user", aboutStoring)
		want := s.direct(t)
		s.expect(s.send().body == want, "the upstream sent %s", want)
		s.expectRounds(1)
	}
}

func asItIs(*scene) {}

func with(o option) func(*scene) { return func(s *scene) { s.configure(o) } }

var recoveringTextCalls = behaviours{
	"a call after text is delivered, and the conversation goes on": func(s *scene) {
		for _, deltas := range []func(string) []string{s.model.deltas, byRune, func(text string) []string { return []string{text} }} {
			s.model.deltas = deltas
			s.script(turn{reasoning: "Hm.", text: "I will store it.\n" + putAsText + "\n"}, turn{text: "Done."})
			s.say(aboutStoring)
			s.expectCalls("put", `{"k":"a"}`)
			s.expectCallsEnding("I will store it.\n")
			s.expectIn(s.logged().Raw, "put:text")
			id := s.last.calls[0].id
			s.expect(s.answer("stored").text == "Done." && (!s.has(callIDs) || s.latest().result(id) == "stored"), "the model heard %s", s.latest().body)
		}
	},
	"calls alone leave no text, and are typed by the schema": func(s *scene) {
		s.model.deltas = byRune
		s.script(turn{text: "\n\n<tool_call>\n<function=put>\n<parameter=k>\n7\n</parameter>\n<parameter=n>\n7\n</parameter>\n" +
			"<parameter=tags>\n[\"x\"]\n</parameter>\n</function>\n</tool_call>\n" + hermes("now", "{}")}, turn{text: "Done."})
		s.say(aboutStoring)
		s.expectCalls("put", `{"k":"7","n":7,"tags":["x"]}`, "now", "{}")
		s.expectCallsEnding("")
		s.expectNotIn(s.last.body, `"type":"text"`, `"output_text"`)
		s.expectNotIn(s.logged().Raw, "quoted")
		s.expect(s.last.calls[0].id != s.last.calls[1].id, "two calls have one id")
		s.expect(s.answer("ok").text == "Done.", "the conversation is stuck")
	},
	"a malformed call is mended": func(s *scene) {
		s.script(turn{text: hermes("Put", `{"k":"a",}`)})
		s.say(aboutStoring)
		s.expectCalls("put", `{"k":"a"}`)
		s.expectRounds(1)
	},
	"an invalid call is repaired": func(s *scene) {
		s.script(turn{text: hermes("put", `{"k":"a","mood":"sad"}`)}, turn{text: `[TOOL_CALLS]put[ARGS]{"k":"a"}`})
		s.say(aboutStoring)
		s.expectCalls("put", `{"k":"a"}`)
		s.expectCallsEnding("")
		s.expectRounds(2)
		s.expectIn(s.latest().body, "is not an accepted parameter")
	},
	"a search is answered": func(s *scene) {
		s.script(turn{text: `<tool_call>find_tools<arg_key>names</arg_key><arg_value>["list_podcast"]</arg_value></tool_call>`}, calling("list_podcast", "{}"))
		s.say(aboutWeather)
		s.expectCalls("list_podcast", "{}")
		s.expectNotIn(s.last.body, "find_tools")
		s.expect(!s.asked()[0].has("list_podcast") && s.latest().has("list_podcast"), "the search sent %q", s.latest().tools)
	},
	"a forbidden call is not delivered": func(s *scene) {
		s.forbid()
		s.configure(func(c *config.Config) { c.Guard.OnFailure = config.Pass })
		for _, text := range []string{hermes("delete_user", eraseBob), `[delete_user(user="bob")]`} {
			s.history = nil
			s.script(turn{text: text})
			s.expectNotIn(s.say(aboutErasing).body, "bob")
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
		}
	},
	"a risky call waits for a yes": func(s *scene) {
		s.configure(riskyTransfers)
		s.script(turn{text: hermes("transfer_money", payAnn)})
		s.say(aboutPaying)
		s.expectWithheld()
		s.expectNotIn(s.last.text, "<tool_call>")
		s.say("Yes.")
		s.expectCalls("transfer_money", payAnn)
		s.answer("paid")
		s.expectWithheld()
	},
	"a call in more events than are kept is delivered": func(s *scene) {
		arguments := `{"k":"` + strings.Repeat("x", 12_000) + `"}`
		s.model.deltas, s.model.packets = byRune, func(stream string) []string { return []string{stream} }
		s.script(turn{text: hermes("put", arguments)})
		s.say(aboutStoring)
		s.expectCalls("put", arguments)
	},
	"text comes before the call has ended": func(s *scene) {
		s.onlyStreamed()
		var arrived atomic.Bool
		s.model.deltas = func(text string) []string { return strings.SplitAfter(text, "<tool") }
		s.script(turn{text: "Storing " + putAsText, before: func(frame string) {
			if strings.Contains(frame, `"_call`) {
				s.holdUntil("the client reads the text", arrived.Load)
			}
		}})
		s.follow(aboutStoring, func(line string) {
			if strings.Contains(line, "Storing") {
				arrived.Store(true)
			}
		})
		s.expectCalls("put", `{"k":"a"}`)
	},

	"markup before more text stays":  staysText(turn{text: " a[0] < b: " + putAsText + " is an example <"}, asItIs),
	"markup in a code fence stays":   staysText(turn{text: "```\n" + putAsText}, asItIs),
	"unfinished markup stays":        staysText(turn{text: putAsText[:40]}, asItIs),
	"markup that was cut off stays":  staysText(turn{text: putAsText, cut: true}, asItIs),
	"markup beside a call stays":     staysText(turn{text: putAsText, calls: []call{{name: "put", args: goodPut}}}, asItIs),
	"markup stays if turned off":     staysText(turn{text: putAsText}, with(func(c *config.Config) { c.Guard.TextCalls = false })),
	"markup stays under report_only": staysText(turn{text: putAsText}, with(func(c *config.Config) { c.Guard.ReportOnly = true })),
	"markup stays in shadow mode":    staysText(turn{text: putAsText}, with(func(c *config.Config) { c.Mode = config.Shadow })),
	"markup past held_bytes stays":   staysText(turn{text: putAsText}, with(func(c *config.Config) { c.Limits.HeldBytes = 40 })),
	"markup stays without tools": staysText(turn{text: putAsText}, func(s *scene) {
		s.forbid() // A policy makes toolsift read the reply.
		s.tools = nil
	}),
	"markup stays if the tool choice is none": staysText(turn{text: putAsText}, func(s *scene) {
		s.needs(toolChoice)
		if s.is("messages") {
			s.fields += `,"tool_choice":{"type":"none"}`
		} else {
			s.fields += `,"tool_choice":"none"`
		}
	}),
}

func TestTextCalls(t *testing.T) { play(t, recoveringTextCalls, withOllama...) }

func TestTextCallsInStoredResponses(t *testing.T) {
	play(t, behaviours{
		"the result of a recovered call is accepted": func(s *scene) {
			s.script(turn{text: putAsText}, turn{text: "Done."})
			s.chain(s.say(aboutStoring).id)
			s.expect(s.answer("stored").text == "Done.", "the chain is broken")
		},
		"a withheld call needs no result": func(s *scene) {
			s.configure(riskyTransfers)
			s.script(turn{text: hermes("transfer_money", payAnn)})
			s.chain(s.say(aboutPaying).id)
			s.say("Yes.")
			s.expectCalls("transfer_money", payAnn)
		},
		"markup stays in a conversation object": staysText(turn{text: putAsText}, func(s *scene) { s.fields = `,"conversation":"conv_1"` }),
	}, responsesDialect{})
}

func TestTextCallsWithoutDeltas(t *testing.T) {
	play(t, behaviours{"the call is delivered": func(s *scene) {
		part := `{"type":"text","text":` + quoted(putAsText) + `}`
		if s.is("responses") {
			part = `{"id":"m","type":"message","role":"assistant","content":[` + withField(part, "type", `"output_text"`) + `]}`
		}
		s.script(s.saying("r", part))
		s.say(aboutStoring)
		s.expectCalls("put", `{"k":"a"}`)
		s.expectCallsEnding("")
	}}, responsesDialect{}, messagesDialect{})
}

func TestTextCallsInChatStreams(t *testing.T) {
	t.Parallel()
	chunk := func(choices ...string) string { return `data: {"id":"c","choices":` + jsonList(choices...) + "}\n\n" }
	says := func(index, text string) string {
		return `{"index":` + index + `,"delta":{"role":"assistant","content":` + quoted(text) + `}}`
	}
	const done = "data: [DONE]\n\n"

	t.Run("choices share chunks, and have no finish reason", func(t *testing.T) {
		s := newScene(t, chatDialect{}, true)
		rest := `{"index":0,"delta":{"content":` + quoted(putAsText[5:]) + `}}`
		s.script(turn{wire: chunk(says("0", "So "+putAsText[:5]), says("1", "No <")) + chunk(rest) + done})
		s.say(aboutStoring)
		s.expectCalls("put", `{"k":"a"}`)
		s.expect(s.last.text == "So " && s.last.others[0].text == "No <" && s.last.others[0].calls == nil, "the choices are mixed up")
	})
	t.Run("a stream that breaks off keeps its text", func(t *testing.T) {
		s := newScene(t, chatDialect{}, true)
		s.script(turn{wire: chunk(says("0", putAsText))})
		s.expectIn(s.say(aboutStoring).body, chunk(says("0", putAsText)))
		s.expect(gjson.Get(lastData(s.last.body), "error").Exists(), "the stream ends in no error")
	})
}
