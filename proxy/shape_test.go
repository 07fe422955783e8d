package proxy_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"toolsift/internal/config"
	"toolsift/internal/model"
)

const shapedConversations = "toolsift_shaped_conversations"

// openLate has two turns whose second needs a late tool. They leave four turns of reasoning.
func (s *scene) openLate(v *vendor) {
	s.Helper()
	s.use(v, aboutWeather, "get_weather")
	s.use(v, aboutEmail, "send_email")
}

// rollBack restarts the proxy in shadow mode. The scene must keep its state in a folder.
func (s *scene) rollBack() {
	s.Helper()
	noError(s.T, s.rig.stop())
	s.restart()
	s.configure(func(c *config.Config) { c.Mode = config.Shadow })
}

// editReplies puts a gateway that edits each reply ahead of the scene's upstream.
func (s *scene) editReplies(edit func(request, reply string) string) {
	next := s.upstream.Config.Handler
	s.upstream.Close()
	s.upstream = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(request))
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		w.WriteHeader(reply.Code)
		_, _ = io.WriteString(w, edit(string(request), reply.Body.String()))
	}))
}

func TestAShapedConversationKeepsItsShape(t *testing.T) {
	play(t, behaviours{
		"in shadow mode, where new ones are left alone": func(s *scene) {
			v := s.withVendor()
			s.configure(withState(s.TempDir()))
			s.openLate(v)
			s.rollBack()
			s.use(v, "Now the usual.", "rate_contract")
			s.expectLate(v)
			s.expectThoughts(v, 5)

			s.history = nil
			for turn, text := range []string{aboutWeather, aboutEmail, "Thanks."} {
				s.add("user", text)
				request := s.request()
				s.send()
				s.expect(v.latest().body == request, "a new conversation with the same first words was changed in turn %d", turn)
				s.expectThoughts(v, turn)
			}
			s.expect(s.proxy().metric(shapedConversations) == 1, "%v conversations count as open", s.proxy().metric(shapedConversations))
			s.expectIn(s.proxy().adminGet("/").body, "1 conversation with late tools")
		},
		"in shadow mode, when the upstream stores it": func(s *scene) {
			v := s.withVendor()
			s.configure(withState(s.TempDir()))
			s.startStored()
			s.say(aboutWeather)
			s.rollBack()
			s.continueStored()
			s.say(aboutEmail)
			s.expectThoughts(v, 1)
		},
		"in shadow mode, when its tokens are counted": func(s *scene) {
			v := s.withVendor()
			s.configure(withState(s.TempDir()))
			s.openLate(v)
			s.rollBack()
			s.add("user", "And then?")
			route := map[string]string{"messages": "/count_tokens", "responses": "/input_tokens"}[s.String()]
			s.expect(s.proxy().post(s.path()+route, s.request()).status == http.StatusOK, "it was refused")
			s.expectThoughts(v, 4)
		},
		"when a request switches routing off, and gets every tool": func(s *scene) {
			v := s.withVendor()
			s.openLate(v)
			s.headers = []string{"X-Toolsift-Routing", "off"}
			reason := s.say("Go on.").header.Get("X-Toolsift-Reason")
			s.expect(len(v.latest().visible) == 61 && reason == "routing_off", "the model has %d tools, for the reason %s", len(v.latest().visible), reason)
			s.headers = nil
			s.say("Go on.")
			s.expectThoughts(v, 5)

			s.history, s.headers = nil, []string{"X-Toolsift-Routing", "off"}
			s.use(v, aboutWeather, "get_weather")
			s.expectOwnTools(v)
			s.expectThoughts(v, 1)
		},
		"under a new token at every turn": func(s *scene) {
			v := s.withVendor()
			for turn, tool := range []string{"get_weather", "send_email", "put"} {
				s.headers = []string{"Authorization", fmt.Sprint("Bearer token-", turn)}
				s.use(v, "Please use "+tool+".", tool)
			}
			s.expectLate(v)
			s.expectThoughts(v, 5)
			s.expect(s.proxy().metric(shapedConversations) == 1, "%v conversations count as open", s.proxy().metric(shapedConversations))
		},
		"under the dated name of its model": func(s *scene) {
			v := s.withVendor()
			s.openLate(v)
			s.name += "-2026-09-15"
			s.use(v, "Rate the contract.", "rate_contract")
			s.expectLate(v)
			s.expectThoughts(v, 5)
		},
		"when the description of a tool that it has not loaded changes": func(s *scene) {
			v := s.withVendor()
			s.declare(slices.Insert(toolbox()[:24], 0, tool{"zq", "Frobs of Monday.", ""})...)
			s.use(v, aboutEmail, "send_email")
			s.expect(!v.latest().has("zq"), "the tool is loaded")
			s.expectIn(gjson.Get(v.latest().body, "tools.0.description").Str, "Monday")
			s.declare(slices.Insert(toolbox()[:24], 0, tool{"zq", "Frobs of Tuesday.", ""})...)
			s.say(aboutEmail)
			s.expectThoughts(v, 2)
		},
	}, lateDialects...)
}

