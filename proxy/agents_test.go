package proxy_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/profile"
)

const (
	aboutCode    = "The tests are failing."
	projectNotes = "Always list each invoice, ticket, album and recipe. Archive the parcel. Update the contract. Rate the podcast and the museum."
)

var (
	agentsOwn = []tool{
		{"shell", "Run a command.", `{"type":"object","properties":{"command":{"type":"string"}}}`},
		{"peek", "Show a file.", `{"type":"object","properties":{"path":{"type":"string"}}}`},
		{"ponder", "Think aloud.", `{"type":"object"}`},
	}
	agentsSearch = tool{"tool_search", "Load deferred tools by name.", `{"type":"object","properties":{"query":{"type":"string"}}}`}
)

// fromServer returns the toolbox as an agent declares an MCP server's tools.
func fromServer() []tool {
	tools := toolbox()
	for i := range tools {
		tools[i].name = "mcp__office__" + tools[i].name
	}
	return tools
}

// addParts adds a user's message of several text parts.
func (s *scene) addParts(texts ...string) {
	kind := "text"
	if s.is("responses") {
		kind = "input_text"
	}
	var parts []string
	for _, text := range texts {
		parts = append(parts, `{"type":"`+kind+`","text":`+quoted(text)+`}`)
	}
	s.history = append(s.history, `{"role":"user","content":`+jsonList(parts...)+`}`)
}

func (s *scene) expectReport(reason string, sent, received int) {
	s.Helper()
	header, line := s.last.header, s.logged()
	want := fmt.Sprintln(reason, sent, received)
	inHeaders := fmt.Sprintln(header.Get("X-Toolsift-Reason"), header.Get("X-Toolsift-Tools-Sent"), header.Get("X-Toolsift-Tools-Received"))
	inLog := fmt.Sprintln(line.Get("reason"), line.Get("tools_sent"), line.Get("tools_received"))
	s.expect(inHeaders == want && inLog == want, "the headers say %q and the log %q, want %q", inHeaders, inLog, want)
}

// searchResult has the model search with some arguments, and returns what it is told.
func (s *scene) searchResult(arguments string) string {
	s.Helper()
	s.script(turn{calls: []call{{id: "search", name: "find_tools", args: arguments}}}, turn{text: "Done."})
	s.say(aboutCode)
	return s.latest().result("search")
}

func TestAgentsKeepTheirOwnTools(t *testing.T) {
	play(t, behaviours{
		"whatever the prompt, and the trace says why": func(s *scene) {
			path := filepath.Join(s.TempDir(), "trace.jsonl")
			s.configure(func(c *config.Config) { c.Trace.File = path })
			s.declare(slices.Concat(agentsOwn, fromServer())...)
			s.say(aboutCode)
			sent := s.latest()
			s.expect(sent.has("shell") && sent.has("peek") && sent.has("ponder") && len(sent.tools) < 20, "sent %q", sent.tools)

			s.expect(s.rig.stop() == nil, "the proxy did not stop")
			trace, _ := os.ReadFile(path)
			reasons := gjson.GetBytes(trace, "..1.own")
			s.expect(reasons.Get("shell").Str == "general_tool" && reasons.Get("ponder").Str == "no_server_prefix", "the trace is %s", trace)
		},
		"the tool that ends a run meets a required call": func(s *scene) {
			s.declare(append(toolbox(), tool{"final_result", "A report.", `{"type":"object"}`})...)
			s.fields = `,"tool_choice":` + s.choice("")
			s.say(aboutWeather)
			s.expect(s.latest().has("final_result") && len(s.latest().tools) < 20, "sent %q", s.latest().tools)
		},
		"a rule overrides the guess either way": func(s *scene) {
			s.configure(func(c *config.Config) {
				c.Tools = []profile.Rule{
					{Match: "ponder", Traits: profile.Traits{Own: new(false)}},
					{Match: "*rate_album", Traits: profile.Traits{Own: new(true)}},
				}
			})
			s.declare(slices.Concat(agentsOwn, fromServer())...)
			s.say(aboutWeather)
			sent := s.latest()
			s.expect(sent.has("shell") && sent.has("mcp__office__rate_album") && !sent.has("ponder"), "sent %q", sent.tools)
		},
		"a request that only they can serve is in scope": func(s *scene) {
			s.configure(func(c *config.Config) { c.Routing.OnNoMatch = config.OutOfScope })
			s.declare(slices.Concat(agentsOwn, fromServer())...)
			s.say(aboutNothing)
			s.expectNotIn(s.latest().body, "outside what you can do")
		},
	}, dialects...)
}

