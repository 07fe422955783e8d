package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPathsAndURLsAreExpanded(t *testing.T) {
	home, err := os.UserHomeDir()
	if err != nil {
		t.Skip(err)
	}
	env := values{"STATE_URL": "valkey://:a$b@cache:6379", "HOST": "llm.example", "DATA": t.TempDir(), "TOOLSIFT_TRACE_FILE": "$DATA/trace"}
	c := mustLoad(t, "state: ${STATE_URL}\nupstream: https://${HOST}/v1?$filter=a\nupstreams: {b: 'http://${HOST}'}\nskills: ~/skills\n"+
		"embeddings: {url: 'http://${HOST}/v1', model: ~/model}", env, nil)
	for got, want := range map[*string]string{
		&c.State: env["STATE_URL"], &c.Upstream: "https://llm.example/v1?$filter=a", new(c.Upstreams["b"]): "http://llm.example",
		&c.Skills: filepath.Join(home, "skills"), &c.Trace.File: env["DATA"] + "/trace",
		&c.Embeddings.URL: "http://llm.example/v1", &c.Embeddings.Model: filepath.Join(home, "model"),
	} {
		if *got != want {
			t.Errorf("got %q, want %q", *got, want)
		}
	}
	if c := mustLoad(t, "state: ${UNSET}", nil, values{"state": "~/toolsift"}); c.State != filepath.Join(home, "toolsift") {
		t.Errorf("with a flag, the state is in %q", c.State)
	}
}

func TestAPlaceholderNeverBecomesAFolder(t *testing.T) {
	for value, want := range map[string]string{
		"${STATE_URL}": "the variable STATE_URL is not set", "/data/$POD": "the variable POD is not set",
		"${STATE:-memory}": "placeholder", "valkey://:$(PASSWORD)@cache": "placeholder", "{{ .Values.state }}": "placeholder",
		"%APPDATA%/toolsift": "placeholder", "~ann/toolsift": "placeholder",
	} {
		_, err := load(t, "state: '"+value+"'", nil, nil)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "c.yaml:1") {
			t.Errorf("%s: got %v", value, err)
		}
	}
}
