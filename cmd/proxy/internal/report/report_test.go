package report

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/catalog/agent"
	"toolsift/internal/config"
	"toolsift/internal/telemetry/trace"
	"toolsift/routing"
)

var declared = &trace.Catalog{ID: "c", Tools: []routing.Tool{
	{Name: "air", Description: "Air quality index", Schema: `{"type":"object"}`}, {Name: "weather"}, {Name: "idle\x1b[2J"},
}}

// ask is a request that sent only the weather tool.
func ask(text, called string) trace.Record {
	return trace.Record{
		ID: text, Mode: "enforce", Catalog: declared, Sent: []string{"weather"}, Cost: 30, CostWithout: 100,
		Called:   []trace.Call{{Name: called, Sent: called == "weather"}},
		Messages: []trace.Message{{Role: "user", Content: text}},
	}
}

func build(t *testing.T, text bool, records ...trace.Record) *Report {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace")
	w, err := trace.Open(path, text, 1<<20, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records {
		w.Write(record)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	r, err := Build(path)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestFigures(t *testing.T) {
	repaired, whole, rejected := ask("a", "weather"), ask("b", "air"), ask("c", "weather")
	repaired.Called = append(repaired.Called, repaired.Called...)
	repaired.Repairs = []trace.Repair{{Tool: "weather", Fault: "invented", Parameter: "days"}, {Tool: "weather", Fault: "missing", Parameter: "city"}}
	whole.Sent, whole.SentAll, whole.Called[0].Sent = nil, true, true
	whole.Correction, whole.Followed = true, []string{"weather", "weather"}
	rejected.Called[0].Invalid, rejected.Repairs, rejected.Cost = true, repaired.Repairs[:1], 150
	r := build(t, false, repaired, whole, rejected, ask("d", "air"), ask("e", "weather"))

	got := *r.Savings["enforce"]
	if got.Requests != 5 || got.Cost != 270 || got.CostWithout != 500 || got.Saved != 230 || r.Calls != 5 || r.Misses != 1 {
		t.Errorf("got %+v, %d calls and %d misses", got, r.Calls, r.Misses)
	}
	rates := func(t *Tool) []float64 {
		return []float64{t.CallRate, t.MissRate, t.UnusedRate, t.CorrectionRate, t.RepairRate}
	}
	if air := r.Tools[0]; air.Name != "air" || !slices.Equal(rates(air), []float64{0.4, 0.5, 0, 0, 0}) {
		t.Errorf("got %+v", air)
	}
	weather := r.Tools[1]
	if !slices.Equal(rates(weather), []float64{0.6, 0, 0.4, 1.0 / 3, 2.0 / 3}) || !slices.Equal(weather.Faults, []Fault{{"days", "invented", 2}, {"city", "missing", 1}}) {
		t.Errorf("got %+v", weather)
	}
	for _, want := range []string{"enforce mode: 46.0%", "4 of 5", "days invented 2", `Never called (1): idle\x1b[2J`, "trace.text"} {
		if !strings.Contains(r.Text(), want) {
			t.Errorf("%q is not in\n%s", want, r.Text())
		}
	}
}

func TestWhichLayerLostAMiss(t *testing.T) {
	for _, tc := range []struct {
		keywords, embeddings int
		picked, embedded     bool
		want                 explain.Layer
	}{
		{0, 0, false, true, explain.BothLayers}, {9, 30, false, true, explain.BothLayers},
		{0, 2, false, true, explain.Keywords}, {0, 0, false, false, explain.Keywords},
		{2, 30, false, true, explain.Embeddings},
		{2, 3, false, true, explain.Selection}, {2, 0, false, false, explain.Selection},
		{1, 1, true, true, explain.Planner},
	} {
		record := trace.Record{Candidates: []trace.Candidate{
			{Name: "air", Picked: tc.picked, Keywords: trace.Standing{Rank: tc.keywords}, Embeddings: trace.Standing{Rank: tc.embeddings}},
		}}
		if tc.embedded {
			record.Candidates = append(record.Candidates, trace.Candidate{Name: "other", Embeddings: trace.Standing{Rank: 1}})
		}
		if got := lostBy(record, "air"); got != tc.want {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestAMissAfterNoMatchSaysSo(t *testing.T) {
	if got := lostBy(trace.Record{Evidence: routing.NoMatch.String()}, "air"); got != explain.NoMatch {
		t.Errorf("got %s", got)
	}
}

func TestANamespacedToolIsOneRow(t *testing.T) {
	record := ask("smog", "met.air")
	record.Catalog = &trace.Catalog{ID: "n", Tools: []routing.Tool{{Namespace: "met", Name: "air"}}}
	if air := build(t, false, record).Tools[0]; air.Name != "met.air" || air.CallRate != 1 {
		t.Errorf("got %+v", air)
	}
}

func TestSuggestionsAreAConfigFile(t *testing.T) {
	records := []trace.Record{
		ask("Smog and air in Paris today", "air"), ask("smog and air in Lyon today", "air"), ask("雾霾重", "air"), ask("有雾霾", "air"),
		ask("Ask Marguerite", "air"), ask("Ask Marguerite", "air"), // one question, sent twice
	}
	for i := range 3 {
		records = append(records, ask(fmt.Sprint("rain today ", i), "weather"))
	}
	path := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(path, []byte(build(t, true, records...).Suggestions.YAML()), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load(path, func(string) string { return "" }, nil)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(c.Routing.Pinned, []string{"air"}) || len(c.Tools) != 1 || c.Tools[0].Match != "air" || !slices.Equal(c.Tools[0].Keywords, []string{"smog", "雾霾"}) {
		t.Errorf("got the pins %q and the rules %+v", c.Routing.Pinned, c.Tools)
	}
}

func TestOneMissSuggestsNothing(t *testing.T) {
	if got := build(t, true, ask("smog", "air")).Suggestions; !reflect.DeepEqual(got, Suggestions{}) {
		t.Errorf("got %+v", got)
	}
}

func TestExportJoinsTheStepsOfAToolLoop(t *testing.T) {
	second := ask("smog", "weather")
	second.Messages = append(second.Messages, trace.Message{Role: "assistant", Content: "One moment."})
	r, dir := build(t, true, ask("smog", "air"), second, ask("rain", "weather")), t.TempDir()
	if n, err := r.Export(dir); n != 1 || err != nil {
		t.Fatalf("got %d, %v", n, err)
	}
	cases, _ := os.ReadFile(filepath.Join(dir, "cases.jsonl"))
	if want := `{"id":"smog","messages":[{"role":"user","content":"smog"}],"expect":["air","weather"]}` + "\n"; string(cases) != want {
		t.Errorf("got %s", cases)
	}
	tools, _ := os.ReadFile(filepath.Join(dir, "tools.json"))
	if !strings.Contains(strings.Join(strings.Fields(string(tools)), ""), `{"name":"air","description":"Airqualityindex","parameters":{"type":"object"}}`) {
		t.Errorf("got %s", tools)
	}
	if _, err := r.Export(dir); err == nil {
		t.Error("the files were overwritten")
	}
}

func TestExportExpectsNoToolOfTheApplicationsOwn(t *testing.T) {
	record := ask("smog", "air")
	record.Called = append(record.Called, trace.Call{Name: "bash", Sent: true})
	record.Own = map[string]agent.Reason{"bash": agent.General}
	dir := t.TempDir()
	if _, err := build(t, true, record).Export(dir); err != nil {
		t.Fatal(err)
	}
	if cases, _ := os.ReadFile(filepath.Join(dir, "cases.jsonl")); !strings.Contains(string(cases), `"expect":["air"]`) {
		t.Errorf("got %s", cases)
	}
}

func TestExportSaysThatItNeedsText(t *testing.T) {
	if _, err := build(t, false, ask("smog", "air")).Export(t.TempDir()); err == nil || !strings.Contains(err.Error(), "trace.text") {
		t.Errorf("got %v", err)
	}
}

func TestAToolThatIsAlwaysRefusedGetsARule(t *testing.T) {
	refused := func(tool, fault string) trace.Record {
		record := ask("a", tool)
		record.Called[0].Invalid = true
		record.Repairs = []trace.Repair{{Tool: tool, Fault: fault, Parameter: "x"}}
		return record
	}
	r := build(t, false, refused("air", "invented"), refused("air", "invented"), refused("weather", "type"))
	if text := r.Text(); !strings.Contains(text, `{match: "air", validate: open}`) || len(r.Suggestions.Loosened) != 1 {
		t.Error(text)
	}
}

func TestUnreadableTextAndLackedToolsAreReported(t *testing.T) {
	unread, lacked := ask("a", "weather"), ask("b", "weather")
	unread.Degraded = string(routing.UnreadableText)
	lacked.Called, lacked.Lacked = nil, []string{"air"}
	r := build(t, false, unread, lacked)
	if r.Misses != 1 || !strings.Contains(r.Text(), "Keywords alone ranked 1 of the requests, because no model could read") {
		t.Errorf("%d misses, in:\n%s", r.Misses, r.Text())
	}
}

func TestThePlannersMissesGetAdvice(t *testing.T) {
	const advice = "In 1 of the 2 misses the ranker had picked the tool"
	dropped := ask("a", "air")
	dropped.Candidates = []trace.Candidate{{Name: "air", Picked: true}}
	if text := build(t, false, dropped, ask("b", "air")).Text(); !strings.Contains(text, advice) {
		t.Errorf("got\n%s", text)
	}
	if text := build(t, false, ask("b", "air")).Text(); strings.Contains(text, "planner") {
		t.Errorf("got\n%s", text)
	}
}
