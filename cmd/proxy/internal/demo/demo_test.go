package demo

import (
	"context"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/catalog"
	"toolsift/internal/catalog/catalogtest"
)

func openCatalogs(t *testing.T) *catalog.Store {
	return catalogtest.Open(t, Settings(), slog.New(slog.DiscardHandler))
}

func TestEachSceneShowsWhatItsTitleSays(t *testing.T) {
	takes, err := perform(t.Context(), openCatalogs(t))
	if err != nil {
		t.Fatal(err)
	}
	for _, take := range takes {
		if want := (call{take.tool, take.attempts[len(take.attempts)-1]}); take.delivered != want {
			t.Errorf("%s: the application got %v, want %v", take.title, take.delivered, want)
		}
		if sent := len(take.rounds[0].tools); sent > take.declared/2 || take.billed() >= take.tokens {
			t.Errorf("%s: %d tools sent, and %d tokens instead of %d", take.title, sent, take.billed(), take.tokens)
		}
	}
	repaired, recovered := takes[1].rounds, takes[2].rounds
	if last := len(repaired) - 1; last == 0 || !strings.Contains(repaired[last-1].call.Arguments, `"force"`) || !strings.Contains(repaired[last].told, `"force"`) {
		t.Errorf("the model was not told of its invented parameter: %+v", repaired)
	}
	if first := recovered[0]; first.call.Name != searchTool || !slices.Contains(first.tools, searchTool) {
		t.Errorf("the model did not have to search: %+v", first)
	}
}

func TestTheTourFitsAScreenAndSaysWhatIsScripted(t *testing.T) {
	var out strings.Builder
	if err := Run(t.Context(), openCatalogs(t), &out, false); err != nil {
		t.Fatal(err)
	}
	tour := out.String()
	if strings.Count(tour, "\n") > 40 || regexp.MustCompile(`.{101}|\x1b`).MatchString(tour) {
		t.Errorf("not plain text of at most 40 lines by 100 columns:\n%s", tour)
	}
	for _, want := range []string{"local script", "bytes / 4", "keywords alone"} {
		if !strings.Contains(tour, want) {
			t.Errorf("no %q in:\n%s", want, tour)
		}
	}
}

func TestTheNarrationFollowsTheRounds(t *testing.T) {
	search, wrong, right := call{searchTool, `{"query":"b"}`}, call{"b", `{"x":1}`}, call{"b", "{}"}
	takes := []take{{
		scene: scene{title: "Title", user: "Hello"}, declared: 9, tokens: 1000, delivered: right,
		rounds: []round{
			{tokens: 400, tools: []string{searchTool, "a"}, call: search},
			{tokens: 400, tools: []string{searchTool, "a", "b", "c"}, call: wrong},
			{tokens: 400, tools: []string{searchTool, "a", "b", "c"}, told: "No x.\n" + strings.Repeat("Try again. ", 50), call: right},
		},
	}}
	want := `1. Title
   user      Hello
   toolsift  sends 1 of 9 tools: a
   model     find_tools {"query":"b"}
   toolsift  answers the search itself, and adds 2: b, c
   model     b {"x":1}
   toolsift  holds the call back, and tells the model:
             No x. Try again. Try again. Try again. Try again. Try again. Try again. Try again.
             Try again. Try again. Try again. Try again. Try again. Try again. Try again. Try ...
   model     b {}
   app gets  b {}
   cost      1,200 input tokens instead of 1,000 (+20%)
`
	got := narrate(takes, false)
	if !strings.Contains(got, want) {
		t.Errorf("got:\n%s\nwant in it:\n%s", got, want)
	}
	if coloured := narrate(takes, true); coloured == got || regexp.MustCompile(`\x1b\[\d+m`).ReplaceAllString(coloured, "") != got {
		t.Errorf("colour must change the look alone:\n%q", coloured)
	}
}

func TestTheCatalogHasOverAHundredDistinctTools(t *testing.T) {
	names := map[string]bool{}
	for _, name := range gjson.GetBytes(exampleTools, "#.function.name").Array() {
		if names[name.Str] {
			t.Errorf("%s is there twice", name.Str)
		}
		names[name.Str] = true
	}
	if len(names) <= 100 {
		t.Errorf("%d tools", len(names))
	}
}

func TestAnInterruptedTourIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	if err := Run(ctx, openCatalogs(t), &out, false); err == nil || out.Len() > 0 {
		t.Errorf("got %v and %q", err, out.String())
	}
}
