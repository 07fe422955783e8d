package proxy_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/policy"
)

// geminiReply returns a turn that is these candidates, each a chunk of a stream. A whole reply is the last.
func (s *scene) geminiReply(candidates ...string) turn {
	chunks := make([]string, len(candidates))
	for i, candidate := range candidates {
		chunks[i] = `{"candidates":[` + candidate + `],"responseId":"r"}`
	}
	if !s.stream {
		return turn{wire: chunks[len(chunks)-1]}
	}
	return turn{wire: strings.Join(s.dialect.(geminiDialect).framed(chunks...), "")}
}

func geminiCandidate(finish string, parts ...string) string {
	return withField(`{"content":{"role":"model","parts":`+jsonList(parts...)+`}}`, "finishReason", finish)
}

func geminiError(status int, name, message, details string) turn {
	return turn{status: status, wire: withField(fmt.Sprintf(`{"error":{"code":%d,"message":%q,"status":%q}}`, status, message, name), "error.details", details)}
}

// sendTools sends the user's message with a tool list that is written by hand.
func (s *scene) sendTools(list, text string) {
	s.Helper()
	s.add("user", text)
	s.receive(s.proxy().post(s.path(), withField(s.request(), "tools", list)))
}

// firstSignature returns that of the first call in the last reply.
func (s *scene) firstSignature() string {
	parts := gjson.Get(s.last.replay[0], "parts").Array()
	return eitherCase(parts[slices.IndexFunc(parts, func(p gjson.Result) bool { return eitherCase(p, "functionCall").Exists() })], "thoughtSignature").Str
}

func TestGeminiSignatures(t *testing.T) {
	play(t, behaviours{
		"each round's goes back with its own first call": func(s *scene) {
			s.script(
				turn{reasoning: "Hm.", signature: "b25l", calls: []call{{name: "find_tools", args: findEmail}, {name: "now", args: `{}`}}},
				turn{reasoning: "So.", signature: "dHdv", calls: []call{{name: "Send-Email", args: `{"to":"ann"}`}}}, turn{text: "Sent."})
			s.say(aboutWeather)
			s.expectCalls("send_email", `{"to":"ann"}`)
			s.expect(slices.Equal(s.latest().entries[1].signatures, []string{"b25l"}), "the hidden round is %s", s.latest().body)
			s.expect(s.firstSignature() == "dHdv" && s.answer("ok").text == "Sent.", "the mended call has lost its signature")
		},
		"that of a dropped call moves to the next": func(s *scene) {
			s.forbid()
			s.configure(func(c *config.Config) { c.Guard.OnFailure, c.Limits.Repairs = config.Pass, 0 })
			s.script(turn{reasoning: "Hm.", signature: "b25l", calls: []call{{name: "delete_user", args: eraseBob}, {name: "put", args: goodPut}}}, turn{text: "Stored."})
			s.say(aboutErasing)
			s.expectCalls("put", goodPut)
			s.expect(s.firstSignature() == "b25l" && s.answer("ok").text == "Stored.", "the call that is left has no signature")
		},
		"a call that the model has not made has the stand-in": func(s *scene) {
			s.askToPay()
			s.expectIn(s.last.body, "c2ln")
			s.script(turn{text: "Paid."})
			s.say("yes")
			s.expectCalls("transfer_money", payAnn)
			s.expect(s.firstSignature() == geminiStandInSignature, "want the stand-in")
		},
		"a call in text has the stand-in": func(s *scene) {
			s.script(turn{text: `<tool_call>{"name":"put","arguments":{"k":"a"}}</tool_call>`})
			s.say("Store a value.")
			s.expectCalls("put", goodPut)
			s.expect(s.firstSignature() == geminiStandInSignature && s.last.text == "", "want the stand-in, and no markup")
		},
	}, geminiDialects...)
}

