package profile

import (
	"reflect"
	"slices"
	"testing"

	"toolsift/routing"
)

func TestSkillsAndRulesMerge(t *testing.T) {
	set := NewSet([]Rule{
		{Match: "pay*", Traits: Traits{Route: "rule", Family: "pay", Keywords: []string{"b", "a"}, Risk: ConfirmRequired, Scope: []string{"Ops", "sales"}}},
		{Match: "*", Traits: Traits{Family: "other", Risk: ReadOnly, Grounded: []string{"amount"}}},
		{Match: "refund", Traits: Traits{Keywords: []string{"c"}}},
	}, []Skill{{Name: "pay", Profile: Traits{Route: "skill", Keywords: []string{"a"}, Risk: Write, Scope: []string{"ops", "dev"}}.Profile()}})
	want := Traits{
		Route: "skill", Family: "pay", Keywords: []string{"a", "b"}, Tags: Tags{Risk: []string{"confirm_required"}},
		Risk: ConfirmRequired, Scope: []string{"ops"}, Grounded: []string{"amount"},
	}.Profile()
	if got := set.For("", "pay"); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestDisjointScopesAdmitNobody(t *testing.T) {
	p := NewSet([]Rule{{Match: "*", Traits: Traits{Scope: []string{"a"}}}, {Match: "*", Traits: Traits{Scope: []string{"b"}}}, {Match: "*", Traits: Traits{}}}, nil).For("", "x")
	if p.Admits("a") || p.Admits("b") || p.Admits("") {
		t.Errorf("the scope %q admits someone", p.Scope)
	}
}

func TestANamespacedSkillMatchesEachClientsSpelling(t *testing.T) {
	set := NewSet(nil, []Skill{{Namespace: "github", Name: "get-issue", Profile: Profile{Risk: Write}}})
	for tool, want := range map[[2]string]bool{
		{"github", "get_issue"}:        true,
		{"mcp__github__", "get_issue"}: true,
		{"", "github__get_issue"}:      true,
		{"", "mcp__GitHub__get_issue"}: true,
		{"", "mcp_github_get_issue"}:   true,
		{"", "github.get_issue"}:       true,
		{"", "get_issue"}:              false,
		{"gitlab", "get_issue"}:        false,
		{"", "github__get_issues"}:     false,
	} {
		if got := set.For(tool[0], tool[1]).Risk == Write; got != want {
			t.Errorf("%q: got %v", tool, got)
		}
	}
}

func TestApplyNamesToolsAsTheCatalogDoes(t *testing.T) {
	hints := routing.Hints{Requires: []string{"login", "absent"}, Avoid: []routing.Avoid{{When: "x", Instead: "search"}}}
	set := NewSet(nil, []Skill{
		{Namespace: "github", Name: "star", Profile: Profile{Hints: hints}},
		{Namespace: "github", Name: "whole", Steps: []string{"login", "search", "star"}},
		{Name: "partial", Steps: []string{"search", "absent"}},
	})
	tools := []routing.Tool{{Name: "mcp__github__star"}, {Name: "login"}, {Name: "mcp__github__login"}, {Name: "Search"}}
	workflows := set.Apply(tools)
	if got := tools[0].Hints; !slices.Equal(got.Requires, []string{"mcp__github__login"}) || got.Avoid[0].Instead != "Search" {
		t.Errorf("got %+v", got)
	}
	if len(workflows) != 1 || !slices.Equal(workflows[0].Steps, []string{"mcp__github__login", "Search", "mcp__github__star"}) {
		t.Errorf("got %+v", workflows)
	}
	if set.For("github", "star").Hints.Avoid[0].Instead != "search" {
		t.Error("Apply changed the set")
	}
}

func TestGuidancePointsOnlyToToolsInTheList(t *testing.T) {
	hints := routing.Hints{UseWhen: []string{"rain"}, Avoid: []routing.Avoid{{When: "smog", Instead: "air"}, {When: "tides", Instead: "sea"}}}
	set := NewSet(nil, []Skill{{Name: "weather", Profile: Profile{Hints: hints}}})
	want := []string{"Use when:\n- rain\nDo not use when:\n- smog (use Air instead)\n- tides", ""}
	if got := set.Guidance([]routing.Tool{{Name: "weather"}, {Name: "Air"}}); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAnAliasIsTheSameTool(t *testing.T) {
	set := NewSet([]Rule{{Match: "*transfer_*", Traits: Traits{Scope: []string{"ops"}}}}, []Skill{
		{Name: "transfer_money", Aliases: []string{"send_money"}, Profile: Profile{Risk: ConfirmRequired}},
		{Namespace: "bank", Name: "transfer_all", Aliases: []string{"sweep"}, Profile: Profile{Risk: ConfirmRequired}},
		{Name: "bill", Profile: Traits{Requires: []string{"transfer_money"}}.Profile()},
		{Name: "settle", Steps: []string{"bill", "transfer_money"}},
	})
	for _, tool := range [][2]string{{"", "transfer_money"}, {"", "Send-Money"}, {"crm", "send_money"}, {"bank", "sweep"}, {"", "mcp__bank__sweep"}} {
		if p := set.For(tool[0], tool[1]); p.Risk != ConfirmRequired || p.Admits("guest") {
			t.Errorf("%q: got %+v", tool, p)
		}
	}
	if got := set.For("", "mcp__bank__sweep").Aliases; !slices.Equal(got, []string{"mcp__bank__transfer_all"}) {
		t.Errorf("the aliases are %q", got)
	}
	if p := set.For("", "mcp__other__send_money"); p.Risk != ConfirmRequired || p.Aliases != nil {
		t.Errorf("behind a prefix only limits count, and it has %+v", p)
	}
	tools := []routing.Tool{{Name: "bill"}, {Name: "send_money"}}
	workflows := set.Apply(tools)
	if !slices.Equal(tools[0].Hints.Requires, []string{"send_money"}) || len(workflows) != 1 || !set.IsStep("", "send_money") {
		t.Errorf("got %+v and %+v", tools[0].Hints, workflows)
	}
}
