package proxy_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"toolsift/internal/config"
)

var update = flag.Bool("update", false, "rewrite the golden files in testdata")

// expectGolden compares text with a file in testdata/golden, line by line.
func expectGolden(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join("testdata", "golden", name)
	if *update {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	golden, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	got, want := strings.Split(text, "\n"), strings.Split(string(golden), "\n")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s:%d differs; if that is meant, run with -update\n got %s\nwant %s", path, i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s has %d lines, and the test made %d", path, len(want), len(got))
	}
}

// playEveryKindOfRound holds a conversation with a valid call, a mend, a
// search, a repair, a recovery and a rejection.
func playEveryKindOfRound(s *scene) {
	// With a single pick for each message, the bodies do not depend on close scores.
	s.configure(func(c *config.Config) { c.Routing.TopK, c.Routing.IndexTokens = 1, 0 })
	s.script(calling("get_weather", `{"city":"Paris","days":"2"}`))
	s.say(aboutWeather)
	s.script(calling("find_tools", `{"names":["send_email"]}`), calling("send_email", `{"cc":"bob"}`), calling("send_email", `{"to":"bob"}`))
	s.answer("Sunny.")
	s.script(failing(400, "attempted to call tool 'delete_user' which was not in request.tools"), turn{text: "Sent."})
	s.answer("Sent.")
	s.script(calling("get_weather", invented))
	s.say("And the weather in Rome?")
	s.expectError(422, "invalid_tool_call")
}

func TestGoldenUpstreamBodies(t *testing.T) {
	play(t, behaviours{"every kind of round": func(s *scene) {
		playEveryKindOfRound(s)
		var bodies strings.Builder
		for i, request := range s.asked() {
			fmt.Fprintf(&bodies, "-- request %d --\n%s", i+1, request.body)
		}
		form := map[bool]string{false: "whole", true: "streamed"}[s.stream]
		expectGolden(s.T, fmt.Sprintf("%s_%s.txt", s.dialect, form), bodies.String())
	}}, dialects...)
}

func TestGoldenMetricNames(t *testing.T) {
	t.Parallel()
	s := newScene(t, chatDialect{}, false)
	playEveryKindOfRound(s)
	s.name = "gpt-4o" // Only a model with a price is counted in money.
	s.say(aboutWeather)
	s.logged()
	series := regexp.MustCompile(`(?m)^toolsift_\w+(\{.*\})?`).FindAllString(s.rig.adminGet("/metrics").body, -1)
	labelValue := regexp.MustCompile(`="[^"]*"`)
	for i := range series {
		series[i] = labelValue.ReplaceAllString(series[i], "")
	}
	slices.Sort(series)
	expectGolden(t, "metrics.txt", strings.Join(slices.Compact(series), "\n")+"\n")
}
