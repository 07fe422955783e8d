package proxy_test

import (
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/profile"
)

const (
	picture      = `{"type":"function","name":"picture","description":"Show the sky.","parameters":` + citySchema + `}`
	sky          = `{"type":"namespace","name":"mcp__sky","description":"Cameras on roofs.","tools":[` + picture + `]}`
	patchTool    = `{"type":"custom","name":"patch","description":"Edit files.","format":{"type":"grammar","syntax":"lark","definition":"start: HUNK+"}}`
	clientSearch = `{"type":"tool_search","execution":"client","description":"Find tools.",` +
		`"parameters":{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}}`
	deferredPicture = `{"name":"picture","input_schema":` + citySchema + `,"defer_loading":true}`
)

var anyScheme = regexp.MustCompile(`"type": ?"(?:namespace|custom\w*|\w*tool_search\w*|additional_tools|tool_reference|tool_addition|tool_removal)"` +
	`|"(?:namespace|defer_loading)":`)

// lackSchemes puts a server in front of the model that answers a request with any scheme
// by calling lack. It returns the count of such requests.
func (s *scene) lackSchemes(header http.Header, lack func(w http.ResponseWriter)) *atomic.Int32 {
	var count atomic.Int32
	next := s.upstream.Config.Handler
	s.upstream.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		maps.Copy(w.Header(), header)
		if anyScheme.Match(body) {
			count.Add(1)
			lack(w)
			return
		}
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		next.ServeHTTP(w, r)
	})
	return &count
}

// onLlamaCpp makes the upstream lose the schemes without an error, and say who it is in its header.
func (s *scene) onLlamaCpp() *atomic.Int32 {
	return s.lackSchemes(http.Header{"Server": {"llama.cpp"}}, func(w http.ResponseWriter) {
		_, _ = io.WriteString(w, s.body(heard{}, turn{text: "I have no such tool."}))
	})
}

func (s *scene) refuseSchemes(words string) *atomic.Int32 {
	return s.lackSchemes(nil, func(w http.ResponseWriter) {
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, failing(http.StatusBadRequest, words).wire)
	})
}

func (s *scene) expectTools(want ...string) {
	s.Helper()
	s.expect(slices.Equal(s.latest().tools, want), "the model has %q, want %q", s.latest().tools, want)
}

func TestNamespacesOnABackendThatLacksThem(t *testing.T) {
	play(t, behaviours{
		"from the first request on, and still guarded": func(s *scene) {
			s.tools = []string{sky}
			lost := s.onLlamaCpp()
			s.script(calling("mcp__sky__picture", invented), calling("mcp__sky__picture", paris), turn{text: "Blue."})
			s.say("Show the sky.")
			s.expectCalls("mcp__sky.picture", paris)
			s.expectNotIn(s.last.body, "mcp__sky__picture")
			s.expectIn(s.latest().definition("mcp__sky__picture"), "Show the sky.", "Cameras on roofs.")
			s.answer("blue")
			s.expect(s.latest().entries[1].calls[0].name == "mcp__sky__picture" && lost.Load() == 1, "%d lost, and then %s", lost.Load(), s.latest().body)
		},
		"with routing and a search": func(s *scene) {
			s.tools = []string{`{"type":"namespace","name":"mcp__all","description":"","tools":` + jsonList(s.tools...) + `}`}
			s.onLlamaCpp()
			s.script(turn{calls: []call{searchFor("mcp__all__send_email")}}, calling("mcp__all__send_email", `{"to":"Bob"}`))
			s.say(aboutWeather)
			s.expectCalls("mcp__all.send_email", `{"to":"Bob"}`)
			s.expect(!s.asked()[0].has("mcp__all__send_email") && s.latest().has("mcp__all__send_email"), "sent %q", s.latest().tools)
		},
		"names that collide or are too long": func(s *scene) {
			namespaces := []string{"mcp__sky", "mcp__sky__", "mcp.sky", strings.Repeat("far_", 20) + "a", "b" + strings.Repeat("far_", 20) + "a"}
			s.declare(tool{"mcp__sky__picture", "Another.", citySchema})
			for _, namespace := range namespaces {
				s.tools = append(s.tools, withField(sky, "name", quoted(namespace)))
			}
			s.onLlamaCpp()
			s.say("Show the sky.")
			for i, flat := range s.latest().tools[1:] {
				s.expect(legalName.MatchString(flat), "%q is no legal name", flat)
				s.history = nil
				s.script(calling(flat, paris))
				s.say("Show the sky.")
				s.expectCalls(namespaces[i]+".picture", paris)
			}
			s.expectRounds(1 + len(namespaces))
		},
		"a call that is written as text": func(s *scene) {
			s.tools = []string{sky}
			s.onLlamaCpp()
			s.script(turn{text: `<tool_call>{"name":"mcp__sky__picture","arguments":` + paris + `}</tool_call>`})
			s.say("Show the sky.")
			s.expectCalls("mcp__sky.picture", paris)
		},
		"a member that is refused is adapted": func(s *scene) {
			s.tools = []string{patchTool, withField(sky, "tools.0.parameters", withCity(`"unit":{"const":"mm"}`))}
			s.objectTo(when(has("const"), "tools[PLACE].parameters: const is not allowed"))
			s.onLlamaCpp()
			s.say("Show the sky.")
			s.expectIn(s.latest().definition("mcp__sky__picture"), `"enum":["mm"]`)
		},
		"the tool choice": func(s *scene) {
			s.tools = []string{sky, patchTool, clientSearch}
			s.onLlamaCpp()
			for choice, want := range map[string]string{
				`{"type":"function","name":"picture"}`:                        "mcp__sky__picture",
				`{"type":"function","namespace":"mcp__sky","name":"picture"}`: "mcp__sky__picture",
				`{"type":"custom","name":"patch"}`:                            "patch",
				`{"type":"allowed_tools","mode":"auto","tools":[{"type":"namespace","name":"mcp__sky"},{"type":"tool_search"}]}`: "mcp__sky__picture tool_search",
			} {
				s.history, s.fields = nil, `,"tool_choice":`+choice
				s.say("Show the sky.")
				s.expect(strings.Join(s.latest().chosen, " ") == want, "%s became %s", choice, s.latest().body)
			}
		},
		"under policy": func(s *scene) {
			s.configure(denying("picture"))
			s.tools = []string{patchTool}
			s.history = []string{`{"type":"additional_tools","role":"developer","tools":[` + sky + `]}`}
			s.onLlamaCpp()
			s.script(calling("mcp__sky__picture", paris), turn{text: "I cannot."})
			s.say("Show the sky.")
			s.expectCalls()
			s.expectTools("patch")
			s.expectRounds(2)
		},
	}, responsesDialect{})
}

