package proxy_test

import (
	"fmt"
	"strings"
	"testing"

	"toolsift/internal/config"
)

// enlarge adds tools until the catalog is several times what a pick may hold.
func (s *scene) enlarge() {
	for i := range 40 {
		s.tools = append(s.tools, s.define(tool{fmt.Sprint("filler", i), strings.Repeat("Lorem ipsum. ", 80), `{"type":"object"}`}))
	}
}

func TestTheLastSearchOfALargeCatalog(t *testing.T) {
	first, second := calling("find_tools", findEmail), calling("find_tools", `{"names":["list_podcast"]}`)
	hasAll := func(s *scene) bool { return len(s.latest().tools) == len(s.tools) && !s.latest().has("find_tools") }
	play(t, behaviours{
		"loads only what it finds": func(s *scene) {
			s.enlarge()
			s.script(first, second, calling("list_podcast", "{}"))
			s.say(aboutWeather)
			s.expectCalls("list_podcast", "{}")
			s.expect(s.latest().has("list_podcast") && len(s.latest().tools) < 30, "sent %q", s.latest().tools)
		},
		"brings every tool if it finds nothing new": func(s *scene) {
			s.enlarge()
			s.script(first, first, turn{text: "No."})
			s.say(aboutWeather)
			s.expect(hasAll(s), "sent %q", s.latest().tools)
		},
		"brings every tool if the model searches once more": func(s *scene) {
			s.enlarge()
			s.script(first, second, calling("find_tools", `{"names":["rate_garden"]}`), turn{text: "No."})
			s.expect(s.say(aboutWeather).text == "No." && hasAll(s), "sent %q", s.latest().tools)
			s.expectRounds(4)
		},
		"brings every tool if no round may follow": func(s *scene) {
			s.enlarge()
			s.configure(func(c *config.Config) { c.Limits.Repairs = 0 })
			s.script(first, second, turn{text: "No."})
			s.say(aboutWeather)
			s.expect(hasAll(s), "sent %q", s.latest().tools)
		},
	}, dialects...)
}

func TestATaskGetsAGeneralToolThatItNeverNames(t *testing.T) {
	const schema = `{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}`
	play(t, behaviours{
		"and a greeting gets none": func(s *scene) {
			s.tools = append(s.tools, s.define(tool{"store", "Write content to a file.", schema}))
			s.say("Hello")
			s.expect(len(s.latest().tools) == 1, "a greeting got %q", s.latest().tools)
			s.history = nil
			s.say(aboutWeather)
			s.expect(s.latest().has("store") && len(s.latest().tools) < 30, "sent %q", s.latest().tools)
		},
	}, dialects...)
}
