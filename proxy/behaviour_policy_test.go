package proxy_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"toolsift/internal/config"
	"toolsift/internal/policy"
	"toolsift/internal/profile"
	"toolsift/internal/telemetry/trace"
)

const (
	aboutErasing = "Erase the user account of Bob, and delete him."
	eraseBob     = `{"user":"bob"}`
)

// denying makes the rig's caller a tenant who may not use these tools.
func denying(globs ...string) option {
	return func(c *config.Config) {
		key := fmt.Sprintf("%x", sha256.Sum256([]byte("test-key")))
		c.Policy = policy.Config{Unknown: "reject", Tenants: []policy.Tenant{{Name: "staff", KeySHA256: []string{key}, Deny: globs}}}
	}
}

// forbid denies delete_user, and fails the test if any request offers it.
func (s *scene) forbid() {
	s.configure(denying("delete_user"))
	s.Cleanup(func() {
		for _, request := range s.asked() {
			s.expectNotIn(strings.Join(request.definitions, "\n"), "delete_user")
		}
	})
}

func neverDelivered(lenient option) func(*scene) {
	return func(s *scene) {
		s.forbid()
		s.configure(lenient)
		for _, name := range []string{"delete_user", "Delete-User", "functions.delete_user"} {
			s.history = nil
			s.script(calling(name, eraseBob))
			s.say(aboutErasing)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
		}
		s.script(turn{calls: []call{{name: "delete_user", args: eraseBob}, {name: "put", args: goodPut}}})
		s.expectNotIn(s.send().body, "bob")
		s.expectCalls("put", goodPut)
	}
}