func TestCustomToolsOnABackendThatLacksThem(t *testing.T) {
	const text, wrapped = "+ \"é\"\n", `{"input":"+ \"é\"\n"}`
	prepare := func(s *scene) {
		s.tools = nil
		s.history = []string{`{"type":"additional_tools","role":"developer","tools":[{"type":"namespace","name":"functions","tools":[` + patchTool + `]}]}`}
		s.onLlamaCpp()
	}
	expectPatch := func(s *scene) {
		s.expectCalls("functions.patch", text)
		s.expectIn(s.last.body, `"custom_tool_call"`)
		s.expectNotIn(s.last.body, "function_call")
	}
	play(t, behaviours{
		"there and back": func(s *scene) {
			prepare(s)
			s.script(calling("patch", wrapped), turn{text: "Done."})
			s.say("Edit it.")
			expectPatch(s)
			s.expectIn(s.latest().definition("patch"), "Edit files.", "start: HUNK+", `"required":["input"]`)
			s.answer("patched")
			made := s.latest().entries[1].calls[0]
			s.expect(made.args == wrapped && s.latest().result(made.id) == "patched", "sent %s", s.latest().body)

			s.history = s.history[1:] // An agent asks for a summary without its tools.
			s.expect(s.say("Sum it up.").text == "Done.", "no answer")
		},
		"a call without its text is repaired": func(s *scene) {
			prepare(s)
			s.script(calling("patch", `{"file":"a","lines":2}`), calling("functions.Patch", wrapped))
			s.say("Edit it.")
			expectPatch(s)
			s.expectRounds(2)
		},
		"a confirmation": func(s *scene) {
			s.configure(func(c *config.Config) {
				c.Tools = []profile.Rule{{Match: "patch", Traits: profile.Traits{Risk: profile.ConfirmRequired}}}
			})
			prepare(s)
			s.script(calling("patch", wrapped))
			s.say("Edit it.")
			s.expectCalls()
			s.say("yes")
			expectPatch(s)
			s.expectRounds(2)
		},
	}, responsesDialect{})
}

func TestAClientsSearchOnABackendThatLacksIt(t *testing.T) {
	play(t, behaviours{"is a function, and what it finds is listed": func(s *scene) {
		s.tools = []string{clientSearch}
		s.onLlamaCpp()
		s.script(calling("tool_search", `{}`), calling("tool_search", `{"query":"sky"}`), calling("mcp__sky__picture", paris))
		s.say("Show the sky.")
		s.expectRounds(2)
		search := s.last.echo.Get("output.0")
		got := search.Get("[type,execution,arguments,name]").Raw
		s.expect(got == `["tool_search_call","client",{"query":"sky"}]`, "got %s", got)

		found := strings.Replace(sky, `"type":"function"`, `"type":"function","defer_loading":true`, 1)
		output := `{"type":"tool_search_output","execution":"client","call_id":` + search.Get("call_id").Raw + `,"tools":[` + found + `]}`
		s.history = append(s.history, output)
		s.send()
		s.expectCalls("mcp__sky.picture", paris)
		s.expectTools("tool_search", "mcp__sky__picture")
		s.expectIn(s.latest().result(search.Get("call_id").Str), "mcp__sky__picture")
	}}, responsesDialect{})
}

