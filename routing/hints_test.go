package routing_test

import (
	"slices"
	"testing"

	"toolsift/routing"
)

func TestDeclaredTagsRank(t *testing.T) {
	for dimension, tags := range map[string]routing.Tags{
		"domain":     {Domain: []string{"payroll"}},
		"capability": {Capability: []string{"payroll"}},
		"input":      {Input: []string{"payroll"}},
		"risk":       {Risk: []string{"payroll"}},
	} {
		f := keywordsOnly(t, tool("plain", "Runs a job.", routing.Hints{}), tool("tagged", "Runs a job.", routing.Hints{Tags: tags}))
		f.wantFirst("tagged", user("run the payroll job"))
		got := f.Explain(t.Context(), []routing.Message{user("payroll")}).Verdict(f.position("tagged")).Tags
		wantAll(t, got, dimension+":payroll")
	}
}

func TestTagsAreInferred(t *testing.T) {
	f := keywordsOnly(t, routing.Tool{Name: "mcp__github__remove_label", Schema: `{"properties":{"issue_url":{}}}`})
	got := f.Explain(t.Context(), []routing.Message{user("delete this url on github")}).Verdict(len(f.tools) - 1).Tags
	wantAll(t, got, "domain:github", "capability:delete", "input:url")
}

func TestRouteKeysMatchByPrefix(t *testing.T) {
	f := keywordsOnly(t,
		tool("alpha", "", routing.Hints{Route: "fax.outreach.send"}),
		tool("beta", "", routing.Hints{Route: "Outreach.Fax.Send"}),
		tool("gamma", "", routing.Hints{Route: "outreach.pager"}))
	f.wantFirst("beta", user("use outreach.fax"))
	f.wantFirst("gamma", user("reach her pager"))
	if got := f.search("", "outreach"); !slices.Equal(got, []string{"beta", "gamma"}) {
		t.Errorf("the route outreach holds %v", got)
	}
}

func TestSynonyms(t *testing.T) {
	f := keywordsOnly(t)
	f.wantFirst("resize_image", user("shrink this photo"))
	f.wantFirst("get_weather", user("明天天气怎么样"))
	wantNone(t, f.picked(user("I need a black cab")), "order_taxi")

	f = newFixture(t, routing.Options{Synonyms: [][]string{{"taxi", "black cab", "出租车"}}}, office())
	f.wantFirst("order_taxi", user("I need a black cab"))
	f.wantFirst("order_taxi", user("叫一辆出租车"))
	wantNone(t, f.picked(user("a black hole")), "order_taxi")
}

func TestKeywordsAndUsesRank(t *testing.T) {
	for _, hints := range []routing.Hints{
		{Summary: "Handles overtime."},
		{Keywords: []string{"overtime"}},
		{UseWhen: []string{"someone worked overtime"}},
		{Examples: []string{"log my overtime"}},
		{Parameters: "hours: the overtime"},
	} {
		f := keywordsOnly(t, tool("hr", "", hints))
		if got := f.search("overtime"); len(got) == 0 || got[0] != "hr" {
			t.Errorf("%+v: found %v", hints, got)
		}
	}
}

func TestOneOfAFamily(t *testing.T) {
	f := keywordsOnly(t,
		tool("post_invoice_v10", "Post an invoice to the ledger, with its lines.", routing.Hints{}),
		tool("post_invoice_v2", "Post an invoice.", routing.Hints{}),
		tool("post_invoice", "Post an invoice.", routing.Hints{}),
		tool("fax_bulk", "Fax many pages in bulk.", routing.Hints{Family: "fax"}),
		tool("fax_one", "Fax one page.", routing.Hints{Family: "Fax"}))
	ranking := f.rank(user("post this invoice"))
	f.wantFirst("post_invoice_v10", user("post this invoice"))
	for _, c := range ranking.Candidates {
		wantNone(t, f.names([]int{c.Tool}), "post_invoice_v2", "post_invoice")
	}

	f.wantFirst("post_invoice_v2", user("post this invoice with v2"))

	inUse := f.picked(user("post this invoice"), f.call("post_invoice_v2"), result("ok"))
	wantAll(t, inUse, "post_invoice_v2")
	wantNone(t, inUse, "post_invoice_v10")

	f.wantFirst("fax_one", user("fax one page"))
	f.wantFirst("fax_bulk", user("fax in bulk"))
	wantNone(t, f.picked(user("fax in bulk")), "fax_one")
}

func TestAVersionSuffixMakesAFamily(t *testing.T) {
	f := keywordsOnly(t, tool("pingHostV1", "", routing.Hints{}), tool("pingHostV2", "", routing.Hints{}),
		tool("pingIPV4", "", routing.Hints{}), tool("pingIPV6", "", routing.Hints{}))
	got := f.picked(user("ping"))
	wantAll(t, got, "pingHostV2", "pingIPV4", "pingIPV6")
	wantNone(t, got, "pingHostV1")
}

func TestAvoidSendsARequestElsewhere(t *testing.T) {
	weather := tool("weather", "查询城市的天气", routing.Hints{Examples: []string{"北京今天天气怎么样", "北京今天适合穿什么"}})
	air := tool("air_quality", "查询空气质量指数", routing.Hints{UseWhen: []string{"户外运动、跑步"}})
	const running = "北京今天适不适合跑步"
	keywordsOnly(t, weather, air).wantFirst("weather", user(running))

	weather.Hints.Avoid = []routing.Avoid{{When: "问天气是否适合跑步", Instead: "air_quality"}}
	f := keywordsOnly(t, weather, air)
	f.wantFirst("air_quality", user(running))
	f.wantFirst("weather", user("北京今天天气怎么样"))

	e := f.Explain(t.Context(), []routing.Message{user(running)})
	wantAll(t, e.Verdict(f.position("weather")).Avoided, "跑步")
	wantAll(t, e.Verdict(f.position("air_quality")).Referred, "跑步")
}

func TestRequiresBringsHelpers(t *testing.T) {
	f := newFixture(t, routing.Options{TopK: 1}, office(
		tool("deploy", "Deploy a release.", routing.Hints{Requires: []string{"unlock", "absent"}}),
		tool("unlock", "", routing.Hints{Requires: []string{"badge"}}),
		tool("badge", "", routing.Hints{Requires: []string{"deploy"}})))
	want := []string{"deploy", "unlock", "badge"}
	if r := f.rank(user("deploy the release")); !slices.Equal(f.names(r.Picked), want) || r.Confident != 3 {
		t.Errorf("picked %v with %d confident, want all of %v", f.names(r.Picked), r.Confident, want)
	}
	wantAll(t, f.search("", "deploy"), want...)
}

func TestWorkflowBringsItsSteps(t *testing.T) {
	steps := []string{"search_flights", "order_taxi", "create_event"}
	f := newFixture(t, routing.Options{}, office(),
		routing.Workflow{Name: "offsite", Hints: routing.Hints{Summary: "Organise a team retreat"}, Steps: steps})
	r := f.rank(user("organise our retreat"))
	if !slices.Equal(f.names(r.Picked[:r.Confident]), steps) || !slices.Equal(r.Workflows, []int{0}) {
		t.Errorf("picked %v, workflows %v", f.names(r.Picked), r.Workflows)
	}
	if r := f.rank(user("water the plants")); len(r.Workflows) > 0 {
		t.Errorf("an unrelated request matched the workflow")
	}
}
