package main

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolsift/cmd/proxy/internal/eval"
	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/catalog/catalogtest"
	"toolsift/internal/config"
	"toolsift/internal/policy"
	"toolsift/internal/state"
	"toolsift/proxy"
)

func TestAWarmProxyIsShownAndNotChanged(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	tools, err := os.ReadFile(exampleTools)
	must(err)
	// Nothing in these requests speaks of the second tool, so only traffic can teach it.
	casesFor := func(second string) string {
		var cases strings.Builder
		for i := range 10 {
			fmt.Fprintf(&cases, `{"messages":[{"role":"user","content":"weather forecast %d"}],"expect":["get_weather",%q]}`+"\n", i, second)
		}
		dir := t.TempDir()
		must(os.WriteFile(filepath.Join(dir, "tools.json"), tools, 0o600))
		must(os.WriteFile(filepath.Join(dir, "cases.jsonl"), []byte(cases.String()), 0o600))
		return dir
	}
	served, unseen, folder := casesFor("share_file"), casesFor("reset_password"), t.TempDir()

	settings, quiet := config.Default(), slog.New(slog.DiscardHandler)
	settings.Embeddings.Enabled = false
	store, err := state.Open(folder, quiet)
	must(err)
	toolset, err := explain.ReadTools(exampleTools)
	must(err)
	running := explain.NewProxy(settings, policy.New(settings.Policy), explain.Origin{State: store, Caller: proxy.CallerWithKey("key"), Model: "m"})
	must(eval.Teach(t.Context(), served, settings, running, nil, catalogtest.Open(t, settings, quiet).Of(toolset, nil)))
	must(store.Close())

	t.Setenv("OPENAI_API_KEY", "key")
	warm := []string{"--state", folder, "--model", "m"}
	if r := evaluateByKeywords(t, served, warm...); r.Recall != 1 || r.Baselines[0].Recall != 0.5 || *r.State != (explain.Knowledge{Ranker: true, Planner: true}) {
		got, _ := json.Marshal(r)
		t.Errorf("got %s", got)
	}
	replayed := evaluateByKeywords(t, unseen, append(warm, "--replay")...)
	if after := evaluateByKeywords(t, unseen, warm...); replayed.Recall <= 0.5 || after.Recall != 0.5 {
		t.Errorf("recall is %v in a replay, and %v after it", replayed.Recall, after.Recall)
	}
	out, err := outputOf(newExplainCommand(), append(warm, "--tools", exampleTools, "weather forecast")...)
	if err != nil || !strings.Contains(out, "planner are warm") || !strings.Contains(out, "+  share_file") {
		t.Errorf("%v, after:\n%s", err, out)
	}

	t.Setenv("OPENAI_API_KEY", "another")
	for location, want := range map[string]string{folder: "holds nothing of this caller", t.TempDir(): "--state"} {
		if _, err := outputOf(newEvalCommand(), served, "--state", location); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
