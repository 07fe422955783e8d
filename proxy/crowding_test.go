package proxy_test

import (
	"strings"
	"testing"

	"toolsift/internal/model"
)

// declareCrowd declares 30 tools, of some 2,600 tokens, that are taken for the application's own.
func (s *scene) declareCrowd() {
	tools := toolbox()
	for i := range tools {
		if i < 10 || i >= 40 {
			tools[i].name = "mcp__office__" + tools[i].name
		}
	}
	s.declare(tools...)
}

func TestOwnToolsThatCannotFitAreRouted(t *testing.T) {
	play(t, behaviours{
		"after a refusal, which is remembered": func(s *scene) {
			s.declareCrowd()
			n := s.narrowTo(1800)
			s.script(calling("get_weather", paris), turn{text: "Done."})
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
			refused := n.refused()
			s.expect(s.answer("Sunny.").text == "Done." && s.latest().has("get_weather") && s.latest().has("find_tools"), "sent %q", s.latest().tools)
			s.askApart(2)
			s.expect(refused > 0 && n.refused() == refused, "tried %v", n.seen())
		},
		"before any, if the window is known": func(s *scene) {
			s.declareCrowd()
			s.describeModel(model.Rule{ContextWindow: new(1800)})
			n := s.narrowTo(1800)
			s.expect(s.say(aboutWeather).text == "Done." && s.latest().has("get_weather") && n.refused() == 0, "tried %v", n.seen())
		},
		"but not to make room for a long history": func(s *scene) {
			s.declareCrowd()
			n := s.narrowTo(7000)
			s.expect(s.say(aboutWeather+strings.Repeat(" Please.", 2700)).result.status == 400, "tried %v", n.seen())
			s.history = nil
			s.say(aboutWeather)
			s.expect(s.latest().has("rate_recipe"), "sent %q", s.latest().tools)
		},
	}, dialects...)
}
