package config

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"toolsift/internal/policy"
	"toolsift/internal/profile"
)

func parseText(text string) (version, error) {
	return Source{Path: "c.yaml", Getenv: func(string) string { return "" }}.parse(text)
}

func mustParse(t *testing.T, text string) version {
	t.Helper()
	v, err := parseText(text)
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return v
}

// restrictingFile writes the same restrictions in an order and a style that random
// chooses. With more, it has a further tenant and a further rule.
func restrictingFile(random *rand.Rand, unknown string, more bool) string {
	shuffled := func(parts ...string) string {
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		return strings.Join(parts, "")
	}
	list := func(key string, items ...string) string {
		return "    " + key + []string{
			": [" + strings.Join(items, ", ") + "]",
			": " + strings.Join(items, ", "),
			":\n    - " + strings.Join(items, "\n    - "),
		}[random.IntN(3)] + "\n"
	}
	entry := func(lines ...string) string { return "  - " + shuffled(lines...)[4:] }
	tenant := func(name string, limits ...string) string {
		keys := list("key_sha256", fmt.Sprintf("%x", sha256.Sum256([]byte(name))), fmt.Sprintf("%x", sha256.Sum256([]byte(name+"2"))))
		return entry(append(limits, "    name: "+name+"\n", keys)...)
	}
	tenants := []string{
		tenant("staff", list("deny", "drop_table", "wipe")),
		tenant("guest", list("allow", "read_*_log", "pay", "wipe"), list("deny", "wipe"), "    max_risk: write\n"),
		tenant("root"),
	}
	rules := []string{
		entry("    match: pay\n", list("keywords", "money")),
		entry("    match: pay\n", "    risk: confirm_required\n"),
		entry("    match: audit\n", list("scope", "root"), list("grounded", "a", "b")),
	}
	if more {
		tenants = append(tenants, tenant("intern", list("allow", "read_*"), list("deny", "read_secret")))
		rules = append(rules, entry("    match: drop_table\n", "    risk: confirm_required\n"))
	}
	return shuffled(
		"routing:\n  top_k: 12\n",
		"policy:\n"+shuffled("  unknown: "+unknown+"\n", "  tenants:\n"+shuffled(tenants...)),
		"tools:\n"+shuffled(rules...),
	)
}

// freedoms lists what callers may do under some settings.
func freedoms(c Config) map[string]bool {
	free := map[string]bool{}
	tenants, profiles := policy.New(c.Policy), profile.NewSet(c.Tools, nil)
	for key := range strings.FieldsSeq("staff staff2 guest guest2 root intern intern2 stranger") {
		tenant, err := tenants.Identify(key, nil)
		for tool := range strings.FieldsSeq("drop_table wipe pay audit read_web_log read_secret other") {
			if p := profiles.For("", tool); err == nil && tenant.Permits("", tool, p) {
				free[key+" calls "+tool] = true
				free[key+" calls unasked "+tool] = p.Risk != profile.ConfirmRequired
				free[key+" invents values for "+tool] = len(p.Grounded) < 2
			}
		}
	}
	return free
}

func TestNoPartOfAFileOpensATool(t *testing.T) {
	valid := 0
	for seed := range uint64(16) {
		random := rand.New(rand.NewPCG(seed, 1))
		unknown := []string{"reject", "guest", "root"}[seed%3]
		old := mustParse(t, restrictingFile(random, unknown, false))
		whole := mustParse(t, restrictingFile(random, unknown, seed%2 == 0))
		before, after := freedoms(old.settings), freedoms(whole.settings)
		for end, last := range whole.text {
			if !strings.ContainsRune("\n:,*", last) {
				continue
			}
			half, err := parseText(whole.text[:end+1])
			if err != nil {
				continue
			}
			valid++
			if _, err := old.checkWhole(half, false); err != nil {
				continue
			}
			for freedom, holds := range freedoms(half.settings) {
				if holds && !before[freedom] && !after[freedom] {
					t.Fatalf("seed %d: %s under\n%s\nwhich is a part of\n%s", seed, freedom, half.text, whole.text)
				}
			}
		}
	}
	if valid < 300 {
		t.Errorf("only %d parts were valid", valid)
	}
}

func TestWhatAWholeFileSaysIsBelieved(t *testing.T) {
	const (
		head    = "version: 1\npolicy:\n  unknown: all\n  tenants:\n  - name: all\n"
		denying = head + "    deny: [a]\n"
		listing = head + "    deny:\n    - a\n"
	)
	for name, tc := range map[string]struct {
		old, next string
		moved     bool
		want      string
	}{
		"a first policy":                    {"version: 1\n", denying, false, "taken"},
		"another denial":                    {denying, head + "    deny: [b]\n", false, "taken"},
		"an empty list":                     {denying, head + "    deny: []", false, "taken"},
		"a further denial, line unended":    {listing, listing + "    - b", false, "taken"},
		"a denial gone before a section":    {denying, head + "log_level: warn\n", false, "taken"},
		"a denial gone before the marker":   {denying, head + "...\r\n\r\n", false, "taken"},
		"a denial gone, by a rename":        {denying, head, true, "taken"},
		"a denial gone from the end":        {denying, head, false, "refused"},
		"a rename that ends in a line":      {denying, head + "    deny:", true, "refused"},
		"the marker gone":                   {denying + "...\n", denying, true, "refused"},
		"the tenant's header gone":          {head + "  tenant_header: X-Team\n", head, false, "refused"},
		"a glob that may go on":             {"version: 1\n", "guard:\n  undeclared: mcp_*", false, "refused"},
		"a number that may go on":           {"routing:\n  top_k: 12\n", "routing:\n  top_k: 1", false, "refused"},
		"another number, line unended":      {"routing:\n  top_k: 12\n", "routing:\n  top_k: 3", false, "taken"},
		"a harmless setting gone":           {"version: 1\nlog_level: warn\n", "version: 1\n", false, "doubted"},
		"a lower risk":                      {"tools:\n- match: a\n  risk: confirm_required\n", "tools:\n- match: a\n  risk: write\n", false, "taken"},
		"comments alone, and even if moved": {denying, "# The policy\n", true, "refused"},
	} {
		got := "taken"
		if doubted, err := mustParse(t, tc.old).checkWhole(mustParse(t, tc.next), tc.moved); err != nil {
			got = "refused"
		} else if doubted {
			got = "doubted"
		}
		if got != tc.want {
			t.Errorf("%s: %s, want %s", name, got, tc.want)
		}
	}
}
