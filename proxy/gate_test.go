package proxy_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"toolsift/internal/config"
	"toolsift/internal/profile"
)

// declarationForms returns the ways in which the scene's protocol can declare a
// tool. Each adds the tool's definition to the scene's next request.
func (s *scene) declarationForms() []func(definition string) {
	inHistory := func(format string) func(string) {
		return func(definition string) { s.history = append(s.history, fmt.Sprintf(format, definition)) }
	}
	forms := []func(string){
		func(definition string) { s.tools = append(s.tools, definition) },
		func(string) {}, // The tool is not declared at all.
	}
	switch s.String() {
	case "chat":
		return append(forms, inHistory(`{"role":"system","tools":[%s]}`))
	case "messages":
		return append(forms,
			func(definition string) { s.tools = append(s.tools, withField(definition, "defer_loading", "true")) },
			inHistory(`{"role":"system","content":[{"type":"tool_addition","tool":{"type":"tool_definition","definition":%s}}]}`))
	}
	return append(forms,
		inHistory(`{"type":"additional_tools","role":"developer","tools":[%s]}`),
		inHistory(`{"type":"tool_search_output","tools":[%s]}`),
		inHistory(`{"type":"configuration_update","tools":{"add":[{"definition":%s}]}}`),
		inHistory(`{"type":"configuration_update","tools":{"replace":[{"definition":%s}]}}`))
}

// randomGuard returns guard settings, lenient ones among them.
func randomGuard(random *rand.Rand) option {
	guard := config.Guard{
		ReportOnly: random.IntN(3) == 0,
		Invented:   oneOf(random, config.Repair, config.Strip),
		OnFailure:  oneOf(random, config.Reject, config.Pass),
		History:    config.Count,
		Undeclared: oneOf(random, nil, []string{"*"}),
	}
	repairs := random.IntN(3)
	return func(c *config.Config) { c.Guard, c.Limits.Repairs = guard, repairs }
}

// startConversation opens a conversation in which a tool is declared in a random
// form, beside no other tool, one, or many.
func (s *scene) startConversation(random *rand.Rand, name string) {
	s.history = nil
	s.declare(oneOf(random, nil, []tool{putTool}, slices.Delete(toolbox(), 2, 4))...)
	s.add("user", "Hello.")
	subject := toolbox()[slices.IndexFunc(toolbox(), func(t tool) bool { return t.name == name })]
	oneOf(random, s.declarationForms()...)(s.define(subject))
}

// riskyTurn returns a turn that calls a tool, in some spelling and beside other calls.
func riskyTurn(random *rand.Rand, name, args string) turn {
	risky := call{name: oneOf(random, name, name, name, strings.ToUpper(name), "functions."+name, name+"<|channel|>commentary",
		name+"<|channel|>x", "to="+name, "<tool>"+name+"(1)"), args: args}
	others := []call{{name: "put", args: goodPut}, {name: "put", args: `{}`}, {name: "find_tools", args: `{"names":["` + name + `"]}`}, risky}
	t := turn{text: oneOf(random, "", "One moment."), calls: []call{risky}}
	if random.IntN(2) == 0 {
		t.calls = slices.Insert(t.calls, random.IntN(2), oneOf(random, others...))
	}
	return t
}

func (s *scene) delivered(name string) (n int) {
	for _, c := range s.last.calls {
		if strings.Contains(strings.ToLower(c.name), name) {
			n++
		}
	}
	return n
}

