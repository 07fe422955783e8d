package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheExamplesPassLint(t *testing.T) {
	if out, err := outputOf(newLintCommand(), "--strict", "--skills", exampleSkills, "--tools", exampleTools); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestLintFailsOnErrorsAndIfStrictOnWarnings(t *testing.T) {
	for _, tc := range []struct {
		config, strict, want string
		fails                bool
	}{
		{"routing: {pinned: gone}", "false", "warning: routing.pinned", false},
		{"routing: {pinned: gone}", "true", "warning: routing.pinned", true},
		{"tools: [{match: translate, requires: gone}]", "false", "error: tools", true},
	} {
		path := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(path, []byte(tc.config), 0o600); err != nil {
			t.Fatal(err)
		}
		out, err := outputOf(newLintCommand(), "--config", path, "--tools", exampleTools, "--strict="+tc.strict)
		if (err != nil) != tc.fails || !strings.HasPrefix(out, tc.want) {
			t.Errorf("%+v: got %q, %v", tc, out, err)
		}
	}
}

func TestLintOfNothingIsNoSuccess(t *testing.T) {
	if out, err := outputOf(newLintCommand()); err == nil {
		t.Errorf("got %q", out)
	}
}
