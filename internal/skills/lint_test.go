package skills

import (
	"slices"
	"strings"
	"testing"

	"toolsift/internal/policy"
	"toolsift/internal/profile"
	"toolsift/routing"
)

func TestLint(t *testing.T) {
	var c Setup
	c.Pinned = []string{"pay", "old_*"}
	c.Tools = []profile.Rule{{Match: "nothing"}}
	c.Tenants = []policy.Tenant{{Name: "ops", Deny: []string{"delet_*"}}}
	c.Skills = files{
		"pay/SKILL.md":    front("version: 2", "requires: [blank, ghost]", "scope: [OPS, opps]", "grounded: [To.iban, amonut]") + "## Do not use when\n- refunds: use `refund`\n## Usage\nx",
		"flow/SKILL.md":   front("steps: [pay@1, phantom]"),
		"unused/SKILL.md": front(),
		"broken/SKILL.md": "",
	}.write(t, t.TempDir())
	findings := Lint(c, []routing.Tool{
		{Name: "pay", Schema: `{"properties":{"to":{},"amount":{}}}`},
		{Name: "blank"},
		{Name: "odd", Description: "Peculiar", Schema: `{"$ref":"#/nowhere"}`},
		{Name: "send_mail", Description: "Send an email message to a recipient"},
		{Name: "email", Description: "Sends email messages to recipients."},
		{Name: "search_v1", Description: "Search the web"},
		{Name: "search_v2", Description: "Search the web"},
		{Name: "sms", Description: "Send a text message to a recipient"},
	})
	want := []Finding{
		{true, "the file is empty"},
		{true, "stale pin pay@1"},
		{true, `steps points to "phantom"`},
		{false, `the section "Usage" is not read`},
		{true, `Do not use when points to "refund"`},
		{true, `requires points to "ghost"`},
		{true, `scope names "opps"`},
		{false, "SKILL.md: matches none"},
		{false, `the rule for "nothing": matches none`},
		{false, `stale pin "old_*"`},
		{false, `"delet_*" of the tenant ops`},
		{true, `grounded names "amonut"`},
		{false, `"blank": empty description`},
		{false, `"odd": its schema cannot be validated`},
		{false, `"send_mail" and "email": too alike`},
	}
	if !slices.EqualFunc(findings, want, func(got, want Finding) bool {
		return got.Error == want.Error && strings.Contains(got.Message, want.Message)
	}) {
		t.Errorf("got %+v", findings)
	}
}

func TestLintOfOneTool(t *testing.T) {
	for _, c := range []struct{ name, schema, want string }{
		{strings.Repeat("a", 64), `{"type":"object","properties":{"city":{"type":"string"}}}`, ""},
		{strings.Repeat("a", 65), "", "65 characters"},
		{"files.read", "", "only letters"},
		{"", "", "only letters"},
		{"a", `{"city":{"type":"string"}}`, `"city" looks like a parameter`},
		{"a", `{"type":"object","description":{"description":"Text"}}`, `"description" looks like a parameter`},
		{"a", `{"city":"string"}`, `"city" looks like a parameter`},
		{"a", `{"type":"object","title":"string","additionalProperties":{"type":"string"},"x-ui":{"type":"form"}}`, ""},
		{"a", `{"type":"array"}`, "always an object"},
	} {
		got := Lint(Setup{}, []routing.Tool{{Name: c.name, Description: "Does it.", Schema: c.schema}})
		if len(got) != min(len(c.want), 1) || got != nil && !strings.Contains(got[0].Message, c.want) {
			t.Errorf("%s %s: got %+v, want %q", c.name, c.schema, got, c.want)
		}
	}
}

func TestAFamilyIsOfferedOnlyForOneToolTwice(t *testing.T) {
	for names, offered := range map[[2]string]bool{
		{"cdn_delete_urls", "cdn_list_urls"}:   false,
		{"mcp__a__search", "mcp__web__search"}: false,
		{"usd_to_eur", "eur_to_usd"}:           false,
		{"get_user", "getUser_v2"}:             true,
	} {
		const description = "Manage the cached addresses of a site"
		got := Lint(Setup{}, []routing.Tool{{Name: names[0], Description: description}, {Name: names[1], Description: description}})
		if len(got) != 1 || strings.Contains(got[0].Message, "family") != offered {
			t.Errorf("%s: got %+v", names, got)
		}
	}
}

func TestWithoutToolsAPointerIsOnlySuspect(t *testing.T) {
	got := Lint(Setup{Skills: files{"a/SKILL.md": front("requires: b")}.write(t, t.TempDir())}, nil)
	if len(got) != 1 || got[0].Error {
		t.Errorf("got %+v", got)
	}
}
