package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"toolsift/internal/trace"
)

func TestReportReadsBothFilesOnceAndExportsCasesForEval(t *testing.T) {
	miss := func(text string) string {
		return `{"v":1,"catalog":"c","tools":[{"name":"air","description":"Air quality"}]}` + "\n" +
			`{"v":1,"catalog":"c","id":"` + text + `","called":[{"name":"air"}],"messages":[{"role":"user","content":"` + text + `"}]}` + "\n"
	}
	dir := t.TempDir()
	path, cases := filepath.Join(dir, "trace.jsonl"), filepath.Join(dir, "misses")
	for name, text := range map[string]string{trace.Rotated(path): miss("smog in Paris"), path: miss("smog in Lyon") + `{"v":1,"ca`} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for want, args := range map[string][]string{
		"Damaged lines skipped: 1": {path, "--export", cases},
		`"requests": 2,`:           {path, trace.Rotated(path), "--json"},
		"keywords: [smog]":         {path, "--suggestions"},
	} {
		if out, err := outputOf(newReportCommand(), args...); err != nil || !strings.Contains(out, want) {
			t.Errorf("%q: got %v and no %q in\n%s", args, err, want, out)
		}
	}
	if got := evaluateByKeywords(t, cases); got.Needed != 2 {
		t.Errorf("got %+v", got.Result)
	}
}
