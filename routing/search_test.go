package routing_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"toolsift/routing"
)

func TestSearchByName(t *testing.T) {
	f := keywordsOnly(t, tool("mcp__jira__add_watcher", "", routing.Hints{}), tool("mcp__jira__close", "", routing.Hints{}))
	for name, want := range map[string][]string{
		"order_taxi":  {"order_taxi"},
		"Order-Taxi":  {"order_taxi"},
		"add_watcher": {"mcp__jira__add_watcher"},
		"jira":        {"mcp__jira__add_watcher", "mcp__jira__close"},
		"file":        {"read_file", "delete_file"},
		"ordr_taxi":   {"order_taxi"},
		"hail_taxi":   {"order_taxi"},
	} {
		got := f.search("", name)
		if len(got) < len(want) || !slices.Equal(got[:len(want)], want) {
			t.Errorf("%s: found %v, want %v first", name, got, want)
		}
	}
	if got := f.search(" ", "", "zzzzzz"); len(got) > 0 {
		t.Errorf("nonsense found %v", got)
	}
}

func TestSearchPutsNamesBeforeTheQuery(t *testing.T) {
	f := keywordsOnly(t)
	got := f.search("track a parcel", "run_sql", "run_sql")
	if !slices.Equal(got[:2], []string{"run_sql", "track_parcel"}) {
		t.Errorf("found %v", got)
	}
}

func TestIndexShrinksToItsBudget(t *testing.T) {
	var tools []routing.Tool
	for i := range 40 {
		description := fmt.Sprintf("Part of the Acme suite. Purpose: Handles case %d.\nMore detail.", i)
		tools = append(tools, tool(fmt.Sprintf("%s__operation%02d", []string{"jira", "slack"}[i%2], i), description, routing.Hints{}))
	}
	f := newFixture(t, routing.Options{}, tools)
	for budget, want := range map[int]string{
		1000: "jira__{operation00: Handles case 0\noperation02: Handles case 2\n",
		200:  "jira__{operation00,operation02,",
		30:   "Groups (tools in each): jira(20) slack(20)",
		13:   "Groups (tools in each): jira(20) and 20 more tools",
	} {
		if got := f.Index(budget); !strings.HasPrefix(got, want) {
			t.Errorf("%d tokens: %q, want it to open with %q", budget, got, want)
		}
	}

	tools = slices.Clone(tools)
	slices.Reverse(tools)
	reversed := newFixture(t, routing.Options{}, tools)
	for budget := range 400 {
		if got := f.Index(budget); len(got) > 4*budget || got != reversed.Index(budget) {
			t.Fatalf("%d tokens: %q, and in reverse %q", budget, got, reversed.Index(budget))
		}
	}
}

func TestTheIndexWritesNothingTwice(t *testing.T) {
	var tools []routing.Tool
	for name := range strings.FieldsSeq("mcp__browser__page_click mcp__browser__page_close mcp__git__log mcp__git__log_all mcp__time__now think") {
		tools = append(tools, tool(name, "", routing.Hints{}))
	}
	tools = append(tools, tool("get_weather", "Gets the weather.", routing.Hints{}), tool("mcp__git__add", "Stages files.", routing.Hints{}))
	const want = "get_weather\nmcp__browser__page_{click\nclose}\nmcp__git__{add: Stages files\nlog\nlog_all}\nmcp__time__now\nthink"
	if got := newFixture(t, routing.Options{}, tools).Index(100); got != want {
		t.Errorf("the index is %q", got)
	}

	// Here a prefix would save little, so names stay as a model can copy them.
	f := keywordsOnly(t, tool("git__add", "", routing.Hints{}), tool("git__log", "", routing.Hints{}))
	if got := f.Index(100); !strings.Contains(got, "git__add git__log") {
		t.Errorf("the index is %q", got)
	}
}

func TestAnUnknownNameFindsNoUnrelatedTool(t *testing.T) {
	f := newFixture(t, with(&concepts{}), office())
	names := []string{"mcp__github__get_issue", "mcp__drive__read_file", "delete_branch", "NotebookEdit"}
	if got := f.search("", names...); len(got) > 0 {
		t.Errorf("found %v", got)
	}
	if _, got := f.Search(t.Context(), "", append([]string{"order_taxi", "Ordr-Taxi", " "}, names...)); !slices.Equal(got, names) {
		t.Errorf("the unknown names are %v", got)
	}
}

func TestAServerMayBeJoinedByOneUnderscore(t *testing.T) {
	names := strings.Fields("jira_add_watcher jira_close jira_rank jira_transition")
	var extra []routing.Tool
	for _, name := range names {
		extra = append(extra, tool(name, "", routing.Hints{}))
	}
	f := keywordsOnly(t, extra...)
	if _, unknown := f.Search(t.Context(), "", []string{"add_watcher", "transition"}); len(unknown) > 0 {
		t.Errorf("%v are unknown without their server", unknown)
	}
	wantAll(t, f.picked(user("go on"), f.call("jira_close"), result("ok")), names...)
}
