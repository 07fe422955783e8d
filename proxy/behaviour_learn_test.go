package proxy_test

import (
	"fmt"

	"toolsift/internal/config"
)

// teachAlbum plays conversations in which the model rates an album whenever it gets the weather.
func teachAlbum(s *scene) {
	s.configure(func(c *config.Config) { c.Routing.Planner = false })
	for i := range 5 {
		s.history = nil
		s.script(turn{calls: []call{{name: "get_weather", args: `{"city":"Oslo"}`}, {name: "rate_album", args: `{}`}}})
		s.say(fmt.Sprint(aboutWeather, " ", i))
	}
	s.history = nil
	s.add("user", aboutWeather)
}

var learning = behaviours{
	"what the model calls is learnt, for that caller alone": func(s *scene) {
		teachAlbum(s)
		s.expect(!s.asked()[0].has("rate_album"), "sent %q before anything was learnt", s.asked()[0].tools)
		request := s.request()
		s.send()
		s.expect(s.latest().has("rate_album"), "sent %q", s.latest().tools)
		s.proxy().post(s.path(), request, "Authorization", "Bearer another-key")
		s.expect(!s.latest().has("rate_album"), "another caller got %q", s.latest().tools)
	},
	"learning can be turned off": func(s *scene) {
		s.configure(func(c *config.Config) { c.Routing.Learn = false })
		teachAlbum(s)
		s.send()
		s.expect(!s.latest().has("rate_album"), "sent %q", s.latest().tools)
	},
	"a reply that lacks a dropped tool is a miss, and brings the tool": func(s *scene) {
		s.script(turn{text: "The rate_album tool is not available to me."}, calling("rate_album", `{}`))
		got := s.say(aboutWeather)
		s.expectIn(s.logged().Get("missed").Raw, "rate_album")
		s.expect(s.proxy().metric(`toolsift_called_tools_total{first_try="miss"}`) == 1, "the miss was not counted once")
		if s.stream {
			// The words have left, so the tool comes with the next request.
			s.expectRounds(1)
			got = s.say("Try again.")
		}
		s.expectRounds(2)
		s.expect(s.latest().has("rate_album"), "sent %q", s.latest().tools)
		s.expectCalls("rate_album", `{}`)
		s.expectNotIn(got.body, "not available")
	},
	"a reply that lacks a tool which it has is delivered": func(s *scene) {
		s.script(turn{text: "The get_weather tool is not available to me."})
		s.say(aboutWeather)
		s.expectRounds(1)
	},
	"text that cannot be read is counted and shown": func(s *scene) {
		s.say("Какая завтра погода?")
		s.expect(s.logged().Get("degraded").Str == "unreadable_text", "logged %s", s.logged())
		s.expect(s.proxy().metric(`toolsift_degraded_rankings_total{reason="unreadable_text"}`) == 1, "it was not counted")
		s.expectIn(s.proxy().adminGet("/").body, "Keywords alone ranked 1 request, because no model could read")
	},
}