func TestTheUsersOwnWordsAreRanked(t *testing.T) {
	notes := strings.Repeat(projectNotes+"\n", 4)
	expectWeather := func(s *scene) {
		s.Helper()
		s.configure(func(c *config.Config) { c.Routing.TopK = 1 })
		s.send()
		s.expect(slices.Equal(s.latest().tools, []string{"find_tools", "get_weather"}), "sent %q", s.latest().tools)
		s.expectIn(s.latest().body, projectNotes)
	}
	play(t, behaviours{
		"between reminders": func(s *scene) {
			reminder := "<system-reminder>\n" + notes + "</system-reminder>"
			s.addParts(reminder, aboutWeather, reminder)
			expectWeather(s)
		},
		"beside a part with a tag that is not known": func(s *scene) {
			s.addParts(aboutWeather, "<acme-brief>"+notes+"</acme-brief>")
			expectWeather(s)
		},
		"before a message about the environment": func(s *scene) {
			s.add("user", aboutWeather)
			s.add("user", "<environment_context>\n<cwd>/src</cwd>\n"+notes+"</environment_context>")
			expectWeather(s)
		},
		"inside XML that the user pastes": func(s *scene) {
			s.add("system", projectNotes)
			s.add("user", "Please see to it\n<todo>\n<item>weather forecast for Paris</item>\n</todo>")
			if s.is("messages") {
				s.history, s.fields = s.history[1:], `,"system":`+quoted(projectNotes)
			}
			expectWeather(s)
		},
	}, dialects...)
}

func TestAClientsOwnSearchIsLeftAlone(t *testing.T) {
	play(t, behaviours{
		"the tools that it has loaded pass whole, and calls are guarded": func(s *scene) {
			s.declare(slices.Concat([]tool{agentsSearch}, agentsOwn, fromServer()[:31])...)
			s.script(calling("mcp__office__get_weather", invented), calling("mcp__office__get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls("mcp__office__get_weather", paris)
			s.expect(slices.Equal(s.asked()[0].definitions, s.tools), "sent %q", s.asked()[0].tools)
			s.expectReport("client_search", 35, 35)
		},
		"a long list that merely holds a search is filtered": func(s *scene) {
			s.declare(slices.Concat(toolbox(), []tool{agentsSearch}, fillers(439))...)
			s.say(aboutWeather)
			sent := s.latest()
			s.expect(sent.has("tool_search") && sent.has("find_tools") && sent.has("get_weather") && len(sent.tools) < 20, "sent %q", sent.tools)
		},
		"find_tools points to it for a name that is unknown": func(s *scene) {
			s.declare(append(toolbox(), agentsSearch)...)
			result := s.searchResult(`{"names":["mcp__sky__launch_rocket"]}`)
			s.expectIn(result, `unknown here: "mcp__sky__launch_rocket"`, "tool_search")
			s.expectNotIn(result, "now declared")
		},
		"find_tools knows the application's own tools": func(s *scene) {
			s.declare(slices.Concat(agentsOwn, fromServer())...)
			result := s.searchResult(`{"names":["shell"]}`)
			s.expectIn(result, "you can call them: shell.")
			s.expectNotIn(result, "unknown")
		},
		"to find_tools, a forbidden tool is unknown": func(s *scene) {
			s.configure(denying("shell"))
			s.declare(slices.Concat(agentsOwn, fromServer())...)
			s.expectIn(s.searchResult(`{"names":["shell"]}`), `unknown here: "shell"`)
			s.expect(!s.latest().has("shell"), "sent %q", s.latest().tools)
		},
	}, dialects...)
}

func TestDeferredToolsAreLeftAlone(t *testing.T) {
	play(t, behaviours{
		"one deferred tool shows the client's scheme": func(s *scene) {
			s.tools[0] = withField(s.tools[0], "defer_loading", "true")
			s.say(aboutWeather)
			s.expect(slices.Equal(s.latest().definitions, s.tools), "sent %q", s.latest().tools)
			s.expectReport("client_search", 60, 60)
		},
	}, responsesDialect{}, messagesDialect{})
}

func TestToolsInsideTheConversationAreCounted(t *testing.T) {
	play(t, behaviours{
		"where there is no tool list": func(s *scene) {
			added := `{"type":"additional_tools","tools":` + jsonList(s.tools[:12]...) + `}`
			s.tools, s.history = nil, []string{added}
			s.say(aboutCode)
			s.expectReport("client_search", 12, 12)
		},
	}, responsesDialect{})
}