func TestGeminiFailedCalls(t *testing.T) {
	const email = `{"functionCall":{"name":"send_email","args":{"to":"ann"}}}`
	play(t, behaviours{
		"one that has no content is repaired": func(s *scene) {
			number := map[bool]string{false: "10", true: "9"}[s.dialect.(geminiDialect).vertex]
			s.script(s.geminiReply(`{"finishReason":"MALFORMED_FUNCTION_CALL"}`), s.geminiReply(`{"finishReason":`+number+`}`), calling("get_weather", paris))
			s.expectNotIn(s.say(aboutWeather).body, "MALFORMED")
			s.expectCalls("get_weather", paris)
			s.expectIn(s.latest().body, "could not be parsed")
		},
		"one that names a tool which was not sent brings it": func(s *scene) {
			s.script(s.geminiReply(`{"finishReason":"UNEXPECTED_TOOL_CALL","finishMessage":"Unexpected tool call: print(default_api.send_email(to='ann'))"}`),
				calling("send_email", `{"to":"ann"}`))
			s.say(aboutWeather)
			s.expectCalls("send_email", `{"to":"ann"}`)
			s.expect(!s.asked()[0].has("send_email") && s.latest().has("send_email") && len(s.latest().tools) < 15, "sent %q", s.latest().tools)
			s.expectIn(s.latest().body, "default_api.send_email")
		},
		"one that is there and valid is delivered as a success": func(s *scene) {
			s.script(s.geminiReply(withField(geminiCandidate(`"UNEXPECTED_TOOL_CALL"`, email), "finishMessage", `"Unexpected tool call: send_email"`)))
			s.expectNotIn(s.say(aboutWeather).body, "nexpected")
			s.expectCalls("send_email", `{"to":"ann"}`)
			s.expectRounds(1)
		},
		"one that stays malformed is an error": func(s *scene) {
			s.script(s.geminiReply(`{"finishReason":"MALFORMED_FUNCTION_CALL"}`))
			s.say(aboutWeather)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
			s.expectRounds(3)
		},
		"a blocked prompt passes as it is": func(s *scene) {
			wire := `{"promptFeedback":{"blockReason":"SAFETY"}}`
			if s.stream {
				wire = strings.Join(s.dialect.(geminiDialect).framed(wire), "")
			}
			s.script(turn{wire: wire})
			s.add("user", aboutWeather)
			s.last.result = s.proxy().post(s.path(), s.request())
			s.expect(s.last.body == wire, "want %s", wire)
		},
	}, geminiDialects...)
}

func TestGeminiArgumentsInPieces(t *testing.T) {
	inPieces := func(s *scene, pieces ...string) turn {
		s.onlyStreamed()
		chunks := []string{geminiCandidate("", `{"functionCall":{"name":"put","willContinue":true},"thoughtSignature":"c2ln"}`)}
		for _, piece := range pieces {
			chunks = append(chunks, geminiCandidate("", `{"functionCall":{"partialArgs":[`+piece+`],"willContinue":true}}`))
		}
		return s.geminiReply(append(chunks, geminiCandidate(`"STOP"`, `{"functionCall":{}}`))...)
	}
	pieces := []string{
		`{"jsonPath":"$.k","stringValue":"a","willContinue":true}`, `{"jsonPath":"$.k","stringValue":"\"b"}`, `{"jsonPath":"$.tags[0]","stringValue":"x"}`,
		`{"jsonPath":"$.tags[1]","stringValue":"y"}`, `{"jsonPath":"$.meta['a.b'].c","boolValue":false}`, `{"jsonPath":"$.meta.d","nullValue":null}`,
	}
	play(t, behaviours{
		"valid ones arrive byte for byte": func(s *scene) {
			reply := inPieces(s, append(pieces[:6:6], `{"jsonPath":"$.n","numberValue":7}`)...)
			s.script(reply)
			s.expect(s.say("Store it.").body == reply.wire, "want %s", reply.wire)
		},
		"mended ones arrive whole": func(s *scene) {
			s.script(inPieces(s, append(pieces[:6:6], `{"jsonPath":"$.n","stringValue":"7"}`)...))
			s.expectNotIn(s.say("Store it.").body, "willContinue", "partialArgs")
			s.expectCalls("put", `{"k":"a\"b","tags":["x","y"],"meta":{"a.b":{"c":false},"d":null},"n":7}`)
			s.expect(s.firstSignature() == "c2ln", "the call has lost its signature")
		},
		"invalid ones are repaired": func(s *scene) {
			s.script(inPieces(s, `{"jsonPath":"$.owner","stringValue":"me"}`), calling("put", goodPut))
			s.expectNotIn(s.say("Store it.").body, "owner")
			s.expectCalls("put", goodPut)
			s.expectIn(s.latest().body, `{"name":"put","args":{"owner":"me"}},"thoughtSignature":"c2ln"`)
		},
		"a gap in a list is an error": func(s *scene) {
			s.script(inPieces(s, `{"jsonPath":"$.tags[900000000]","stringValue":"x"}`))
			s.say("Store it.")
			s.expectError(http.StatusBadGateway, "upstream_broken_reply")
		},
	}, geminiDialect{})
}

