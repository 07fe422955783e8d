package skills

import (
	"log/slog"
	"strings"
	"testing"

	"toolsift/internal/policy"
	"toolsift/internal/profile"
	"toolsift/rewrite"
)

func TestARestrictionThatProtectsNothingIsNoticed(t *testing.T) {
	var log strings.Builder
	rules := []profile.Rule{{Match: "pay", Traits: profile.Traits{Risk: profile.ConfirmRequired}}, {Match: "absent", Traits: profile.Traits{Risk: profile.Write}}}
	r, err := Open("", rules, slog.New(slog.NewTextHandler(&log, nil)))
	must(t, err)
	for _, step := range []struct {
		what, names string
		unmatched   int
	}{
		{"no list has had the tool", "x y", 2},
		{"a list has it", "a b c pay", 0},
		{"another application lacks it", "x y z", 0},
		{"a shorter list lacks it", "a b c", 0},
		{"it is renamed", "a b c send", 2},
	} {
		var tools []rewrite.Tool
		for name := range strings.FieldsSeq(step.names) {
			tools = append(tools, rewrite.Tool{Name: name})
		}
		r.Observe(tools, &policy.Tenant{Name: "guest", Deny: []string{"pa*"}})
		if got := r.Unmatched(); len(got) != step.unmatched {
			t.Errorf("%s: got %q", step.what, got)
		}
	}
	if got := strings.Count(log.String(), "protects nothing"); got != 2 {
		t.Errorf("the log has %d warnings:\n%s", got, &log)
	}
}
