package lint

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"toolsift/internal/config"
	"toolsift/internal/policy"
	"toolsift/internal/profile"
	"toolsift/internal/skills"
	"toolsift/rewrite"
)

// files holds the texts of a folder of skills, by their paths.
type files map[string]string

func (f files) write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range f {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func front(keys ...string) string { return "---\n" + strings.Join(keys, "\n") + "\n---\nText.\n" }

func TestLint(t *testing.T) {
	var c config.Config
	c.Routing.Pinned = []string{"pay", "old_*"}
	c.Tools = []profile.Rule{{Match: "nothing"}}
	c.Policy.Tenants = []policy.Tenant{{Name: "ops", Deny: []string{"delet_*"}}}
	c.Skills = files{
		"pay/SKILL.md":    front("version: 2", "requires: [blank, ghost]", "scope: [OPS, opps]", "grounded: [To.iban, amonut]") + "## Do not use when\n- refunds: use `refund`\n## Usage\nx",
		"flow/SKILL.md":   front("steps: [pay@1, phantom]"),
		"unused/SKILL.md": front(),
		"broken/SKILL.md": "",
	}.write(t)
	findings := Check(c, []rewrite.Tool{
		{Name: "pay", Schema: `{"properties":{"to":{},"amount":{}}}`},
		{Name: "blank"},
		{Name: "odd", Description: "Peculiar", Schema: `{"$ref":"#/nowhere"}`},
		{Name: "send_mail", Description: "Send an email message to a recipient"},
		{Name: "email", Description: "Sends email messages to recipients."},
		{Name: "search_v1", Description: "Search the web"},
		{Name: "search_v2", Description: "Search the web"},
		{Name: "sms", Description: "Send a text message to a recipient"},
	})
	wantFindings(t, findings, []Finding{
		{true, "the file is empty"},
		{true, "stale pin pay@1"},
		{false, `the section "Usage" is not read`},
		{true, `steps points to "phantom"`},
		{true, `Do not use when points to "refund"`},
		{true, `requires points to "ghost"`},
		{true, `scope names "opps"`},
		{false, "SKILL.md: matches none"},
		{false, `the rule for "nothing": matches none`},
		{false, `stale pin "old_*"`},
		{true, `"delet_*" of the tenant ops: this restriction matches none`},
		{true, `grounded names "amonut"`},
		{false, `"blank": empty description`},
		{false, `"odd": its schema cannot be validated`},
		{false, `"send_mail" and "email": too alike`},
	})
}

func wantFindings(t *testing.T, findings, want []Finding) {
	t.Helper()
	if !slices.EqualFunc(findings, want, func(got, want Finding) bool {
		return got.Error == want.Error && strings.Contains(got.Message, want.Message)
	}) {
		t.Errorf("got %+v", findings)
	}
}

func TestLintOfOneTool(t *testing.T) {
	for _, c := range []struct{ name, schema, want string }{
		{strings.Repeat("a", 64), `{"type":"object","properties":{"city":{"type":"string"}}}`, ""},
		{strings.Repeat("a", 65), "", "more than 64 characters"},
		{"files.read", "", "OpenAI, Azure, Anthropic, Bedrock, DeepSeek: an alias"},
		{"", "", "no name"},
		{"a", `{"oneOf":[{"type":"object"}]}`, "Anthropic, Ollama: the alternatives"},
		{"a", `{"properties":{"layers":{"type":"array"}}}`, `OpenAI, Azure: "items"`},
		{"a", `{"city":{"type":"string"}}`, `"city" looks like a parameter`},
		{"a", `{"type":"object","description":{"description":"Text"}}`, `"description" looks like a parameter`},
		{"a", `{"city":"string"}`, `"city" looks like a parameter`},
		{"a", `{"type":"object","title":"string","additionalProperties":{"type":"string"},"x-ui":{"type":"form"}}`, ""},
		{"a", `{"type":"string"}`, "always an object"},
	} {
		got := Check(config.Config{}, []rewrite.Tool{{Name: c.name, Description: "Does it.", Schema: c.schema}})
		if len(got) != min(len(c.want), 1) || got != nil && !strings.Contains(got[0].Message, c.want) {
			t.Errorf("%s %s: got %+v, want %q", c.name, c.schema, got, c.want)
		}
	}
}

func TestWhatOnlyOtherBackendsNeedIsANote(t *testing.T) {
	tools := []rewrite.Tool{{Name: "a", Description: "Does it.", Schema: `{"type":"object","properties":{"id":{"type":"string","pattern":"x"}}}`}}
	if notes := Notes(tools); len(Check(config.Config{}, tools)) > 0 || len(notes) != 1 || !strings.Contains(notes[0], "llama.cpp, LM Studio: no pattern") {
		t.Errorf("got %q", notes)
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
		got := Check(config.Config{}, []rewrite.Tool{{Name: names[0], Description: description}, {Name: names[1], Description: description}})
		if len(got) != 1 || strings.Contains(got[0].Message, "family") != offered {
			t.Errorf("%s: got %+v", names, got)
		}
	}
}

func TestWithoutToolsAPointerIsOnlySuspect(t *testing.T) {
	got := Check(config.Config{Skills: files{"a/SKILL.md": front("requires: b")}.write(t)}, nil)
	if len(got) != 1 || got[0].Error {
		t.Errorf("got %+v", got)
	}
}

func TestARenamedToolIsAnErrorUntilItsSkillHasTheAlias(t *testing.T) {
	var c config.Config
	c.Tools = []profile.Rule{{Match: "transfer_money", Traits: profile.Traits{Scope: []string{"ops"}}}}
	c.Routing.Pinned = []string{"transfer_money"}
	c.Policy.Tenants = []policy.Tenant{{Name: "ops", Allow: []string{"transfer_*"}}, {Name: "guest", Deny: []string{"transfer_money"}}}
	tools := []rewrite.Tool{{Name: "send_money", Description: "Pays."}, {Name: "bill", Description: "Shows a bill."}}
	folder := files{"bill/SKILL.md": front("requires: transfer_money"), "transfer_money/SKILL.md": front("risk: confirm_required")}
	c.Skills = folder.write(t)
	wantFindings(t, Check(c, tools), []Finding{
		{true, "SKILL.md: this restriction matches none"},
		{true, `the rule for "transfer_money": this restriction matches none`},
		{false, "stale pin"},
		{false, `allow "transfer_*"`},
		{true, `deny "transfer_money" of the tenant guest: this restriction`},
	})
	folder["transfer_money/SKILL.md"] = front("risk: confirm_required", "aliases: [send_money]")
	c.Skills = folder.write(t)
	wantFindings(t, Check(c, tools), nil)
}

func TestWhatHasNoEffectIsReported(t *testing.T) {
	dir := files{
		"a/SKILL.md": front("enabled: false", "deprecated: true", "summary: x", "synonyms: [y]", "team: z", "license: MIT", "metadata: {by: me}") +
			"## 不适用场景\n- 历史数据请使用「nope_tool」",
		"b/SKILL.md": front("risk: read_only"),
	}.write(t)
	tools := []rewrite.Tool{{Name: "a"}, {Name: "b", Description: "Drops a table.", Definition: `{"annotations":{"destructiveHint":true}}`}}
	wantFindings(t, Check(config.Config{Skills: dir}, tools), []Finding{
		{false, `"enabled" has no effect; to hide a tool`},
		{false, `"deprecated" has no effect`},
		{false, `"summary" has no effect; write description`},
		{false, `"synonyms" has no effect; write keywords`},
		{false, `"team" has no effect`},
		{true, `points to "nope_tool"`},
		{false, "its own annotations say"},
	})
}

// BenchmarkASkillForEachTool shows how lint, and a second skills init, grow with the number of tools.
func BenchmarkASkillForEachTool(b *testing.B) {
	words := strings.Fields("order invoice ticket user coupon parcel refund address card store review stock")
	for _, size := range []int{500, 5000} {
		folder, tools := files{}, make([]rewrite.Tool, size)
		var c config.Config
		for i := range tools {
			name := fmt.Sprint("tool_", i)
			description := fmt.Sprintf("Get the %s of the %s for a %s and its %s", words[i%12], words[i/12%12], words[i/144%12], words[i/1728])
			tools[i] = rewrite.Tool{Name: name, Description: description, Schema: `{"type":"object"}`}
			folder[name+"/SKILL.md"] = front("risk: confirm_required") + "## Do not use when\n- never: use tool_0\n"
			c.Tools = append(c.Tools, profile.Rule{Match: name, Traits: profile.Traits{Risk: profile.Write}})
		}
		c.Skills = folder.write(b)
		b.Run(fmt.Sprint("lint/", size), func(b *testing.B) {
			for b.Loop() {
				Check(c, tools)
			}
		})
		b.Run(fmt.Sprint("init/", size), func(b *testing.B) {
			for b.Loop() {
				if created, err := skills.Scaffold(c.Skills, tools); len(created) > 0 || err != nil {
					b.Fatal(created, err)
				}
			}
		})
	}
}