func TestGeminiToolLists(t *testing.T) {
	const openAPI = `{"functionDeclarations":{"name":"put","parameters":{"type":6,"required":["k"],"defs":{"K":{"type":"INTEGER","enum":["1","2"]}},` +
		`"properties":{"k":{"ref":"#/defs/K"},"ref":{"any_of":[{"type":"STRING","max_length":"2"}],"nullable":true},"tags":{"type":"ARRAY","maxItems":"0","items":{"type":1}}}}}}`
	play(t, behaviours{
		"a schema in Google's dialect is enforced, and sent as it is": func(s *scene) {
			const valid = `{"k":2,"ref":null,"tags":["a"]}`
			s.script(calling("put", `{"k":3}`), calling("put", `{"k":1,"ref":"long"}`), calling("put", valid))
			s.sendTools(openAPI, "Store it.")
			s.expectCalls("put", valid)
			s.expectRounds(3)
			s.expectIn(s.latest().body, `"tools":`, openAPI)
		},
		"the search joins the functions, and built-in tools stay": func(s *scene) {
			s.sendTools(`[{"urlContext":{}},{"codeExecution":null,"function_declarations":`+jsonList(s.tools...)+`,"googleSearch":{}}]`, aboutWeather)
			sent := gjson.Get(s.latest().body, "tools")
			s.expect(sent.Get("#.@keys").Raw == `[["urlContext"],["function_declarations"],["googleSearch"]]`, "sent %s", sent.Raw)
			s.expect(s.latest().tools[0] == "find_tools" && s.latest().has("get_weather") && len(s.latest().tools) < 15, "sent %q", s.latest().tools)
		},
		"a built-in tool is forbidden in either spelling": func(s *scene) {
			s.configure(denying("google_search"))
			s.sendTools(`[{"google_search":{}},{"googleSearch":{},"functionDeclarations":[{"name":"put"}]}]`, aboutWeather)
			s.expect(gjson.Get(s.latest().body, "tools").Raw == `[{"functionDeclarations":[{"name":"put"}]}]`, "sent %s", s.latest().body)
		},
		"the actions of computer use need no declaration": func(s *scene) {
			s.script(calling("drop_table", `{}`), calling("click_at", `{"x":1}`))
			s.sendTools(`[{"computerUse":{"environment":"ENVIRONMENT_BROWSER"}}]`, "Click it.")
			s.expectCalls("click_at", `{"x":1}`)
			s.expectRounds(2)
		},
		"allowed functions are sent, less the forbidden, and no other is delivered": func(s *scene) {
			s.forbid()
			s.fields = `,"tool_choice":{"mode":"VALIDATED","allowed_function_names":["rate_album","delete_user","put"]}`
			s.script(calling("get_weather", paris), calling("put", goodPut))
			s.say(aboutWeather)
			s.expectCalls("put", goodPut)
			s.expect(slices.Equal(s.latest().chosen, []string{"rate_album", "put"}) && len(s.latest().tools) < 15, "sent %s", s.latest().body)
		},
		"a refused name gets an alias, in the history and the choice too": func(s *scene) {
			s.declare(tool{"2fa", "Check a code.", `{"type":"object"}`}, putTool)
			s.fields = `,"tool_choice":` + s.choice("2fa")
			s.add("user", "Check it.")
			s.recall("2fa", `{}`)
			s.script(geminiError(400, "INVALID_ARGUMENT", "* GenerateContentRequest.tools[0].function_declarations[0].name: Invalid function name.", ""),
				calling("put", goodPut))
			s.send()
			alias := s.latest().tools[0]
			s.expect(alias != "2fa" && strings.Count(s.asked()[1].body, quoted(alias)) == 4, "sent %s", s.asked()[1].body)
			s.script(calling(alias, `{}`))
			s.send()
			s.expectCalls("2fa", `{}`)
		},
		"a refused keyword is left out, and still enforced": func(s *scene) {
			s.script(geminiError(400, "INVALID_ARGUMENT", `Invalid JSON payload received. Unknown name "multipleOf" at `+
				`'tools[0].function_declarations[0].parameters.properties[0].value': Cannot find field.`, ""), calling("put", `{"n":3}`), calling("put", `{"n":4}`))
			s.sendTools(`[{"functionDeclarations":[{"name":"put","parameters":{"type":"OBJECT","properties":{"n":{"type":"INTEGER","multipleOf":2}}}}]}]`, "Store it.")
			s.expectCalls("put", `{"n":4}`)
			s.expect(gjson.Get(s.latest().definitions[0], "parameters.properties.n").Raw == `{"type":"integer"}`, "sent %s", s.latest().definitions)
		},
		"a cache's tools are not filtered, and pass the gate": func(s *scene) {
			s.forbid()
			s.tools, s.fields = nil, `,"cached_content":"cachedContents/c"`
			s.script(calling("delete_user", eraseBob), calling("put", goodPut))
			s.add("user", aboutErasing)
			request := s.request()
			s.expectNotIn(s.send().body, "bob")
			s.expectCalls("put", goodPut)
			s.expect(s.asked()[0].body == request && gjson.Get(s.latest().body, "@keys").Raw == gjson.Get(request, "@keys").Raw, "sent %s", s.latest().body)
		},
		"a count of tokens has no forbidden tool": func(s *scene) {
			s.forbid()
			s.add("user", aboutErasing)
			for _, body := range []string{s.request(), `{"generateContentRequest":` + s.request() + `}`} {
				s.proxy().post("/v1beta/models/m:countTokens", body)
				s.expectIn(s.latest().body, "rate_album")
				s.expectNotIn(s.latest().body, "delete_user")
			}
			s.expectRounds(2)
		},
	}, geminiDialects...)
}

