package launch

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"toolsift/internal/config"
)

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

func TestEachVariablesRequestsGoWhereTheUserSaid(t *testing.T) {
	const openAI, anthropic = "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"
	for _, test := range []struct {
		env  environment
		flag string
		want environment
	}{
		{nil, "openai", environment{openAI: "https://api.openai.com/v1"}},
		{nil, "Anthropic", environment{anthropic: "https://api.anthropic.com"}},
		{nil, "https://api.anthropic.com/v1", environment{anthropic: "https://api.anthropic.com/v1"}},
		{nil, "http://a/v1/", environment{openAI: "http://a/v1/"}},
		{nil, "http://a/v1beta/openai", environment{openAI: "http://a/v1beta/openai"}},
		{nil, "http://a/anthropic/v1", environment{anthropic: "http://a/anthropic/v1"}},
		{environment{openAI: "http://a/v1", anthropic: " "}, "", environment{openAI: "http://a/v1"}},
		{environment{"OPENAI_API_BASE": "http://a/v1"}, "", environment{"OPENAI_API_BASE": "http://a/v1"}},
		{environment{openAI: "http://a", "OPENAI_API_BASE": "http://b"}, "", environment{openAI: "http://a", "OPENAI_API_BASE": "http://b"}},
		{environment{openAI: "http://a", "OPENAI_API_BASE": "http://a"}, "openai=http://b", environment{openAI: "http://b", "OPENAI_API_BASE": "http://b"}},
		{environment{anthropic: "http://b"}, "http://a/v1", environment{openAI: "http://a/v1", anthropic: "http://b"}},
		{environment{anthropic: "http://b/v1"}, "http://b/v1", environment{anthropic: "http://b/v1"}},
	} {
		var settings config.Config
		if _, err := settings.AddUpstream(ExpandUpstream(test.flag)); err != nil {
			t.Fatal(err)
		}
		routes, err := Routes(&settings, test.env.get)
		got := environment{}
		for _, r := range routes {
			got[r.Variable] = settings.Upstreams[r.Upstream]
		}
		if err != nil || !maps.Equal(got, test.want) || settings.Upstream != "" {
			t.Errorf("%v with --upstream %q: got %v, %v", test.env, test.flag, got, err)
		}
	}
}

func TestNoAddressIsGuessed(t *testing.T) {
	for _, test := range []struct {
		env            environment
		upstream, want string
	}{
		{environment{"OPENAI_API_KEY": "k"}, "", "add --upstream openai or --upstream anthropic."},
		{nil, "http://gateway:4000", "give it as --upstream openai=URL or --upstream anthropic=URL"},
		{environment{"OPENAI_API_BASE": "localhost:8000"}, "", "OPENAI_API_BASE: "},
	} {
		if _, err := Routes(&config.Config{Upstream: test.upstream}, test.env.get); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%v with --upstream %q: got %v", test.env, test.upstream, err)
		}
	}
}

func TestVariables(t *testing.T) {
	env := environment{"http_proxy": "http://gateway", "NO_PROXY": ".corp"}
	routes := []Route{{"A", "a", "http://a/api/v1/"}, {"B", "b", "http://b"}}
	want := "[A=http://127.0.0.1:9/a/v1 B=http://127.0.0.1:9/b no_proxy=.corp,127.0.0.1 NO_PROXY=.corp,127.0.0.1]"
	if got := fmt.Sprint(Variables(routes, "127.0.0.1", "9", env.get)); got != want {
		t.Errorf("got %s", got)
	}
}
