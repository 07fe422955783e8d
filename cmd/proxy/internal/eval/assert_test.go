package eval

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"toolsift/internal/config"
	"toolsift/internal/policy"
)

func asking(text, keys string) string {
	return fmt.Sprintf(`{"id":"c","messages":[{"role":"user","content":%q}],%s}`+"\n", text, keys)
}

func withGuest() config.Config {
	settings := keywordsOnly()
	settings.Policy = policy.Config{Unknown: "guest", Tenants: []policy.Tenant{{Name: "guest", Deny: []string{"order_*"}}}}
	return settings
}

func TestSelectionTests(t *testing.T) {
	const both = "order a taxi, and a song"
	for text, want := range map[string]string{
		asking(both, `"first":"order_taxi"`):                           "",
		asking(both, `"first":"play_song"`):                            "FAIL c: first play_song, but order_taxi won\n  order_taxi: likelihood",
		asking(both, `"first":"play_song","tenant":"guest"`):           "",
		asking("who was Nero?", `"first":"run_sql"`):                   "no tool matches the request",
		asking(both, `"forbid":["order_taxi"]`):                        "FAIL c: forbid order_taxi\n  it is sent: likelihood",
		asking(both, `"forbid":["order_taxi"],"tenant":"guest"`):       "",
		asking(both, `"expect":["order_taxi"],"tenant":"guest"`):       `the policy hides it from the tenant "guest"`,
		asking(both, `"first":"order_taxi","tenant":"guest"`):          "the policy hides it",
		asking(both, `"First":"order_taxi","expect":[],"note":"mine"`): "",
	} {
		r := mustEvaluate(t, withGuest(), "cases.jsonl", text)
		var out strings.Builder
		if err := r.Write(&out); err != nil || r.Tests != 1 || !strings.Contains(out.String(), want) || (r.Require(0) == nil) != (want == "") {
			t.Errorf("%s: want %q, got %v after:\n%s", text, want, r.Require(0), &out)
		}
	}
}

func TestAnAssertionIsNeverIgnored(t *testing.T) {
	for keys, want := range map[string]string{
		`"expect":[],"frist":"run_sql"`:          `did you mean "first"?`,
		`"expect":[],"forbidden":["run_sql"]`:    `did you mean "forbid"?`,
		`"expect":[],"tenant_id":"guest"`:        `did you mean "tenant"?`,
		`"first":"run_sql","expected":[]`:        `did you mean "expect"?`,
		`"first":"run_sql","first":"order_taxi"`: "given twice",
		`"first":["run_sql"]`:                    "wrong type",
		`"first":""`:                             `no tool ""`,
		`"forbid":["run_sqll"]`:                  `no tool "run_sqll"`,
		`"expect":[],"tenant":"gust"`:            `no tenant "gust"`,
	} {
		if _, err := evaluate(t, withGuest(), "cases.jsonl", asking("a taxi", keys)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want %s", keys, err, want)
		}
	}
}

func TestNoTestPassesWithoutTheConfiguredModel(t *testing.T) {
	settings := config.Default()
	settings.Embeddings.Model = filepath.Join(t.TempDir(), "absent")
	for keys, minimum := range map[string]float64{`"expect":["order_taxi"]`: 0.5, `"first":"order_taxi"`: 0} {
		r := mustEvaluate(t, settings, "cases.jsonl", asking("order a taxi", keys))
		if err := r.Require(minimum); r.Recall != 1 || err == nil || !strings.Contains(err.Error(), "the configured ranker was not tested") {
			t.Errorf("%s: recall is %v, and the error %v", keys, r.Recall, err)
		}
	}
}