func TestNoTextReachesAnotherUser(t *testing.T) {
	notesOf := func(user string) []tool {
		return slices.Insert(toolbox()[:24], 0, tool{"zq", "Notes of " + user + "@corp.example", citySchema})
	}
	table := behaviours{}
	for name, bob := range map[string][]string{"of the same key": nil, "of another key": {"Authorization", "Bearer bob"}} {
		table[name] = func(s *scene) {
			v := s.withVendor()
			s.declare(notesOf("alice")...)
			s.say("hi")
			s.expectIn(gjson.Get(v.latest().body, `tools.#(name=="find_tools").description`).Str, "alice")
			alices := s.history

			s.history, s.headers = nil, bob
			s.declare(notesOf("bob")...)
			for _, text := range []string{"hi", aboutEmail} {
				s.say(text)
				s.expectNotIn(v.latest().body, "alice")
			}
			s.expectThoughts(v, 1)

			// Bob has guessed all of Alice's history but its reasoning.
			s.history = []string{alices[0], `{"role":"assistant","content":"Done."}`}
			s.say(aboutEmail)
			s.expectNotIn(v.latest().body, "alice")

			s.history, s.headers = alices, nil
			s.declare(notesOf("alice")...)
			s.say(aboutEmail)
			s.expectNotIn(v.latest().body, "bob@")
			s.expectThoughts(v, 1)
		}
	}
	play(t, table, lateDialects...)
}

func TestCallersAreToldApartWhereverTheirKeyIs(t *testing.T) {
	type place struct{ header, format, query string }
	// inherits reports whether a second sender's request continues the first one's conversation.
	inherits := func(s *scene, p place) bool {
		send := func(who string) {
			path, headers := s.path(), []string{p.header, fmt.Sprintf(p.format, who)}
			if p.query != "" {
				path, headers = path+"?"+fmt.Sprintf(p.query, who), nil
			}
			s.receive(s.proxy().post(path, s.request(), headers...))
		}
		before := s.proxy().metric(shapedConversations)
		s.history = nil
		s.add("user", fmt.Sprint(aboutWeather, before))
		send("alice")
		s.add("user", aboutEmail)
		send("carol")
		return s.proxy().metric(shapedConversations) == before+1
	}
	// These models take late tools, and the scripted one gives no reasoning to prove a conversation with.
	names := map[string]string{"messages": "claude-opus-4-8", "responses": "gpt-5.4"}
	play(t, behaviours{
		"keys": func(s *scene) {
			s.name = names[s.String()]
			for _, p := range []place{
				{header: "Ocp-Apim-Subscription-Key", format: "%s"},
				{header: "Cf-Aig-Authorization", format: "Bearer %s"},
				{header: "Apikey", format: "%s"},
				{header: "X-Acme-Access", format: "0123456789abcdef%s"},
				{header: "Cookie", format: "theme=dark; session=%s"},
				{query: "api-version=1&key=%s"},
				{query: "code=0123456789abcdef%s"},
			} {
				s.expect(!inherits(s, p), "two keys in %v are one caller", p)
			}
		},
		"values that change with the request": func(s *scene) {
			s.name = names[s.String()]
			for _, header := range []string{"Idempotency-Key", "X-Request-Id", "Traceparent", "X-B3-Spanid", "X-Claude-Code-Session-Id", "X-Initiator"} {
				format := "0123456789abcdef%s"
				if header == "X-Initiator" {
					format = "%s"
				}
				s.expect(inherits(s, place{header: header, format: format}), "%s makes a new caller", header)
			}
			s.expect(inherits(s, place{header: "Cookie", format: "__cf_bm=0123456789abcdef%s"}), "a load balancer's cookie makes a new caller")
		},
	}, lateDialects...)
}

func TestEveryLossOfReasoningIsReported(t *testing.T) {
	play(t, behaviours{
		"a call follows a hidden round": func(s *scene) {
			v := s.withVendor()
			v.aim("rate_contract")
			s.say(aboutWeather)
			s.expectCalls("rate_contract", "{}")
			s.expectLoss()
			s.expect(s.logged().Get("reasoning_lost").Str == "hidden_round" && s.proxy().metric(earlierReasoningLost) == 0, "the log says %s", s.logged().Raw)
		},
		"state is lost, and the upstream does not say what it dropped": func(s *scene) {
			v := s.withVendor()
			s.refusals = s.is("messages")
			s.editReplies(func(_, reply string) string { return strings.ReplaceAll(reply, "input_transformations", "x_other") })
			s.openLate(v)
			s.restart()
			s.say("Go on.")
			s.expectLoss()
		},
	}, lateDialects...)
}

