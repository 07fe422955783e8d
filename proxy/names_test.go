package proxy_test

import (
	"net/http"
	"slices"
	"strconv"
	"testing"

	"toolsift/internal/config"
)

// declareInline declares a tool inside the conversation.
func (s *scene) declareInline(t tool) {
	forms := s.declarationForms()
	forms[len(forms)-1](s.define(t))
}

// serverTools returns a tool of the given name, and four more with its first word.
func serverTools(word, name string) []tool {
	tools := []tool{{word + "_" + name, "Store a value.", putSchema}}
	for i := range 4 {
		tools = append(tools, tool{word + "_other" + strconv.Itoa(i), "Do something else.", ""})
	}
	return tools
}

func TestMisspeltNames(t *testing.T) {
	play(t, behaviours{
		"a server's prefix with one underscore is restored": func(s *scene) {
			s.declare(serverTools("vault", "put_value")...)
			s.script(calling("put_value", goodPut))
			s.say("Keep this.")
			s.expectCalls("vault_put_value", goodPut)
			s.expectRounds(1)
		},
		"a first word that may not be a server's is not guessed": func(s *scene) {
			for _, tools := range [][]tool{
				serverTools("vault", "put_value")[:1], serverTools("undo", "put_value"), serverTools("delete", "put_value"),
				serverTools("vault", "undo_put_value"), slices.Concat(serverTools("vault", "put_value"), serverTools("attic", "put_value")),
			} {
				s.history = nil
				s.declare(tools...)
				s.script(calling("put_value", goodPut))
				s.say("Keep this.")
				s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
			}
		},
		"a tool inside the conversation is meant before one with a prefix": func(s *scene) {
			s.declare(tool{"mcp__store__put", "Store a value.", putSchema})
			s.add("user", "Hello.")
			s.declareInline(putTool)
			s.script(calling("functions.put", goodPut))
			s.say("Keep this.")
			s.expectCalls("put", goodPut)
		},
		"a name that the operator lists is not mended into another": func(s *scene) {
			s.configure(func(c *config.Config) { c.Guard.Undeclared = []string{"put"} })
			s.declare(tool{"mcp__store__put", "Store a value.", putSchema})
			s.script(calling("put", goodPut))
			s.say("Keep this.")
			s.expectCalls("put", goodPut)
		},
	}, dialects...)
}

func TestLenientGuardKeepsPolicy(t *testing.T) {
	play(t, behaviours{"for a name that several tools end in": func(s *scene) {
		s.configure(denying("admin_erase"))
		s.configure(func(c *config.Config) { c.Guard.OnFailure = config.Pass })
		s.declare(tool{"admin_erase", "Erase a user.", ""}, tool{"draft_erase", "Erase a draft.", ""})
		s.script(calling("erase", eraseBob))
		s.expectNotIn(s.say(aboutErasing).body, "bob")
		s.script(calling("rase", eraseBob))
		s.send()
		s.expectCalls("rase", eraseBob)
	}}, dialects...)
}

func TestToolsOfAStoredChain(t *testing.T) {
	extra := tool{"get_weather", "Get the forecast.", citySchema}
	begin := func(s *scene, declare func()) {
		dir := s.TempDir()
		s.configure(func(c *config.Config) { c.State = dir })
		s.declare(putTool)
		s.startStored()
		s.add("user", "Hello.")
		declare()
		s.say("Wait.")
		s.expect(s.rig.stop() == nil, "the proxy did not stop")
		s.restart()
		s.continueStored()
		s.script(calling("get_weather", paris))
		s.say(aboutWeather)
	}
	play(t, behaviours{
		"one that was declared before a restart can still be called": func(s *scene) {
			begin(s, func() { s.declareInline(extra) })
			s.expectCalls("get_weather", paris)
		},
		"an unknown name is still refused if the chain declared none": func(s *scene) {
			begin(s, func() {})
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
		},
	}, responsesDialect{}, messagesDialect{})
}
