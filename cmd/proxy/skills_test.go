package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"toolsift/cmd/proxy/internal/eval"
)

const (
	exampleDir    = "../../examples"
	exampleSkills = "testdata/skills"
	exampleTools  = exampleDir + "/tools.json"
)

// outputOf runs a command and returns what it printed.
func outputOf(cmd *cobra.Command, args ...string) (string, error) {
	var out strings.Builder
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	cmd.SetArgs(append([]string{}, args...))
	cmd.SilenceUsage = true
	err := cmd.Execute()
	return out.String(), err
}

// evaluateByKeywords runs the cases of a folder without a model, which a fresh clone lacks.
func evaluateByKeywords(t *testing.T, dir string, args ...string) eval.Report {
	t.Helper()
	t.Setenv("TOOLSIFT_EMBEDDINGS_ENABLED", "false")
	out, err := outputOf(newEvalCommand(), append(args, dir, "--json")...)
	var report eval.Report
	if err != nil || json.Unmarshal([]byte(out), &report) != nil {
		t.Fatalf("got %q, %v", out, err)
	}
	return report
}

func TestTheExampleRegistryRaisesRecall(t *testing.T) {
	without, with := evaluateByKeywords(t, exampleDir), evaluateByKeywords(t, exampleDir, "--skills", exampleSkills)
	if with.Recall < without.Recall+0.1 {
		t.Errorf("recall is %.2f with the registry and %.2f without", with.Recall, without.Recall)
	}
}

func TestRunningGoesToTheSkillThatClaimsIt(t *testing.T) {
	tools, err := os.ReadFile(exampleTools)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		"tools.json":  string(tools),
		"cases.jsonl": `{"id":"run","messages":[{"role":"user","content":"北京今天适不适合跑步"}],"expect":["get_air_quality"]}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("TOOLSIFT_ROUTING_TOP_K", "1")
	if got := evaluateByKeywords(t, dir, "--skills", exampleSkills); got.Found != 1 || got.Tools > 2 {
		t.Errorf("got %+v", got.Result)
	}
}

func TestAScaffoldChangesNoRanking(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "skills")
	if out, err := outputOf(newSkillsCommand(), "init", "--tools", exampleTools, "--skills", dir); err != nil || !strings.Contains(out, "36, for 36 tools") {
		t.Fatalf("got %q, %v", out, err)
	}
	if without, with := evaluateByKeywords(t, exampleDir), evaluateByKeywords(t, exampleDir, "--skills", dir); with.Result != without.Result {
		t.Errorf("got %+v, want %+v", with.Result, without.Result)
	}
}

func TestInitNeedsTools(t *testing.T) {
	if _, err := outputOf(newSkillsCommand(), "init", "--skills", t.TempDir()); err == nil || !strings.Contains(err.Error(), "--tools") {
		t.Errorf("got %v", err)
	}
}
