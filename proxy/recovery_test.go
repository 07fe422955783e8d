package proxy_test

import (
	"net/http"
	"testing"

	"toolsift/internal/config"
)

func TestRecoveries(t *testing.T) {
	play(t, behaviours{
		"an error that only echoes the request teaches nothing": func(s *scene) {
			echo := failing(http.StatusBadRequest, "Invalid input: at most 1 tools, stream_options, bound to a different conversation")
			s.script(echo, echo, echo, echo, echo, echo)
			s.say(aboutWeather)
			s.history = nil
			s.script(turn{text: "Sunny."})
			s.say(aboutWeather)
			s.expect(s.latest().has("get_weather") && s.latest().has("find_tools"), "sent %q", s.latest().tools)
		},
		"a limit may end its sentence": func(s *scene) {
			s.script(failing(http.StatusBadRequest, "You can pass at most 3 tools."), turn{text: "Sunny."})
			s.say(aboutWeather)
			s.expect(len(s.latest().tools) == 3, "sent %q", s.latest().tools)
		},
		"a tool that an error named was still missed": func(s *scene) {
			s.script(failing(http.StatusBadRequest, "attempted to call tool 'delete_user' which was not in request.tools"), calling("delete_user", eraseBob))
			s.say(aboutWeather)
			s.expect(s.logged().Get("missed").Raw == `["delete_user"]`, "logged %s", s.logged().Raw)
		},
		"a search lifts the word that nothing is in scope": func(s *scene) {
			s.configure(func(c *config.Config) { c.Routing.OnNoMatch = config.OutOfScope })
			s.script(calling("find_tools", `{"names":["get_weather"]}`), calling("get_weather", paris))
			s.say("Xyzzy plugh.")
			s.expectIn(s.asked()[0].body, "None of your tools")
			s.expectNotIn(s.latest().body, "None of your tools")
		},
	})
}
