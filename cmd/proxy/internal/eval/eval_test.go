package eval

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"toolsift/internal/catalog"
	"toolsift/internal/catalog/catalogtest"
	"toolsift/internal/config"
	"toolsift/routing/embed"
	"toolsift/routing/embed/embedtest"
)

const cases = `{"id":"hit","messages":[{"role":"user","content":"order a taxi"}],"expect":["order_taxi"]}
{"id":2,"messages":[{"role":"user","content":"play a song, as it may be cold and windy"}],"expect":["play_song","get_weather"]}
{"messages":[{"role":"user","content":"I would like to cook lasagne for dinner"}],"expect":["find_recipe"]}
{"id":"none","messages":[{"role":"user","content":"who was the first Roman emperor?"}],"expect":[]}
`

func keywordsOnly() config.Config {
	settings := config.Default()
	settings.Embeddings.Enabled = false
	return settings
}

func evaluate(t *testing.T, settings config.Config, file, text string) (*Report, error) {
	t.Helper()
	var tools []string
	for name := range strings.FieldsSeq("get_weather send_email order_taxi play_song read_file find_recipe track_parcel run_sql") {
		tools = append(tools, fmt.Sprintf(`{"name":%q,"inputSchema":{"title":%q}}`, name, strings.Repeat("x", 900)))
	}
	dir := t.TempDir()
	for name, text := range map[string]string{"tools.json": `{"tools":[` + strings.Join(tools, ",") + `]}`, file: text} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	settings.Routing.SmallCatalog = 0
	open := func(settings config.Config) (*catalog.Store, error) {
		return catalogtest.Open(t, settings, slog.New(slog.DiscardHandler)), nil
	}
	return Run(t.Context(), dir, Options{Settings: settings, OpenCatalogs: open})
}

func mustEvaluate(t *testing.T, settings config.Config, file, text string) *Report {
	t.Helper()
	report, err := evaluate(t, settings, file, text)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestCases(t *testing.T) {
	r := mustEvaluate(t, keywordsOnly(), "cases.jsonl", cases)
	if r.Requests != 4 || r.Recall != 0.5 || r.Tools != 1.5 || r.NoTool != (NoTool{1, 1}) {
		t.Errorf("the report is %+v", r)
	}
	if !maps.Equal(r.LostBy, map[string]int{"keywords": 1, "no_match": 1}) || r.Misses[0].Case != "2" || r.Misses[1].Case != "line 3" {
		t.Errorf("the misses are %+v", r.Misses)
	}
	if r.Require(0.5) != nil || r.Require(0.51) == nil {
		t.Error("the gate is not at the recall")
	}
	var text strings.Builder
	if err := r.Write(&text); err != nil || !strings.Contains(text.String(), "Lost by: keywords 1, no_match 1.") {
		t.Errorf("%v, after:\n%s", err, &text)
	}
}

func TestCasesThatNeedNoToolHaveNoRecall(t *testing.T) {
	r := mustEvaluate(t, keywordsOnly(), "cases.jsonl", `{"messages":[{"role":"user","content":"Thanks."}],"expect":[]}`)
	var text strings.Builder
	if err := r.Write(&text); err != nil || !strings.Contains(strings.Join(strings.Fields(text.String()), " "), "as configured - ") {
		t.Errorf("%v, after:\n%s", err, &text)
	}
}

func TestSettingsApply(t *testing.T) {
	settings := keywordsOnly()
	settings.Routing.Pinned, settings.Routing.Synonyms = []string{"find_*"}, [][]string{{"windy", "weather"}}
	if r := mustEvaluate(t, settings, "cases.jsonl", cases); r.Recall != 1 {
		t.Errorf("missed %+v", r.Misses)
	}
}

func TestEachAssistantTurnIsACase(t *testing.T) {
	call := func(name string) string {
		return `{"role":"assistant","tool_calls":[{"id":"1","type":"function","function":{"name":"` + name + `","arguments":"{}"}}]},{"role":"tool","content":"ok"},`
	}
	r := mustEvaluate(t, keywordsOnly(), "conversations.jsonl", `{"id":"c","messages":[{"role":"assistant","content":"Hi."},{"role":"user","content":"a taxi"},`+
		call("order_taxi")+call("run_sql")+call("run_sql")+`{"role":"assistant","content":"Done."}]}`)
	if r.Requests != 4 || r.Needed != 3 || len(r.Misses) != 1 || r.Misses[0].Case != "c#4" || r.NoTool.Cases != 0 {
		t.Errorf("the report is %+v", r)
	}
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	messy := "\ufeff" + strings.NewReplacer("\n", " \r\n\r\n", `"expect"`, `"Expect"`, `"order_taxi"`, `" Order_Taxi"`).Replace(cases)
	clean, got := mustEvaluate(t, keywordsOnly(), "cases.jsonl", cases), mustEvaluate(t, keywordsOnly(), "cases.jsonl", messy)
	if !reflect.DeepEqual(got.Result, clean.Result) {
		t.Errorf("got %+v, want %+v", got.Result, clean.Result)
	}
}

func TestBadCasesNameTheirCause(t *testing.T) {
	const ask = `"messages":[{"role":"user","content":"a taxi"}]`
	for text, want := range map[string]string{
		"\n":                                     "has no case",
		cases + `{"messages":`:                   "cases.jsonl:5: each line must be one JSON object",
		`{` + ask + `}`:                          `"expect" is missing`,
		`{"messages":[{"role":"User"}]}`:         `the role "User"`,
		`{"expect":[]}`:                          `"messages" is missing`,
		`{"messages":["a taxi"],"expect":[]}`:    "holds no message like",
		`{` + ask + `,"expect":["order_taxis"]}`: `no tool "order_taxis"; the nearest is "order_taxi"`,
	} {
		if _, err := evaluate(t, keywordsOnly(), "cases.jsonl", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want %s", text, err, want)
		}
	}
}

func TestBaselines(t *testing.T) {
	settings := config.Default()
	settings.Embeddings.Model = embedtest.Dir(t, embed.EnglishModel)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	r := mustEvaluate(t, settings, "cases.jsonl", cases)
	if r.Recall != 1 || len(r.Baselines) != 3 {
		t.Fatalf("the report is %+v", r)
	}
	if keywords, nearest, cascade := r.Baselines[0], r.Baselines[1], r.Baselines[2]; keywords.Recall != 0.5 || nearest.Recall != 1 || nearest.Tools != r.Tools || cascade.Recall > 0.5 {
		t.Errorf("the baselines are %+v", r.Baselines)
	}
	if low, high := r.Thresholds[0], r.Thresholds[len(r.Thresholds)-1]; low.Needed != 1 || high.Needed >= 1 || low.Others <= high.Others {
		t.Errorf("the thresholds are %+v", r.Thresholds)
	}
}

func TestLearningShowsItsGain(t *testing.T) {
	var repeated strings.Builder
	for i := range 10 {
		fmt.Fprintf(&repeated, `{"messages":[{"role":"user","content":"order taxi %d"}],"expect":["order_taxi","run_sql"]}`+"\n", i)
	}
	r := mustEvaluate(t, keywordsOnly(), "cases.jsonl", repeated.String())
	// The first case cannot profit from its own answer.
	if r.Recall != 0.5 || r.Learning.Recall < 0.8 || r.Learning.Recall == 1 {
		t.Errorf("recall is %v, and %v with learning", r.Recall, r.Learning.Recall)
	}
}
