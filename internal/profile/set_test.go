package profile

import (
	"reflect"
	"slices"
	"testing"

	"toolsift/routing"
)

func TestSkillsAndRulesMerge(t *testing.T) {
	set := NewSet(1, []Rule{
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
	p := NewSet(1, []Rule{{Match: "*", Traits: Traits{Scope: []string{"a"}}}, {Match: "*", Traits: Traits{Scope: []string{"b"}}}, {Match: "*", Traits: Traits{}}}, nil).For("", "x")
	if p.Admits("a") || p.Admits("b") || p.Admits("") {
		t.Errorf("the scope %q admits someone", p.Scope)
	}
}

func TestANamespacedSkillMatchesEachClientsSpelling(t *testing.T) {
	set := NewSet(1, nil, []Skill{{Namespace: "github", Name: "get-issue", Profile: Profile{Risk: Write}}})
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
	set := NewSet(1, nil, []Skill{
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

func TestGuidanceNamesNoOtherTool(t *testing.T) {
	p := Profile{Hints: routing.Hints{UseWhen: []string{"rain"}, Avoid: []routing.Avoid{{When: "smog", Instead: "air"}}}}
	if got, want := p.Guidance(), "Use when:\n- rain\nDo not use when:\n- smog"; got != want {
		t.Errorf("got %q", got)
	}
	if got := (Profile{}).Guidance(); got != "" {
		t.Errorf("got %q", got)
	}
}
