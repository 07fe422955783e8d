package proxy_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
	"toolsift/internal/model"
)

func (s *scene) shuffleTools(seed uint64) {
	rand.New(rand.NewPCG(seed, 1)).Shuffle(len(s.tools), func(i, j int) { s.tools[i], s.tools[j] = s.tools[j], s.tools[i] })
}

func TestAConversationKeepsItsToolsWhenTheClientsListMoves(t *testing.T) {
	const mark = `,"cache_control":{"type":"ephemeral"}}`
	markLast := func(s *scene) {
		for i, definition := range s.tools {
			s.tools[i] = strings.Replace(definition, mark, "}", 1)
		}
		last := &s.tools[len(s.tools)-1]
		*last = strings.TrimSuffix(*last, "}") + mark
	}
	unsent := func(s *scene) int {
		return slices.IndexFunc(s.tools, func(d string) bool { return !s.latest().has(toolName(gjson.Parse(d))) })
	}
	table := behaviours{}
	for name, move := range map[string]func(s *scene){
		"reordered":    func(*scene) {},
		"tool removed": func(s *scene) { s.tools = slices.Delete(s.tools, unsent(s), unsent(s)+1) },
		"tool edited": func(s *scene) {
			s.tools[unsent(s)] = strings.Replace(s.tools[unsent(s)], `"description": "`, `"description": "Now faster. `, 1)
		},
	} {
		table[name] = func(s *scene) {
			s.configure(func(c *config.Config) { c.Models = []model.Rule{{Match: "*", Cache: new(model.SharedCache)}} })
			s.script(calling("get_weather", paris))
			if s.is("messages") {
				markLast(s)
			}
			s.say(aboutWeather + " Then send an email, and list the albums and the recipes.")
			first, names := gjson.Get(s.latest().body, "tools").Raw, s.latest().tools
			for step := range uint64(3) {
				s.shuffleTools(step)
				if move(s); s.is("messages") {
					markLast(s)
				}
				s.answer("sunny")
				got := gjson.Get(s.latest().body, "tools").Raw
				s.expect(got == first && s.latest().has("find_tools"), "step %d sent other bytes: %q after %q", step+2, s.latest().tools, names)
			}
		}
	}
	play(t, table, dialects...)
}

func TestLateToolsOutlastAReorderedList(t *testing.T) {
	play(t, behaviours{"the opening stays": func(s *scene) {
		v := s.withVendor()
		s.use(v, aboutWeather, "get_weather")
		first := gjson.Get(v.latest().body, "tools").Raw
		s.shuffleTools(1)
		s.use(v, aboutEmail, "send_email")
		s.expect(gjson.Get(v.latest().body, "tools").Raw == first, "the tools have changed")
		s.expectThoughts(v, 3)
	}}, lateDialects...)
}