// loadByReference gives a scene on Messages two deferred tools, and a search that has found one.
func (s *scene) loadByReference() {
	s.declare(tool{"ToolSearch", "Load tools.", ""})
	s.tools = append(s.tools, deferredPicture, withField(deferredPicture, "name", `"unloaded"`))
	s.add("user", "Show the sky.")
	s.history = append(s.history, `{"role":"assistant","content":[{"type":"tool_use","id":"t1","name":"ToolSearch","input":{}}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t1","content":[{"type":"tool_reference","tool_name":"picture"}]}]}`)
}

func TestDeferredToolsOnABackendThatLacksThem(t *testing.T) {
	play(t, behaviours{
		"a reference": func(s *scene) {
			s.loadByReference()
			s.onLlamaCpp()
			s.script(calling("picture", invented), calling("picture", paris))
			s.send()
			s.expectCalls("picture", paris)
			s.expectTools("ToolSearch", "picture")
			s.expectIn(s.latest().result("t1"), "picture")
		},
		"additions and removals": func(s *scene) {
			s.declare(putTool)
			s.tools = append(s.tools, deferredPicture)
			s.add("user", "Show the sky.")
			s.history = append(s.history, `{"role":"system","content":[{"type":"tool_addition","tool":{"type":"tool_reference","name":"picture"}},`+
				`{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"name":"zoom","input_schema":{"type":"object"}}}},`+
				`{"type":"tool_removal","tool":{"type":"tool_reference","name":"put"},"cache_control":{"type":"ephemeral"}}]}`)
			s.onLlamaCpp()
			s.send()
			s.expectTools("picture", "zoom")
			s.expectIn(gjson.Get(s.latest().body, "messages.1").Raw, `"user"`, "call: picture", "call: zoom", "no longer call: put", "ephemeral")
		},
		"the provider's search gives way to all that it could find": func(s *scene) {
			s.tools = []string{`{"type":"tool_search_tool_bm25_20251119","name":"tool_search_tool_bm25"}`, deferredPicture}
			s.onLlamaCpp()
			s.say("Show the sky.")
			s.expectTools("picture")
		},
		"toolsift's own late tools": func(s *scene) {
			s.name = "claude-opus-5-5"
			s.onLlamaCpp()
			s.script(turn{calls: []call{searchFor("send_email")}}, calling("send_email", `{"to":"Bob"}`))
			s.say(aboutWeather)
			s.expectCalls("send_email", `{"to":"Bob"}`)
			s.expect(s.latest().has("send_email") && !s.latest().has("rate_album"), "sent %q", s.latest().tools)
		},
		"under policy": func(s *scene) {
			s.configure(denying("picture"))
			s.loadByReference()
			s.onLlamaCpp()
			s.send()
			s.expectNotIn(s.latest().body, "picture")
		},
	}, messagesDialect{})
}

func TestLackOfSchemesIsLearntFromARefusal(t *testing.T) {
	prepare := func(s *scene) (name string) {
		if s.is("messages") {
			s.loadByReference()
			return "picture"
		}
		s.tools = []string{sky, patchTool, clientSearch}
		s.add("user", "Show the sky.")
		return "mcp__sky__picture"
	}
	table := behaviours{
		"a backend that has them gets the client's bytes": func(s *scene) {
			prepare(s)
			request := s.request()
			s.send()
			s.expect(s.latest().body == request, "sent %s", s.latest().body)
		},
		"another refusal teaches nothing": func(s *scene) {
			prepare(s)
			s.refuseSchemes("Tool reference 'radar' in a tool_reference block was not found.")
			s.send()
			s.expect(s.last.result.status == http.StatusBadRequest && len(s.asked()) == 0, "want the upstream's error")
		},
	}
	for server, words := range map[string]string{
		"Ollama":                 `input[2]: unknown input item type: "tool_search_call"`,
		"LM Studio, a type":      "Invalid tools.0.type",
		"LM Studio, a reference": `request.messages.2.content.0.content.0.type: Invalid literal value, expected "text"`,
		"vLLM":                   "{'msg': \"Input should be 'text', 'image', 'tool_use' or 'tool_result'\", 'input': 'tool_addition'}",
	} {
		table[server] = func(s *scene) {
			s.script(calling(prepare(s), paris), turn{text: "Blue."})
			refusals := s.refuseSchemes(words)
			s.send()
			s.expect(len(s.last.calls) == 1 && s.last.calls[0].name == "picture", "want a call of picture")
			s.expect(s.answer("blue").text == "Blue." && refusals.Load() == 1, "%d refusals", refusals.Load())
		}
	}
	play(t, table, responsesDialect{}, messagesDialect{})
}
