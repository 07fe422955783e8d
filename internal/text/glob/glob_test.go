package glob

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMatchTool(t *testing.T) {
	for _, tc := range []struct {
		pattern, namespace, name string
		want                     bool
	}{
		{"get_*", "", "get_user", true},
		{"get_*", "", "forget_user", false},
		{"get_user", "", "get_users", false},
		{"DELETE_*", "", "delete_Repo", true},
		{"*", "", "anthropic/claude", true},
		{"查?", "", "查询", true},
		{"star", "github", "star", true},
		{"github__*", "github", "star", true},
		{"github.star", "github", "star", true},
		{"github.*", "gitlab", "star", false},
		{strings.Repeat("*a", 30) + "b", "", strings.Repeat("a", 10_000), false},
	} {
		if got := MatchTool([]string{"other", tc.pattern}, tc.namespace, tc.name); got != tc.want {
			t.Errorf("%q on %q %.20q: got %v", tc.pattern, tc.namespace, tc.name, got)
		}
	}
}

func TestCheckRefusesOtherPatternLanguages(t *testing.T) {
	for _, pattern := range []string{"", "delete_{a,b}", "[a-z]*", "^drop", "a|b", "a b", "a,b",
		"“transfer_*”", "'a'", "a;rm", "a、b", "a，b", "!a", "(a)", "delete_.*", ".*", "-a", "a:", "ｐａｙ", "pay＊", "pay\u200b", "pay\u3164"} {
		if Check("fine_*", pattern) == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
}

func agreesWithRegexp(t *testing.T, pattern, name string) {
	t.Helper()
	expr := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToLower(pattern)))
	if want := regexp.MustCompile(`(?s)\A` + expr + `\z`).MatchString(strings.ToLower(name)); Match(pattern, name) != want {
		t.Fatalf("%q on %q: want %v", pattern, name, want)
	}
}

func TestMatchAgreesWithRegexp(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("aAb北*?")
	word := func() string {
		w := make([]rune, random.IntN(7))
		for i := range w {
			w[i] = letters[random.IntN(len(letters))]
		}
		return string(w)
	}
	for range 5000 {
		agreesWithRegexp(t, word(), word())
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("a*b?", "aXXb北")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if utf8.ValidString(pattern) && len(pattern) < 200 {
			agreesWithRegexp(t, pattern, name)
		}
	})
}

func TestARestrictionMatchesBehindAPrefix(t *testing.T) {
	for name, want := range map[string]bool{
		"mcp__bank__pay_bill": true, "bank.pay_bill": true, "bank/pay-bill": true, "mcp_my_bank_pay_bill": true, "pay_bill_mcp_bank": false,
		"prepay_bill": false, "get_pay_bill": false, "mcp__bank__get_pay_bill": false,
	} {
		if MatchRestricted([]string{"pay_bill"}, "", name) != want || MatchTool([]string{"pay_bill"}, "", name) {
			t.Errorf("%s: want %t for a restriction, and false otherwise", name, want)
		}
	}
	if !MatchRestricted([]string{"bank.*"}, "mcp__bank__", "pay") {
		t.Error("a server's pattern does not match behind mcp")
	}
}