func TestLateToolsOnResponses(t *testing.T) {
	play(t, behaviours{
		"an insertion goes ahead of a compaction trigger": func(s *scene) {
			v := s.withVendor()
			s.use(v, aboutWeather, "get_weather")
			s.add("user", aboutEmail)
			s.history = append(s.history, `{"type":"compaction_trigger"}`)
			s.send()
			input := gjson.Get(v.latest().body, "input.#.type").Raw
			s.expect(strings.HasSuffix(input, `"additional_tools","compaction_trigger"]`), "the input is %s", input)
			s.expectThoughts(v, 2)
		},
		"the history has a namespace only where the model sent one": func(s *scene) {
			v := s.withVendor()
			s.use(v, aboutWeather, "get_weather")
			for _, bare := range []bool{true, false, true} {
				v.mu.Lock()
				v.omitsNamespace = bare
				v.mu.Unlock()
				v.aim("send_email", call{name: "send_email", args: "{}"})
				s.say(aboutEmail)
				hidden := gjson.Get(v.latest().body, `input.#(name=="send_email")#|@reverse|0.namespace`)
				s.expect(hidden.Exists() != bare, "the hidden call has the namespace %q", hidden.Str)
				v.aim("")
				s.answer("ok")
			}
			var namespaces []string
			for _, item := range gjson.Get(v.latest().body, `input.#(name=="send_email")#`).Array() {
				namespaces = append(namespaces, item.Get("namespace").Str)
			}
			s.expect(slices.Equal(namespaces, []string{"", "send_email", ""}), "the calls have the namespaces %q", namespaces)
		},
	}, responsesDialect{})
}

func TestMessagesFieldsBesideLateTools(t *testing.T) {
	const credit = "fct_0123456789abcdef"
	// offerCredit makes every reply that ends its turn carry a credit.
	offerCredit := func(s *scene) {
		ends := regexp.MustCompile(`"stop_reason":"end_turn"`)
		s.editReplies(func(_, reply string) string {
			return ends.ReplaceAllString(reply, `"stop_reason":"refusal","stop_details":{"fallback_credit_token":"`+credit+`"}`)
		})
	}
	// retry sends the latest user message again to another model.
	retry := func(s *scene, name string) {
		s.history, s.name, s.fields = s.history[:len(s.history)-1], name, `,"fallback_credit_token":"`+credit+`"`
		s.send()
	}
	expectSameBody := func(s *scene, refused, retried string) {
		s.Helper()
		s.expectIn(retried, credit)
		retried, _ = sjson.Delete(retried, "fallback_credit_token")
		retried, _ = sjson.Set(retried, "model", gjson.Get(refused, "model").Str)
		s.expect(gjson.Get(retried, "@ugly").Raw == gjson.Get(refused, "@ugly").Raw, "the retry differs:\n%.600s\n%.600s", refused, retried)
	}
	play(t, behaviours{
		"a retry with a credit has the body that was refused": func(s *scene) {
			v := s.withVendor()
			offerCredit(s)
			for _, texts := range [][]string{{aboutWeather, aboutEmail}, {"Archive the podcast."}} {
				s.history, s.name, s.fields = nil, "claude-fable-5-1", ""
				for _, text := range texts {
					s.say(text)
				}
				refused := v.latest().body
				retry(s, "claude-opus-5-5")
				expectSameBody(s, refused, v.latest().body)
			}
		},
		"also if the model that refused had a subset": func(s *scene) {
			offerCredit(s)
			s.configure(func(c *config.Config) { c.Models = []model.Rule{{Match: "*fable*", LateTools: new(false)}} })
			s.name = "claude-fable-5"
			s.say(aboutWeather)
			refused := s.latest().body
			retry(s, "claude-opus-4-8")
			expectSameBody(s, refused, s.latest().body)
		},
		"a credit for a hidden round cannot be redeemed, and is left out": func(s *scene) {
			v := s.withVendor()
			offerCredit(s)
			v.aim("", searchFor("list_garden"))
			s.say(aboutWeather)
			retry(s, "claude-sonnet-5-5")
			s.expectNotIn(v.latest().body, credit)
		},
		"a breakpoint stays ahead of a message that will be cleared": func(s *scene) {
			v := s.withVendor()
			s.use(v, aboutWeather, "get_weather")
			s.history = append(s.history, `{"role":"user","content":[{"type":"text","text":"`+aboutEmail+`","cache_control":{"type":"ephemeral"}}]}`,
				`{"role":"system","content":"Be brief.","clear_at":"next_user_message"}`)
			s.send()
			before, after, _ := strings.Cut(v.latest().body, "clear_at")
			s.expectIn(before, "cache_control")
			s.expectIn(after, "tool_addition")
			s.expectNotIn(after, "cache_control")
		},
		"thinking between tools takes no other field": func(s *scene) {
			v := s.withVendor()
			s.refusals = true
			var requests []string
			s.editReplies(func(request, reply string) string {
				v.mu.Lock()
				defer v.mu.Unlock()
				requests = append(requests, request)
				return reply
			})
			s.startStored()
			s.say(aboutWeather)
			s.restart()
			s.continueStored()
			s.fields += `,"thinking":{"type":"between_tools"}`
			s.say("Go on.")
			v.mu.Lock()
			defer v.mu.Unlock()
			s.expect(len(v.refusals) > 0, "the lost journal went unnoticed")
			s.expectNotIn(strings.Join(requests, ""), "block_binding")
		},
	}, messagesDialect{})
}