func TestGeminiErrors(t *testing.T) {
	sendAll := func(c *config.Config) { c.Routing.OnNoMatch = config.SendEverything }
	play(t, behaviours{
		"the limit of 512 functions is learnt": func(s *scene) {
			s.configure(func(c *config.Config) { c.Routing.Pinned = []string{"widget_*"} })
			s.declare(fillers(530)...)
			s.script(geminiError(400, "INVALID_ARGUMENT", "The GenerateContentRequest proto is invalid:\n  * tools[0].function_declarations: "+
				"[FIELD_INVALID] At most 512 function declarations can be specified.", ""), turn{text: "Done."})
			s.say(aboutWeather)
			s.history = nil
			s.say(aboutWeather)
			s.expectRounds(3)
			s.expect(len(s.latest().tools) == 512, "sent %d tools", len(s.latest().tools))
		},
		"an overflow is answered with fewer tools": func(s *scene) {
			s.configure(sendAll)
			s.script(geminiError(400, "INVALID_ARGUMENT", "The input token count (4600) exceeds the maximum number of tokens allowed (4096).", ""), turn{text: "Done."})
			s.expect(s.say(aboutNothing).text == "Done." && len(s.latest().tools) < 50, "sent %d tools", len(s.latest().tools))
			s.expectIn(s.logged().Raw, "prompt_too_long")
		},
		"a bad key does not cost the conversation its filter": func(s *scene) {
			s.script(geminiError(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.", ""))
			s.expectIn(s.say(aboutWeather).body, "API key not valid")
			s.expect(len(s.latest().tools) < 15, "sent %d tools", len(s.latest().tools))
		},
		"a hidden round waits as long as a rate limit asks, within bounds": func(s *scene) {
			s.onlyStreamed()
			limited := func(delay string) turn {
				return geminiError(429, "RESOURCE_EXHAUSTED", "Quota exceeded.", `[{"@type":"Help"},{"@type":"RetryInfo","retryDelay":"`+delay+`"}]`)
			}
			s.script(turn{text: "Looking.", calls: []call{{name: "get_weather", args: invented}}}, limited("0.001s"), limited("3600s"), calling("get_weather", paris))
			s.expectIn(s.say(aboutWeather).failure.Raw, "3600s")
			s.expectRounds(3)
		},
		"an error outside the events ends the stream, and delivers no call": func(s *scene) {
			s.onlyStreamed()
			frames := s.frames(heard{}, turn{text: "Looking.", calls: []call{{name: "get_weather", args: paris}}}, s.model.deltas)
			s.script(turn{wire: strings.Join(frames[:4], "") + "{\n  \"error\": {\n    \"code\": 500,\n    \"status\": \"INTERNAL\"\n  }\n}\n"})
			s.add("user", aboutWeather)
			s.last.result = s.proxy().post(s.path(), s.request())
			s.expectIn(s.last.body, "ing.", "\r\n{\n  \"error\"")
			s.expectNotIn(s.last.body, "get_weather")
			s.expect(s.logged().Get("error").Str == "INTERNAL", "logged %s", s.logged())
		},
	}, geminiDialect{})
}

func TestGeminiUsage(t *testing.T) {
	play(t, behaviours{
		"thoughts and cached tokens are billed at the model's price": func(s *scene) {
			s.name = "gemini-2.5-flash"
			reply := func(part string) turn {
				t := s.geminiReply(geminiCandidate(`"STOP"`, part))
				t.wire = strings.Replace(t.wire, `"responseId"`, `"usageMetadata":{"promptTokenCount":5000,"cachedContentTokenCount":4000,`+
					`"candidatesTokenCount":10,"thoughtsTokenCount":90,"totalTokenCount":5100},"responseId"`, 1)
				return t
			}
			s.script(reply(`{"functionCall":{"name":"get_weather"}}`), reply(`{"text":"Which city?"}`))
			s.expectIn(s.say(aboutWeather).body, `"candidatesTokenCount":20,"thoughtsTokenCount":180,"totalTokenCount":5200`)
			s.expect(s.logged().Get("[input_tokens,cached_tokens,output_tokens]").Raw == "[10000,8000,200]", "logged %s", s.logged())
			cost := s.rig.metric(`toolsift_cost_total{currency="USD",model="gemini-2.5-flash",tenant="",toolsift="with",upstream=""}`)
			s.expect(math.Abs(cost-(2000*0.3+8000*0.03+200*2.5)/1e6) < 1e-9, "it cost %g", cost)
		},
		"each candidate is repaired on its own": func(s *scene) {
			s.fields = `,"generationConfig":{"candidate_count":2}`
			good, bad := `{"functionCall":{"name":"put","args":{"k":"a"}}}`, `{"functionCall":{"name":"put","args":{}}}`
			s.script(s.geminiReply(geminiCandidate(`"STOP"`, good)+","+withField(geminiCandidate(`"STOP"`, bad), "index", "1")), calling("put", `{"k":"b"}`))
			s.add("user", "Store it.")
			s.last.result = s.proxy().post(s.path(), s.request())
			got := gjson.Get(strings.TrimPrefix(s.last.body, "data: "), "candidates.#.[index,content.parts.0.functionCall.args.k]").Raw
			s.expect(got == `[["a"],[1,"b"]]` && strings.Contains(s.latest().body, `"candidate_count":1`), "got %s after %s", got, s.latest().body)
		},
	}, geminiDialect{})
}

func TestKeyInQuery(t *testing.T) {
	const secret = "AIzaHushHush"
	play(t, behaviours{
		"it names a tenant, reaches the upstream, and is written nowhere": func(s *scene) {
			file := filepath.Join(s.TempDir(), "trace.jsonl")
			s.configure(func(c *config.Config) {
				c.Trace.File = file
				c.Policy = policy.Config{Unknown: "reject", Tenants: []policy.Tenant{
					{Name: "staff", KeySHA256: []string{fmt.Sprintf("%x", sha256.Sum256([]byte(secret)))}, Deny: []string{"delete_user"}},
				}}
			})
			s.add("user", aboutErasing)
			path := s.route(s.name, s.stream) + map[bool]string{false: "?", true: "&"}[s.stream] + "key="
			written := s.receive(s.proxy().post(path+secret, s.request())).body
			s.expect(strings.HasSuffix(s.latest().path, "key="+secret) && !s.latest().has("delete_user"), "sent to %s", s.latest().path)
			written += s.rig.post(path+secret+"x", s.request()).body + s.rig.post("/v1beta/cachedContents?key="+secret, "{}").body
			s.upstream.Close()
			written += s.receive(s.rig.post(path+secret, s.request())).body
			s.logged()
			for _, route := range []string{"/", "/metrics", "/status.json", "/requests/" + s.last.header.Get("X-Toolsift-Request-Id")} {
				s.expectNotIn(s.rig.adminGet(route).body, "Hush")
			}
			_ = s.rig.stop()
			traced, err := os.ReadFile(file)
			s.expect(err == nil && len(traced) > 0, "no trace: %v", err)
			s.expectIn(written, "unknown_tenant", "route_forbidden", "upstream_failed")
			s.expectNotIn(written+s.rig.log.String()+string(traced), "Hush")
		},
		"another key is a stranger": func(s *scene) {
			s.refusals, s.model.maxTools = true, 20
			s.configure(func(c *config.Config) { c.Routing.OnNoMatch = config.SendEverything })
			s.add("user", aboutNothing)
			refusalsAfter := func(query string) int {
				s.proxy().post(s.route(s.name, false)+query, s.request())
				return len(s.model.refusals)
			}
			got := []int{refusalsAfter("?key=one"), refusalsAfter("?key=two"), refusalsAfter("?key=one")}
			s.expect(slices.Equal(got, []int{1, 2, 2}), "the limit was met %v times", got)
		},
	}, geminiDialect{})
}

func TestGeminiBaseURLs(t *testing.T) {
	const verb = "/models/m:generateContent"
	for base, paths := range map[string]map[string]string{
		"":               {"/v1beta": "/v1beta", "/v1": "/v1", "/v1/v1beta": "/v1beta", "/v1beta1/publishers/google": "/v1beta1/publishers/google"},
		"/v1beta":        {"/v1beta": "/v1beta", "": "/v1beta", "/v1": "/v1beta", "/v1alpha": "/v1alpha", "/upload/v1beta": "/upload/v1beta"},
		"/google":        {"/v1beta": "/google/v1beta", "/v1": "/google/v1", "/google/v1beta": "/google/v1beta", "/google/v1": "/google/v1"},
		"/google/v1beta": {"/v1beta": "/google/v1beta", "": "/google/v1beta", "/google/v1beta": "/google/v1beta"},
		"/v1/projects/p": {"": "/v1/projects/p"},
	} {
		upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.RequestURI()) }))
		t.Cleanup(upstream.Close)
		r := startAt(t, upstream.URL+base)
		for path, want := range paths {
			if got := r.post(path+verb+"?key=k", "{}").body; got != want+verb+"?key=k" {
				t.Errorf("under %q, %q went to %s, want %s", base, path, got, want)
			}
		}
	}
}