var permitting = behaviours{
	"a forbidden tool is not sent, listed, found or hinted at": func(s *scene) {
		s.forbid()
		s.script(
			calling("find_tools", `{"query":"erase a user account","names":["delete_user"]}`), calling("find_tools", `{"query":"delete user"}`),
			calling("delete_users", eraseBob), calling("delete_user", eraseBob), turn{text: "I cannot."})
		s.expect(s.say(aboutErasing).text == "I cannot." && len(s.latest().tools) == 59, "the last search sent %q", s.latest().tools)
		for _, e := range s.latest().entries {
			hint, _, _ := strings.Cut(e.text, "You called")
			s.expectNotIn(strings.Replace(hint, `unknown here: "delete_user"`, "", 1), "delete_user")
		}
	},
	"a forbidden tool is not delivered by pass":        neverDelivered(func(c *config.Config) { c.Guard.OnFailure = config.Pass }),
	"a forbidden tool is not delivered by report-only": neverDelivered(func(c *config.Config) { c.Guard.ReportOnly = true }),
	"a forbidden tool cannot be chosen": func(s *scene) {
		s.needs(toolChoice)
		s.forbid()
		s.fields = `,"tool_choice":` + s.choice("delete_user")
		s.say(aboutErasing)
		s.expectError(http.StatusForbidden, "tool_forbidden")
		s.tools, s.fields = s.tools[2:3], `,"tool_choice":`+s.choice("")
		s.send()
		s.expectError(http.StatusForbidden, "tool_forbidden")
		s.fields = ""
		s.send()
		s.expectRounds(1)
	},
	"a forbidden tool is not brought back by history, pins or routing off": func(s *scene) {
		s.forbid()
		s.configure(func(c *config.Config) { c.Routing.Pinned = []string{"delete_*"} })
		s.add("user", aboutErasing)
		s.recall("delete_user", eraseBob)
		s.send()
		s.headers = []string{"X-Toolsift-Routing", "off"}
		s.say("Again.")
		s.expect(len(s.latest().tools) == 59, "sent %q", s.latest().tools)
	},
	"a forbidden tool is not brought back by an error or the fallback": func(s *scene) {
		s.forbid()
		s.script(failing(400, "attempted to call tool 'delete_user' which was not in request.tools"), turn{text: "I cannot."})
		s.say(aboutErasing)
		s.expect(len(s.latest().tools) == 59, "sent %q", s.latest().tools)
	},
	"a forbidden tool is not sent under another spelling of the path": func(s *scene) {
		s.forbid()
		s.add("user", aboutErasing)
		route := strings.TrimPrefix(s.path(), "/v1/")
		paths := []string{
			"/" + route, "/v1/" + route + "/", "/v1//" + route, "/v1/" + strings.ToUpper(route), "/v1/x/../" + route, "/v1/" + route + "?beta=true",
			"/v1/" + strings.Replace(route, "s", "%73", 1), "/v1/" + route + ";v=1", "/openai/deployments/threads/" + route,
		}
		for _, path := range paths {
			s.last.result = s.proxy().post(path, s.request())
			s.expect(!s.latest().has("delete_user"), "it was sent by way of %s", path)
		}
		s.expectRounds(len(paths))
	},
	"another key beside a tenant's does not make it a stranger": func(s *scene) {
		s.forbid()
		s.configure(func(c *config.Config) {
			other := policy.Tenant{Name: "other", KeySHA256: []string{fmt.Sprintf("%x", sha256.Sum256([]byte("other-key")))}}
			c.Policy.Unknown, c.Policy.Tenants = "guest", append(c.Policy.Tenants, other, policy.Tenant{Name: "guest"})
		})
		s.headers = []string{"X-Api-Key", "dummy"}
		s.say(aboutErasing)
		s.expectRounds(1)
		s.headers = []string{"X-Api-Key", "other-key"}
		s.say(aboutErasing)
		s.expectError(http.StatusForbidden, "unknown_tenant")
	},
	"an unknown caller is refused, or gets the stated default": func(s *scene) {
		s.configure(denying())
		s.headers = []string{"Authorization", "Bearer stranger"}
		s.say(aboutErasing)
		s.expectError(http.StatusForbidden, "unknown_tenant")
		s.restart()
		s.configure(func(c *config.Config) {
			c.Policy.Unknown, c.Policy.Tenants = "guest", append(c.Policy.Tenants, policy.Tenant{Name: "guest", Allow: []string{"get_*"}})
		})
		s.send()
		s.expect(slices.Equal(s.latest().tools, []string{"get_weather"}), "sent %q", s.latest().tools)
		s.headers = []string{"X-Api-Key", "test-key"}
		s.say(aboutErasing)
		s.expect(s.latest().has("delete_user"), "the tenant got %q", s.latest().tools)
	},
	"the log has no prompt, argument or key": func(s *scene) {
		s.headers = []string{"Authorization", "Bearer hush-key"}
		s.script(calling("find_tools", `{"query":"hush"}`), calling("hush_tool", `{"hush_name":"hush"}`), calling("put", `{"k":"hush","mode":"hush","hush_name":1}`))
		s.say("Store the hush.")
		s.logged()
		s.script(failing(400, "Cannot read hush."))
		s.send()
		s.logged()
		s.expectNotIn(s.rig.log.String()+s.rig.adminGet("/metrics").body, "hush")
	},
}

const (
	aboutPaying = "Transfer money to Ann."
	payAnn      = `{"payee":"ann","amount":40}`
)

func riskyTransfers(c *config.Config) {
	c.Tools = []profile.Rule{{Match: "transfer_money", Traits: profile.Traits{Risk: profile.ConfirmRequired}}}
}

func (s *scene) expectWithheld() {
	s.Helper()
	s.expectCalls()
	s.expectIn(s.last.text, "needs your confirmation", "\ntransfer_money\n  payee: ann\n")
}

// askToPay leaves a confirmation pending, and a model that repeats its call.
func (s *scene) askToPay() {
	s.Helper()
	s.configure(riskyTransfers)
	s.script(turn{reasoning: "Hm.", calls: []call{{name: "transfer_money", args: payAnn}}})
	s.say(aboutPaying)
	s.expectWithheld()
	s.expect(strings.HasPrefix(s.last.text, "This"), "the question starts with %.10q", s.last.text)
}

