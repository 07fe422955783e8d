package main

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/config"
)

// releaseFiles holds files in version 1 of their formats, as the second release wrote them. They must not be
// edited. The skills in exampleSkills are that release's too, and package proxy has its state folders.
const releaseFiles = "testdata/release-1/"

func TestAConfigOfTheReleaseOpens(t *testing.T) {
	got, err := config.Load(releaseFiles+"config.yaml", func(string) string { return "" }, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got.Routing.TokenBudget != 6000 || len(got.Models) != 1 || len(got.Tools) != 2 || len(got.Policy.Tenants) != 1 {
		t.Errorf("settings were lost: %+v", got)
	}
}

func TestSkillsOfTheReleaseOpen(t *testing.T) {
	for _, folder := range []string{releaseFiles + "skills", exampleSkills} {
		// With --strict, a key or a section that is no longer read is a failure.
		out, err := outputOf(newLintCommand(), "--skills", folder, "--tools", exampleTools, "--strict")
		if err != nil || !strings.Contains(out, "0 errors, 0 warnings") {
			t.Errorf("%s: got %v and\n%s", folder, err, out)
		}
	}
}

func TestATraceOfTheReleaseGivesThatReleasesReport(t *testing.T) {
	want, err := os.ReadFile(releaseFiles + "report.json")
	if err != nil {
		t.Fatal(err)
	}
	got, err := outputOf(newReportCommand(), releaseFiles+"trace.jsonl", "--json")
	if err != nil {
		t.Fatal(err)
	}
	expectValues(t, gjson.Parse(got), gjson.ParseBytes(want), "report")
}

// expectValues reports each value of want that got lacks. It lets got have more.
func expectValues(t *testing.T, got, want gjson.Result, path string) {
	t.Helper()
	same := got.Raw == want.Raw
	switch want.Type {
	case gjson.JSON:
		want.ForEach(func(key, value gjson.Result) bool {
			expectValues(t, got.Get(gjson.Escape(key.String())), value, path+"."+key.String())
			return true
		})
		return
	case gjson.Number: // Processors round differently.
		same = got.Exists() && math.Abs(got.Num-want.Num) < 1e-9
	}
	if !same {
		t.Errorf("%s is %s, and the release gave %s", path, got.Raw, want.Raw)
	}
}
