package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestUpstreamsFromEverySource(t *testing.T) {
	const file = "upstream: http://root\nupstreams:\n  OpenAI: http://a/v1\n  local: http://b?key=1\n"
	c := mustLoad(t, file, map[string]string{"TOOLSIFT_UPSTREAM": "claude=http://c"}, nil)
	if _, err := c.AddUpstream("local = http://d"); err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(c.AllUpstreams()); got != "map[:http://root claude:http://c local:http://d openai:http://a/v1]" {
		t.Errorf("got %s", got)
	}
	c = mustLoad(t, "", map[string]string{"TOOLSIFT_UPSTREAMS": "a=http://a?v=1, b=http://b"}, nil)
	if got := fmt.Sprint(c.AllUpstreams()); got != "map[a:http://a?v=1 b:http://b]" {
		t.Errorf("got %s", got)
	}
}

func TestBadUpstreamsAreNamed(t *testing.T) {
	for value, want := range map[string]string{
		"v1=http://a":                    "an API's version",
		"a/b=http://a":                   "1 to 32 letters",
		"=http://a":                      "1 to 32 letters",
		"a=":                             "a has no URL",
		"a=api.example.com":              "a must be a URL",
		"a=http://a/v1/chat/completions": "a must be the base URL",
	} {
		if _, err := new(Config).AddUpstream(value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for name, want := range map[string]string{
		"TOOLSIFT_MOD":          "TOOLSIFT_MODE",
		"toolsift_mode":         "TOOLSIFT_MODE",
		"TOOLSHIFT_UPSTREAM":    "TOOLSIFT_UPSTREAM",
		"TOOLSIFT_UPSTREAM_URL": "TOOLSIFT_UPSTREAM",
		"TOOLSIFT_TOP_K":        "TOOLSIFT_ROUTING_TOP_K",
		"TOOLSIFT_MODE":         "",
		"TOOLSIFT_VERSION":      "",
		"TOOLSIFT_PORT":         "",
		"TOOLSIFT_SERVICE_HOST": "",
		"PATH":                  "",
	} {
		got := strings.Join(Default().Warnings([]string{name + "=secret"}), "\n")
		if want == "" && got != "" || want != "" && !strings.HasSuffix(got, " "+want+"?") || strings.Contains(got, "secret") {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
	for url, warnings := range map[string]int{"http://a/v1,http://b/v1": 1, "http://a/v1 b=https://b": 1, "http://a/v1/http://b": 0} {
		if got := (Config{Upstream: url}).Warnings(nil); len(got) != warnings {
			t.Errorf("%s: got %q", url, got)
		}
	}
}