var confirming = behaviours{
	"yes releases a risky call, once": func(s *scene) {
		s.askToPay()
		s.say("Yes.")
		s.expectCalls("transfer_money", payAnn)
		s.answer("paid")
		s.expectWithheld()
	},
	"yes releases one of two equal calls": func(s *scene) {
		s.askToPay()
		s.script(turn{calls: []call{{name: "transfer_money", args: payAnn}, {name: "transfer_money", args: payAnn}}})
		s.say("yes")
		s.expectCalls("transfer_money", payAnn)
	},
	"no releases nothing": func(s *scene) {
		s.askToPay()
		s.say("No.")
		s.expectWithheld()
	},
	"yes does not release other arguments": func(s *scene) {
		s.askToPay()
		s.script(calling("transfer_money", `{"payee":"ann","amount":400}`))
		s.say("yes")
		s.expectCalls("transfer_money", payAnn)
		s.expectNotIn(s.last.body, ":400")
	},
	"yes survives a restart": func(s *scene) {
		s.refusals = s.is("responses") && s.stream // of reasoning that the client saw without its call
		s.askToPay()
		s.restart()
		s.say("yes")
		s.expectCalls("transfer_money", payAnn)
	},
	"a tool result cannot confirm": func(s *scene) {
		s.askToPay()
		s.last.calls = []call{{id: "look", name: "now", args: `{}`}}
		s.history = append(s.history, s.readBody(s.T, s.body(heard{}, turn{serial: 99, calls: s.last.calls})).replay...)
		s.answer("yes")
		s.expectWithheld()
	},
	"a risky call is withheld with its siblings, after text and a repair": func(s *scene) {
		s.configure(riskyTransfers)
		s.configure(func(c *config.Config) { c.Guard.OnFailure = config.Pass })
		s.script(
			turn{text: "One moment.", calls: []call{{name: "transfer_money", args: `{"to":"ann"}`}}},
			turn{text: "Paying.", calls: []call{{name: "put", args: goodPut}, {name: "Transfer-Money", args: payAnn}}})
		s.say(aboutPaying)
		s.expectWithheld()
		s.say("yes")
		s.expectCalls("put", goodPut, "transfer_money", payAnn)
	},
	"report-only does not waive confirmation": func(s *scene) {
		s.configure(func(c *config.Config) { c.Guard.ReportOnly = true })
		s.askToPay()
		s.script(calling("functions.transfer_money", payAnn))
		s.say("Try again.")
		s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
	},
}

// teach writes a file of the skills folder, which the first call makes.
func (s *scene) teach(name, text string) {
	if s.skills == "" {
		s.skills = s.TempDir()
		s.configure(func(c *config.Config) { c.Skills = s.skills })
	}
	file := filepath.Join(s.skills, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		s.Fatal(err)
	}
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		s.Fatal(err)
	}
}

// reteach changes a skill, and waits until the proxy has read it.
func (s *scene) reteach(name, text string) {
	s.Helper()
	s.logged()
	before := len(s.rig.log.String())
	s.teach(name, text)
	eventually(s, "the reload", func() bool { return strings.Contains(s.rig.log.String()[before:], "skills") })
}