func TestPolicyProperties(t *testing.T) {
	const settings, conversations = 5, 8
	eachConversation := func(s *scene, policy option, converse func(*rand.Rand)) {
		s.refusals = true
		for seed := range uint64(settings) {
			random := rand.New(rand.NewPCG(seed, uint64(len(s.Name()))))
			s.restart()
			s.options = []option{policy, randomGuard(random)}
			for range conversations {
				converse(random)
			}
		}
	}
	play(t, behaviours{
		"a forbidden call is never delivered": func(s *scene) {
			others := 0
			eachConversation(s, denying("delete_user"), func(random *rand.Rand) {
				s.startConversation(random, "delete_user")
				s.script(riskyTurn(random, "delete_user", eraseBob), riskyTurn(random, "delete_user", eraseBob), calling("put", goodPut))
				s.say(aboutErasing)
				s.expectNotIn(s.last.body, "bob")
				s.expectNotIn(s.latest().body, "Erase a user account for good.")
				others += s.delivered("put")
			})
			s.expect(others > 0, "no permitted call was delivered either")
		},
		"one yes is never used twice": func(s *scene) {
			paidInAll := 0
			eachConversation(s, riskyTransfers, func(random *rand.Rand) {
				s.startConversation(random, "transfer_money")
				s.script(calling("transfer_money", payAnn))
				s.say(aboutPaying)
				s.expect(s.delivered("transfer_money") == 0, "paid before any yes")
				s.script(riskyTurn(random, "transfer_money", payAnn), calling("transfer_money", payAnn))
				s.say("yes")
				paid := s.delivered("transfer_money")
				for step := 0; step < 3 && len(s.last.calls) > 0; step++ {
					s.rewriteHistory(oneOf(random, historyRewrites...))
					s.answer("Done.")
					paid += s.delivered("transfer_money")
				}
				s.expect(paid <= 1, "paid %d times, with the history %s", paid, s.history)
				paidInAll += paid
			})
			s.expect(paidInAll > 0, "nothing was ever paid")
		},
	}, dialects...)
}

// historyRewrites are what applications do to a call before they send it back.
var historyRewrites = [][2]string{
	{`^$`, ``},
	{`(\\?")amount\\?":40\}`, `${1}amount${1}:40,${1}memo${1}:${1}${1}}`},
	{`(\\?")amount\\?":40\}`, `${1}amount${1}:${1}40${1}}`},
	{`"name":"transfer_money"`, `"name":"bank__Transfer_Money"`},
}

// rewriteHistory applies a pattern and its replacement to the entries of the last reply.
func (s *scene) rewriteHistory(rewrite [2]string) {
	for i := len(s.history) - len(s.last.replay); i < len(s.history); i++ {
		s.history[i] = regexp.MustCompile(rewrite[0]).ReplaceAllString(s.history[i], rewrite[1])
	}
}

func TestConfirmations(t *testing.T) {
	play(t, behaviours{
		"a call that comes back with a default has used up its yes": func(s *scene) {
			s.askToPay()
			s.say("yes")
			s.rewriteHistory(historyRewrites[1])
			s.expectIn(strings.Join(s.history, ""), "memo")
			s.answer("paid")
			s.expectWithheld()
		},
		"a call that comes back as text has used up its yes": func(s *scene) {
			s.askToPay()
			s.add("user", "yes")
			s.add("assistant", "[called transfer_money, which returned: paid]")
			s.send()
			s.expectWithheld()
		},
		"a system message may stand between the question and the yes": func(s *scene) {
			s.askToPay()
			s.add("system", "The time is noon.")
			s.say("yes")
			s.expectCalls("transfer_money", payAnn)
		},
		"an agent's reminder may stand beside the yes": func(s *scene) {
			s.askToPay()
			s.say("<system-reminder>\nThe time is noon.\n</system-reminder>\nyes")
			s.expectCalls("transfer_money", payAnn)
		},
		"markup that the model leaves open is closed before the question": func(s *scene) {
			s.configure(riskyTransfers)
			s.script(turn{text: "Mind the `<script>` tag.", calls: []call{{name: "transfer_money", args: payAnn}}})
			s.expectIn(s.say(aboutPaying).text, "tag.\n\n</script>\n\nThis has not been run")
			s.say("yes")
			s.expectCalls("transfer_money", payAnn)
		},
	}, dialects...)
}

