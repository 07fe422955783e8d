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
	const gemini, google = "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"
	const boto, claude, mantle = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"
	const aws = "https://bedrock-runtime.eu-west-1.amazonaws.com"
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

		{nil, "gemini", environment{gemini: google}},
		{nil, google + "/", environment{gemini: google + "/"}},
		{nil, google + "/v1beta/openai", environment{openAI: google + "/v1beta/openai"}},
		{nil, "https://europe-west4-aiplatform.googleapis.com", environment{"GOOGLE_VERTEX_BASE_URL": "https://europe-west4-aiplatform.googleapis.com"}},
		{nil, aws, environment{boto: aws, claude: aws}},
		{environment{claude: "http://b"}, "", environment{claude: "http://b"}},
		{environment{boto: "http://a", claude: "http://b"}, "bedrock=http://c", environment{boto: "http://c", claude: "http://b"}},
		{environment{boto: "http://a", mantle: "http://b"}, "", environment{boto: "http://a", mantle: "http://b"}},
		{nil, "ollama", environment{ollamaHost: "http://127.0.0.1:11434"}},
		{nil, "http://a:11434", environment{ollamaHost: "http://a:11434"}},
		{nil, "http://a:11434/v1", environment{openAI: "http://a:11434/v1"}},
		{environment{ollamaHost: "0.0.0.0"}, "", environment{ollamaHost: "http://0.0.0.0:11434"}},
		{environment{ollamaHost: `":9/path/"`}, "", environment{ollamaHost: "http://127.0.0.1:9/path"}},
		{environment{ollamaHost: "::1"}, "", environment{ollamaHost: "http://[::1]:11434"}},
		{environment{ollamaHost: "ollama.com"}, "", environment{ollamaHost: "https://ollama.com"}},
		{environment{ollamaHost: "a:9"}, "http://a:9", environment{ollamaHost: "http://a:9"}},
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
		{environment{"OPENAI_API_KEY": "k"}, "", "say which API"},
		{environment{"AWS_REGION": "eu-west-1", "GOOGLE_CLOUD_LOCATION": "global", "GEMINI_API_KEY": "k"}, "", "say which API"},
		{nil, "http://gateway:4000", "give it as --upstream openai=URL"},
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
