package launch

import (
	"fmt"
	"strings"
	"testing"

	"toolsift/internal/config"
)

type environment map[string]string

func (e environment) get(name string) string { return e[name] }

func TestWhereEachVendorsRequestsGo(t *testing.T) {
	const openAI, anthropic = "https://api.openai.com/v1", "https://api.anthropic.com"
	for _, test := range []struct {
		env                       environment
		flag                      string
		wantOpenAI, wantAnthropic string
	}{
		{nil, "", openAI, anthropic},
		{environment{"OPENAI_BASE_URL": "http://a/v1", "ANTHROPIC_BASE_URL": " "}, "", "http://a/v1", anthropic},
		{environment{"OPENAI_API_BASE": "http://a/v1"}, "", "http://a/v1", anthropic},
		{environment{"OPENAI_BASE_URL": "http://a/v1"}, "http://b", "http://b", "http://b"},
		{environment{"ANTHROPIC_BASE_URL": "http://a"}, "openai=http://b", "http://b", "http://a"},
		{nil, openAI, openAI, anthropic},
		{environment{"OPENAI_BASE_URL": "http://a/v1"}, anthropic, "http://a/v1", anthropic},
	} {
		var settings config.Config
		if _, err := settings.AddUpstream(test.flag); err != nil {
			t.Fatal(err)
		}
		err := AddUpstreams(&settings, test.env.get)
		if err != nil || settings.Upstreams["openai"] != test.wantOpenAI || settings.Upstreams["anthropic"] != test.wantAnthropic {
			t.Errorf("%v with --upstream %q: got %v, %v", test.env, test.flag, settings.Upstreams, err)
		}
	}
}

func TestABadBaseURLIsBlamedOnItsVariable(t *testing.T) {
	err := AddUpstreams(&config.Config{}, environment{"OPENAI_API_BASE": "localhost:8000"}.get)
	if err == nil || !strings.HasPrefix(err.Error(), "OPENAI_API_BASE: ") {
		t.Errorf("got %v", err)
	}
}

func TestVariables(t *testing.T) {
	env := environment{"OPENAI_API_BASE": "http://a", "http_proxy": "http://gateway", "NO_PROXY": ".corp"}
	want := "[OPENAI_BASE_URL=http://127.0.0.1:9/openai/v1 OPENAI_API_BASE=http://127.0.0.1:9/openai/v1 " +
		"ANTHROPIC_BASE_URL=http://127.0.0.1:9/anthropic no_proxy=.corp,127.0.0.1 NO_PROXY=.corp,127.0.0.1]"
	if got := fmt.Sprint(Variables("127.0.0.1", "9", env.get)); got != want {
		t.Errorf("got %s", got)
	}
}