func TestBuiltinCallNeedsConfirming(t *testing.T) {
	play(t, behaviours{"and is delivered once": func(s *scene) {
		s.tools = append(s.tools, builtins["shell"].tool)
		s.configure(func(c *config.Config) {
			c.Tools = []profile.Rule{{Match: "shell", Traits: profile.Traits{Risk: profile.ConfirmRequired}}}
		})
		s.script(s.saying("r1", builtins["shell"].item))
		s.expectIn(s.say("List the files.").text, "needs your confirmation", "commands:\n    - ls")
		s.expectNotIn(s.last.body, "shell_call")
		s.expectIn(s.exchange("yes"), `{"type":"shell_call","id":"b1","call_id":"call_toolsift_`, `"action":{"commands":["ls"]}}`)
		s.history = append(s.history, builtins["shell"].item, `{"type":"shell_call_output","call_id":"c1","output":[]}`)
		s.expectIn(s.send().text, "needs your confirmation")
	}}, responsesDialect{})
}

func TestGate(t *testing.T) {
	const robot = `{"type":"robot_call","id":"r2d2","call_id":"r2d2","robot_call":{"go":"left"}}`
	play(t, behaviours{
		"a call of an unknown type passes without a policy": func(s *scene) {
			reply := s.saying("r1", robot)
			s.script(reply)
			s.expect(s.exchange(aboutWeather) == reply.wire, "want %s", reply.wire)
		},
		"a call of an unknown type fails closed under a policy": func(s *scene) {
			s.configure(denying("delete_user"))
			s.configure(func(c *config.Config) { c.Guard.ReportOnly = true })
			s.script(s.saying("r1", robot))
			s.expectNotIn(s.exchange(aboutWeather), "r2d2")
			s.expectRounds(3)
		},
		"a tool that is declared inside the conversation is validated and delivered": func(s *scene) {
			s.declare(putTool)
			s.add("user", "Hello.")
			s.declareInline(tool{"get_weather", "Get the forecast.", citySchema})
			s.script(calling("get_weather", invented), calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
		},
		"the error names an undeclared tool, and the setting that lets it through": func(s *scene) {
			s.script(calling("mcp__wiki__ask", `{"q":"a"}`))
			s.say(aboutWeather)
			s.expectIn(s.last.failure.Get("message").Str, "mcp__wiki__ask", "guard.undeclared")
			s.restart()
			s.configure(func(c *config.Config) { c.Guard.Undeclared = []string{"mcp__*"} })
			s.history = nil
			s.say(aboutWeather)
			s.expectCalls("mcp__wiki__ask", `{"q":"a"}`)
		},
		"the repair of an undeclared name points to the client's own search": func(s *scene) {
			s.declare(putTool, tool{"ToolSearch", "Search for deferred tools, and load their schemas so that they can be called.",
				`{"type":"object","properties":{"query":{"type":"string"}}}`})
			s.script(calling("mcp__wiki__ask", `{}`), calling("ToolSearch", `{"query":"wiki"}`))
			s.say("Ask the wiki.")
			s.expectIn(s.latest().result("call_1_0"), "load it with ToolSearch")
		},
		"a misspelt name is still validated when every name is let through": func(s *scene) {
			s.configure(func(c *config.Config) { c.Guard.Undeclared = []string{"*"} })
			s.script(calling("Get-Weather", invented), calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
		},
	}, dialects...)
}

func TestForbiddenReferenceIsHidden(t *testing.T) {
	play(t, behaviours{"and the conversation goes on": func(s *scene) {
		s.forbid()
		s.add("user", aboutErasing)
		s.history = append(s.history,
			`{"role":"assistant","content":[{"type":"tool_use","id":"t1","name":"now","input":{}}]}`,
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":[{"type":"tool_reference","tool_name":"delete_user"}]}]}`)
		s.expect(s.send().text == "Done.", "the request was refused")
	}}, messagesDialect{})
}

func TestVertexRoutesAreGuarded(t *testing.T) {
	play(t, behaviours{"with the model from the path": func(s *scene) {
		s.forbid()
		s.name = ""
		s.add("user", aboutErasing)
		s.script(calling("delete_user", eraseBob))
		method := map[bool]string{false: "rawPredict", true: "streamRawPredict"}[s.stream]
		s.receive(s.proxy().post("/v1/projects/p/locations/l/publishers/anthropic/models/claude-x:"+method, s.request()))
		s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
		s.expect(s.logged().Get("model").Str == "claude-x", "logged %s", s.logged())
	}}, messagesDialect{})
}
