package proxy_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
)

// configFile starts the scene's proxy from a file, and returns a function that
// replaces the file and waits until the proxy has taken or refused it.
func (s *scene) configFile(text string) func(text string) {
	path := filepath.Join(s.TempDir(), "config.yaml")
	publish := func(text string) {
		if err := os.WriteFile(path+".new", []byte("embeddings: {enabled: false}\n"+text+"\n...\n"), 0o600); err != nil {
			s.Fatal(err)
		}
		if err := os.Rename(path+".new", path); err != nil {
			s.Fatal(err)
		}
	}
	publish(text)
	flags := map[string]string{"upstream": s.upstream.URL + "/v1", "limits.drain": "1s"}
	reloader, err := config.Source{Path: path, Getenv: func(string) string { return "" }, Flags: flags}.Open()
	if err != nil {
		s.Fatal(err)
	}
	s.rig = startWith(s.T, reloader.Settings(), reloader)
	return func(text string) {
		outcomes := func() int { return strings.Count(s.rig.log.String(), " reloaded") }
		before := outcomes()
		publish(text)
		eventually(s, "the reload", func() bool { return outcomes() > before })
	}
}

const denyingWeather = "policy: {unknown: all, tenants: [{name: all, deny: [get_weather]}]}"

func TestAReloadHoldsForTheNextRequest(t *testing.T) {
	play(t, behaviours{
		"policy, in a conversation under way": func(s *scene) {
			reload := s.configFile("")
			s.script(calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
			reload(denyingWeather)
			s.answer("Sunny.")
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
			s.expect(!s.latest().has("get_weather"), "the denied tool was sent")
			reload("")
			s.send()
			s.expectCalls("get_weather", paris)
		},
		"a rule for tools": func(s *scene) {
			reload := s.configFile("")
			s.say(aboutWeather)
			reload("tools: [{match: get_weather, risk: confirm_required}]")
			s.script(calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls()
			s.expectIn(s.last.text, "toolsift-confirm")
		},
		"the mode": func(s *scene) {
			reload := s.configFile("")
			s.say(aboutWeather)
			reload("mode: shadow")
			s.say(aboutWeather)
			s.expect(len(s.latest().tools) == 60, "sent %q", s.latest().tools)
			eventually(s, "shadow mode's own figures", func() bool {
				return gjson.Get(s.rig.adminGet("/status.json").body, "[mode,counts.requests]").Raw == `["shadow",1]`
			})
		},
		"the guard": func(s *scene) {
			reload := s.configFile("")
			s.script(calling("get_weather", invented))
			s.say(aboutWeather)
			s.expectError(http.StatusUnprocessableEntity, "invalid_tool_call")
			reload("guard: {invented: strip}")
			s.send()
			s.expectCalls("get_weather", `{"city":"Paris"}`)
		},
		"routing and models": func(s *scene) {
			reload := s.configFile("")
			s.say("How is the drizzle?")
			s.expect(!s.latest().has("get_weather") && !s.latest().has("rate_album"), "sent %q", s.latest().tools)
			reload("routing: {synonyms: [[drizzle, weather]], pinned: [rate_album]}")
			s.say("How is the drizzle?")
			s.expect(s.latest().has("get_weather") && s.latest().has("rate_album"), "sent %q", s.latest().tools)
			reload("routing: {top_k: 1}")
			s.say(aboutWeather)
			s.expect(len(s.latest().tools) == 2, "under top_k: sent %q", s.latest().tools)
			reload("models: [{match: '*', signed_reasoning: true}]")
			s.history = nil
			s.say(aboutErasing)
			s.expect(len(s.latest().tools) == 60, "to a model that signs: sent %q", s.latest().tools)
		},
	}, dialects...)
}

func TestAReloadLosesNothing(t *testing.T) {
	play(t, behaviours{
		"a conversation keeps its tools": func(s *scene) {
			const caching = "models: [{match: '*', cache: conversation}]\n"
			reload := s.configFile(caching)
			s.script(calling("get_weather", paris), turn{text: "Sunny."})
			s.say(aboutWeather)
			opening := strings.Join(s.latest().definitions, "")
			reload(caching + "guard: {history: refuse}")
			s.answer("Sunny.")
			s.expect(s.logged().Get("reason").Str == "kept" && strings.Join(s.latest().definitions, "") == opening, "logged %s", s.logged())
		},
		"a request keeps the settings that it began with": func(s *scene) {
			reload := s.configFile("")
			first := true
			s.upstream.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if first {
					first = false
					reload(denyingWeather + "\nlimits: {repairs: 0}")
				}
				s.model.ServeHTTP(w, r)
			})
			s.script(calling("get_weather", invented), calling("get_weather", paris))
			s.say(aboutWeather)
			s.expectCalls("get_weather", paris)
		},
		"a bad file and a setting that needs a restart are shown": func(s *scene) {
			reload := s.configFile(denyingWeather)
			reload("polici: {}")
			s.say(aboutWeather)
			s.expect(!s.latest().has("get_weather"), "the denied tool was sent")
			s.expect(s.rig.metric(`toolsift_reload_failing{source="config"}`) == 1, "no metric says so")
			s.expectIn(s.rig.adminGet("/").body, "was not reloaded", "did you mean")
			reload("listen: :1")
			s.expectIn(s.rig.log.String(), `need a restart`, `["listen"]`)
			s.expect(gjson.Get(s.rig.adminGet("/status.json").body, "reloads|@ugly").Raw == `{"need_restart":["listen"]}`, "the status is wrong")
			s.expect(s.rig.metric(`toolsift_reload_failing{source="config"}`) == 0 && s.rig.metric("toolsift_settings_awaiting_restart") == 1, "the metrics are wrong")
		},
	}, chatDialect{})
}

func TestReloadedSkillsHoldForTheNextRequest(t *testing.T) {
	play(t, behaviours{"with the config's rules": func(s *scene) {
		dir := s.TempDir()
		reload := s.configFile("skills: " + quoted(dir))
		reload("skills: " + quoted(dir) + "\ntools: [{match: delete_user, scope: [nobody]}]")
		if err := os.Mkdir(filepath.Join(dir, "get_weather"), 0o700); err != nil {
			s.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "get_weather", "SKILL.md"), []byte("---\nscope: [nobody]\n---\nText.\n"), 0o600); err != nil {
			s.Fatal(err)
		}
		s.headers = []string{"X-Toolsift-Routing", "off"}
		eventually(s, "the skill holds", func() bool {
			s.history = nil
			s.say(aboutWeather)
			return !s.latest().has("get_weather")
		})
		s.expect(len(s.latest().tools) == 58, "sent %q", s.latest().tools)
	}}, chatDialect{})
}