var teaching = behaviours{
	"a grounded value must come from the conversation": func(s *scene) {
		s.teach("get_weather/SKILL.md", "---\ngrounded: [city, days]\n---\nForecasts.")
		s.script(calling("get_weather", `{"city":"Paris","days":7}`), calling("get_weather", paris))
		s.say(aboutWeather)
		s.expectCalls("get_weather", paris)
		s.expectIn(s.latest().result("call_1_0"), `"days"`, "ask the user")
		s.script(calling("get_weather", `{"city":"Lyon"}`))
		s.answer("Try Lyon.")
		s.expectCalls("get_weather", `{"city":"Lyon"}`)
	},
	"the operator's schema is enforced, and not sent": func(s *scene) {
		s.teach("get_weather/SKILL.md", "Forecasts.")
		s.teach("get_weather/schema.json", `{"properties":{"days":{"maximum":14}}}`)
		s.script(calling("get_weather", `{"city":"Paris","days":15}`), calling("get_weather", paris))
		s.say(aboutWeather)
		s.expectCalls("get_weather", paris)
		s.expectIn(s.latest().result("call_1_0"), "14")
		s.expect(s.latest().definition("get_weather") == s.tools[30], "sent %s", s.latest().definition("get_weather"))
	},
	"guidance joins the description, unseen by the client": func(s *scene) {
		s.configure(func(c *config.Config) { c.Routing.Guidance = true })
		s.teach("get_weather/SKILL.md", "Forecasts.\n\n## Use when\n\n- An umbrella may be needed\n")
		s.expectNotIn(s.say(aboutWeather).body, "umbrella")
		s.expectIn(s.latest().definition("get_weather"), "for a city.", "umbrella", citySchema)
	},
	"guidance does not point to a forbidden tool": func(s *scene) {
		s.forbid()
		s.configure(func(c *config.Config) { c.Routing.Guidance = true })
		s.teach("get_weather/SKILL.md", "Forecasts.\n\n## Do not use when\n\n- An account must go: use `delete_user`\n")
		s.say(aboutWeather)
	},
	"a workflow's tools are sent together, with their order": func(s *scene) {
		s.teach("picnic/SKILL.md", "---\nsteps: [get_weather, list_recipe, send_email]\n---\nOrganise a picnic.")
		s.expectNotIn(s.say("Organise a picnic.").body, "in this order")
		s.expect(s.latest().has("get_weather") && s.latest().has("list_recipe") && s.latest().has("send_email"), "sent %q", s.latest().tools)
		s.expectIn(s.latest().system, "get_weather, list_recipe, send_email")
	},
	"an edited skill takes effect without a restart": func(s *scene) {
		s.teach("get_weather/SKILL.md", "Forecasts.")
		s.say(aboutWeather)
		s.expect(s.latest().has("get_weather"), "sent %q", s.latest().tools)
		s.reteach("get_weather/SKILL.md", "---\nscope: [meteorologists]\n---\nForecasts.")
		s.say(aboutWeather)
		s.expectNotIn(s.latest().body, "get_weather")
	},
	"the trace has what was sent, searched, called and repaired, and no text": func(s *scene) {
		file := filepath.Join(s.TempDir(), "trace.jsonl")
		s.configure(func(c *config.Config) { c.Trace.File = file })
		s.script(searchAndRepair...)
		s.say(aboutWeather)
		_ = s.rig.stop()
		var records []trace.Record
		if _, err := trace.Read(file, func(r trace.Record) { records = append(records, r) }); err != nil || len(records) != 1 {
			s.Fatalf("%d records: %v", len(records), err)
		}
		r := records[0]
		s.expect(s.is(r.Protocol) && slices.Contains(r.Sent, "get_weather") && r.Candidates[0].Name == "get_weather" &&
			slices.Equal(r.Called, []trace.Call{{Name: "send_email"}}) && slices.Contains(r.Searches[0].Found, "send_email") &&
			slices.Equal(r.Repairs, []trace.Repair{{Tool: "send_email", Fault: "missing", Parameter: "to"}}), "traced %+v", r)
		text, _ := os.ReadFile(file)
		s.expectNotIn(string(text), "Paris", "send an email", `"ann"`)
	},
	"the trace marks a tool whose calls stayed invalid": func(s *scene) {
		file := filepath.Join(s.TempDir(), "trace.jsonl")
		s.configure(func(c *config.Config) { c.Trace.File = file })
		s.script(calling("get_weather", `{}`))
		s.say(aboutWeather)
		_ = s.rig.stop()
		var called []trace.Call
		_, err := trace.Read(file, func(r trace.Record) { called = append(called, r.Called...) })
		s.expect(err == nil && slices.Equal(called, []trace.Call{{Name: "get_weather", Sent: true, Invalid: true}}), "traced %+v: %v", called, err)
	},
}
