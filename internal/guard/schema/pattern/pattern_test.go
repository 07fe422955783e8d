package pattern_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dlclark/regexp2/v2"

	"toolsift/internal/guard/schema/pattern"
)

func match(ctx context.Context, t testing.TB, source, text string, steps int) (bool, error) {
	t.Helper()
	p, err := pattern.Compile(source)
	if err != nil {
		t.Fatal(err)
	}
	return pattern.NewMatcher(ctx, steps).Match(p, text)
}

func TestMeaning(t *testing.T) {
	for _, c := range []struct{ source, good, bad string }{
		{`^\S+\s\S+$`, "山田　太郎", "山田太郎"},
		{`^\S+\s\-\S+$`, "a\u00a0-b", "a\u00a0 -b"},
		{`^[\w-.]+\s$`, "a-.\ufeff", "é "},
		{`^[^]+[0-9]$`, "a\nb1", "ab"},
		{`^a[]|b`, "b", "a]"},
		{`^.$`, "😀", "\u2028"},
		{`^a$`, "a", "a\n"},
		{`^\d$`, "7", "٧"},
		{`\bé`, "aé", " é"},
		{`^\u{1F600}\uD83D\uDE00\cJ[\b]$`, "😀😀\n\b", "u"},
		{`^\p{Script=Han}\p{L}\_\\_$`, `山é_\_`, `aé_\_`},
		{`^(?!\.)(?!.*\.\.)[\w.]+(?<!\.)@`, "a.b@", "a..b@"},
		{`^(?<quote>["']).*\k<quote>$`, `"a"`, `"a'`},
		{`^.{1,65535}$`, strings.Repeat("a", 65535), strings.Repeat("a", 65536)},
		{`^{a}$`, "{a}", "a"},

		// These are written for Go or Python.
		{`^[[:alpha:]]+$`, "ab", "a]"},
		{`\A(?P<n>\p{Greek})\z`, "α", "a"},
		{`(?i)^ab$`, "aB", "ac"},
		{`^\pL\x{41}$`, "éA", "pLA"},
	} {
		for text, want := range map[string]bool{c.good: true, c.bad: false} {
			if got, err := match(t.Context(), t, c.source, text, 1e6); got != want || err != nil {
				t.Errorf("%s on %.20q: got %t, %v", c.source, text, got, err)
			}
		}
	}
}

func TestUnreadable(t *testing.T) {
	for _, source := range []string{`*.txt`, `(`, `((a{1000}b){1000}c){1000}`, `(?:\b|$){2000000000}x`, strings.Repeat("a", 17<<10)} {
		if _, err := pattern.Compile(source); err == nil {
			t.Errorf("%.40s compiles", source)
		}
	}
}

func TestStepsAreLinearWithoutBackreferences(t *testing.T) {
	text := strings.Repeat("a", 50_000)
	for _, source := range []string{`^(a+)+b`, `\w+@`, `^(?=(a|aa)+b)`, `.*.*.*b`} {
		if got, err := match(t.Context(), t, source, text, 20*len(text)); got || err != nil {
			t.Errorf("%s: got %t, %v", source, got, err)
		}
	}
}

func TestCostlyMatchesStop(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	text := strings.Repeat("a", 50_000) + "!"
	for _, source := range []string{`^(a|aa|a?a)+\1$`, `(?=a*b)`, `^(?!(a|aa)+\1$)`} {
		if got, err := match(t.Context(), t, source, text, 1e6); got || !errors.Is(err, pattern.ErrTooCostly) {
			t.Errorf("%s: got %t, %v", source, got, err)
		}
		if got, err := match(cancelled, t, source, text, 1e9); got || !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %t, %v", source, got, err)
		}
	}
}

func randomPattern(r *rand.Rand, depth int) string {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	if depth == 0 {
		return pick("a", "b", "ab", "é", ".", "[^a]", `\s`, `\w`, "a*", "b+?", `\w{1,2}`, "^", "$", `\b`, `\B`, "")
	}
	inner := randomPattern(r, depth-1)
	switch r.IntN(6) {
	case 0:
		return "(?:" + inner + "|" + randomPattern(r, depth-1) + ")"
	case 1:
		return "(" + inner + ")" + pick("", "*", "+", "?", "*?", "{2}", "{0,2}")
	case 2:
		return pick("(?=", "(?!", "(?<=", "(?<!") + inner + ")"
	}
	return inner + randomPattern(r, depth-1)
}

// Given all the time that it needs, regexp2's own matcher is the reference.
func TestAgreesWithTheParsersMatcher(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	m := pattern.NewMatcher(t.Context(), 1e9)
	verdicts := map[bool]int{}
	for range 3000 {
		source := randomPattern(r, 3)
		if r.IntN(3) == 0 {
			source += "(" + randomPattern(r, 1) + `)\1` + randomPattern(r, 0)
		}
		reference := regexp2.MustCompile(source, regexp2.ECMAScript|regexp2.Unicode)
		p, err := pattern.Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		for range 20 {
			text := make([]rune, r.IntN(7))
			for i := range text {
				text[i] = []rune("aaabbé \n")[r.IntN(8)]
			}
			want, _ := reference.MatchString(string(text))
			if got, err := m.Match(p, string(text)); got != want || err != nil {
				t.Fatalf("%s on %q: got %t, %v", source, string(text), got, err)
			}
			verdicts[want]++
		}
	}
	if min(verdicts[true], verdicts[false]) < 10_000 {
		t.Errorf("the sample is lopsided: %v", verdicts)
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(`^(?<!a)(b|c*)+\1$`, "bb")
	f.Fuzz(func(t *testing.T, source, text string) {
		p, err := pattern.Compile(source)
		if err != nil {
			return
		}
		m := pattern.NewMatcher(t.Context(), 1e6)
		first, _ := m.Match(p, text)
		if again, err := m.Match(p, text); again != first && err == nil {
			t.Error("the first match changed the second")
		}
	})
}

func BenchmarkBase64(b *testing.B) {
	text := strings.Repeat("QUJD", 50_000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		if ok, _ := match(b.Context(), b, `^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$`, text, 1e7); !ok {
			b.Fatal("no match")
		}
	}
}
