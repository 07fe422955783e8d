package proxy_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolsift/internal/model"
)

// expectFew opens conversations on an upstream whose cache makes every tool the
// cheapest choice, and expects each to get few tools or the last to get them all.
func (s *scene) expectFew(few bool) {
	s.Helper()
	s.script(turn{text: "Done."})
	s.askApart(8)
	last := s.asked()[len(s.asked())-3:]
	gotMany := slices.ContainsFunc(last, func(h heard) bool { return len(h.tools) > 9 })
	s.expect(gotMany != few && (few || len(s.latest().tools) == len(toolbox())), "the last request had %d tools", len(s.latest().tools))
}

func TestASmallModelGetsFewTools(t *testing.T) {
	llamaCpp := selfHosted{header: http.Header{"Server": {"llama.cpp"}}}
	invent := func(s *scene, requests int) {
		for range requests {
			s.history = nil
			s.script(calling("summon_a_dragon", "{}"), turn{text: "Done."})
			s.say(aboutWeather)
		}
	}
	table := behaviours{
		"by its name": func(s *scene) {
			s.name = "qwen3:4b"
			s.expectFew(true)
		},
		"by its server": func(s *scene) {
			s.hostAs(llamaCpp)
			s.expectFew(true)
		},
		"but not by its server if its name is large": func(s *scene) {
			s.name = "llama-3.3-70b"
			s.hostAs(llamaCpp)
			s.expectFew(false)
		},
		"by the names that it invents": func(s *scene) {
			invent(s, 3)
			s.expectFew(true)
		},
		"but not for one such name": func(s *scene) {
			invent(s, 1)
			s.expectFew(false)
		},
		"by a setting": func(s *scene) {
			s.describeModel(model.Rule{Small: new(true)})
			s.expectFew(true)
		},
		"and never against a setting": func(s *scene) {
			s.name = "qwen3:4b"
			s.describeModel(model.Rule{Small: new(false)})
			invent(s, 3)
			s.expectFew(false)
		},
		"and more after a correction": func(s *scene) {
			s.name = "qwen3:4b"
			s.script(turn{text: "Done."})
			s.say(aboutWeather)
			before := len(s.latest().tools)
			s.say("That's wrong.")
			s.expect(len(s.latest().tools) > before && len(s.latest().tools) <= 17, "sent %d tools and then %q", before, s.latest().tools)
		},
		"and a search tool with no index": func(s *scene) {
			s.name = "qwen3:4b"
			s.script(calling("find_tools", findEmail), turn{text: "Done."})
			s.say(aboutWeather)
			first := s.asked()[0]
			s.expect(first.has("find_tools") && !strings.Contains(first.body, "podcast"), "sent %s", first.body)
			s.expect(s.latest().has("send_email"), "the search left %q", s.latest().tools)
		},
		"also after its last search": func(s *scene) {
			s.name = "qwen3:4b"
			s.searchTwice()
			s.expect(len(s.latest().tools) <= 9, "sent %q", s.latest().tools)
		},
	}
	for name, behave := range table {
		table[name] = func(s *scene) {
			s.describeModel(cheapCache)
			behave(s)
		}
	}
	play(t, table, dialects...)
}
