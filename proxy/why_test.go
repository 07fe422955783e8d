package proxy_test

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
)

var markupOfPage = regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`)

// why returns the words of the last request's page, as a reader sees them.
func (s *scene) why() string {
	s.Helper()
	page := s.rig.adminGet("/requests/" + s.logged().Get("id").Str)
	s.expect(page.status == http.StatusOK && strings.Contains(page.body, "</html>"), "the page has status %d, or breaks off: %s", page.status, page.body)
	return strings.Join(strings.Fields(html.UnescapeString(markupOfPage.ReplaceAllString(page.body, " "))), " ")
}

// expectListed checks that a list of the status page begins with the last request and these tools.
func (s *scene) expectListed(list, tools string) {
	s.Helper()
	id := s.logged().Get("id").Str
	got := gjson.Get(s.rig.adminGet("/status.json").body, "recent."+list+".0")
	s.expect(got.Get("id").Str == id && got.Get("tools|@ugly").Raw == tools, "%s begins with %s", list, got)
	s.expectIn(s.rig.adminGet("/").body, `href="requests/`+id+`"`)
}

func TestARequestsPageSaysWhy(t *testing.T) {
	play(t, behaviours{
		"a miss and a repair, and no word of the conversation": func(s *scene) {
			s.configure(func(c *config.Config) { c.Routing.Pinned = []string{"now"} })
			s.script(
				calling("find_tools", `{"query":"SECRET email","names":["send_email","SECRET_tool"]}`),
				turn{text: "SECRET", calls: []call{{name: "send_email", args: `{"to":["SECRET"],"SECRET":1}`}, {name: "SECRET", args: "{}"}}},
				calling("send_email", `{"to":"SECRET"}`))
			s.say(aboutWeather + " SECRET")
			page := s.why()
			s.expectIn(page, "Outcome answered", "Reason ranked", "get_weather clearly asked for 0.", "now pinned",
				"looked for a tool", "Added: send_email", "Call of send_email , which the first round lacked: invalid", "(invented: * )",
				"Call of no known tool: invalid (unknown_tool) Hidden round, to repair", "lacked: valid Sent in the first round", "send_email called too unlikely")
			_, held, _ := strings.Cut(page, "Held back")
			s.expectNotIn(held, "get_weather")
			s.expectIn(held, "rate_album")
			s.expectNotIn(strings.ToLower(page+s.rig.adminGet("/").body+s.rig.adminGet("/status.json").body), "secret", "paris", "forecast")
			s.expectListed("misses", `["send_email"]`)
			s.expectListed("repairs", `["send_email"]`)
			s.expectListed("latest", `["send_email"]`)
		},
		"a call that policy refuses": func(s *scene) {
			s.forbid()
			s.script(calling("Delete-User", eraseBob))
			s.say(aboutErasing)
			s.expectIn(s.last.body, "policy does not permit")
			s.expectNotIn(s.last.body, "guard.undeclared")
			s.expectIn(s.why(), "Outcome rejected", "invalid_tool_call", "Call of delete_user : refused by policy", "delete_user called forbidden by policy")
			s.expectListed("refused_tools", `["delete_user"]`)
		},
		"a tool that the conversation has called": func(s *scene) {
			s.add("user", "Hello.")
			s.recall("transfer_money", "{}")
			s.fields = `,"tool_choice":` + s.choice("put")
			s.script(calling("put", goodPut))
			s.configure(func(c *config.Config) { c.Routing.TopK = 1 })
			s.say(aboutWeather)
			s.expectIn(s.why(), "transfer_money already called", "put called named by the request")
		},
		"shadow mode": func(s *scene) {
			s.configure(func(c *config.Config) { c.Mode = config.Shadow })
			s.script(calling("send_email", "{}"))
			s.say(aboutWeather)
			s.expectIn(s.why(), "shadow mode", "Would send", "60 tools", "which the first round lacked: invalid (missing: to )")
		},
	}, dialects...)
}

func TestARequestsPageKeepsNamesAsText(t *testing.T) {
	play(t, behaviours{"of tools, parameters and the model": func(s *scene) {
		const name = "<img src=x>"
		s.name, s.refusals = name, true
		s.declare(tool{name, "A tool.", `{"type":"object","properties":{"<img>":{"type":"string"}},"required":["<img>"]}`})
		s.script(calling(name, "{}"), turn{text: "Done."})
		s.say("Hello.")
		s.expectIn(s.why(), "Call of <img src=x> : invalid (missing", "every tool is sent")
		s.expectNotIn(s.rig.adminGet("/requests/"+s.logged().Get("id").Str).body+s.rig.adminGet("/").body, "<img")
		gone := s.rig.adminGet("/requests/%3Cimg%3E")
		s.expect(gone.status == http.StatusNotFound && strings.Contains(gone.body, "no request of that id") && !strings.Contains(gone.body, "<img"), "got %v", gone)
	}}, chatDialect{})
}
