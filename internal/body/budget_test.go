package body

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"toolsift/rewrite"
)

// statusOf returns the status that a client gets for an error of the budget, or 200.
func statusOf(err error) int {
	if e, ok := errors.AsType[*rewrite.Error](err); ok {
		return e.Status
	}
	return 200
}

func TestCallersShareTheBudget(t *testing.T) {
	type request struct {
		caller        string
		bytes, status int
	}
	for name, test := range map[string]struct {
		shared   bool
		requests []request
	}{
		"one caller may take it all":              {false, []request{{"a", 50, 200}, {"a", 50, 200}, {"a", 1, 503}}},
		"each of several leaves room":             {true, []request{{"a", 30, 200}, {"a", 30, 503}, {"a", 20, 200}, {"b", 50, 200}}},
		"a second caller is noticed":              {false, []request{{"b", 1, 200}, {"a", 30, 200}, {"a", 30, 503}}},
		"a caller's only request may take it all": {true, []request{{"a", 100, 200}, {"b", 1, 503}}},
	} {
		budget := NewBudget(100, test.shared)
		for i, r := range test.requests {
			if got := statusOf(budget.Claim(r.caller).Grow(r.bytes)); got != r.status {
				t.Errorf("%s: request %d got %d", name, i, got)
			}
		}
	}
}

func TestAReplyMayOverdraw(t *testing.T) {
	budget := NewBudget(100, true)
	claim := budget.Claim("a")
	claim.AllowOverdraft()
	if err := claim.Grow(150); err != nil || budget.Used() != 150 || statusOf(budget.Claim("b").Grow(1)) != 503 {
		t.Errorf("got %v, with %d bytes used", err, budget.Used())
	}
}

func TestParsedValuesAreClaimedUntilTheRequestEnds(t *testing.T) {
	budget := NewBudget(100*bytesPerValue, false)
	claim := budget.Claim("a")
	if err := errors.Join(claim.Grow(500), claim.AdmitValues(10)); err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct{ body, used int }{{900, 500 + 10*bytesPerValue}, {20, 20 + 10*bytesPerValue}, {0, 0}} {
		if claim.ShrinkTo(step.body); budget.Used() != step.used {
			t.Errorf("with a body of %d bytes, %d are used, want %d", step.body, budget.Used(), step.used)
		}
	}
	if got := statusOf(claim.AdmitValues(101)); got != 413 {
		t.Errorf("a request that can never fit got %d", got)
	}
}

func TestOneOfSeveralHeavyRequestsIsServed(t *testing.T) {
	budget := NewBudget(100*bytesPerValue, false)
	claims := []*Claim{budget.Claim("a"), budget.Claim("a"), budget.Claim("a")}
	for _, claim := range claims {
		if err := claim.Grow(30 * bytesPerValue); err != nil {
			t.Fatal(err)
		}
	}
	for i, want := range []int{503, 503, 200} {
		if got := statusOf(claims[i].AdmitValues(90)); got != want {
			t.Errorf("request %d got %d", i, got)
		}
	}
}

func TestTheBudgetIsNeverPassedAndLosesNothing(t *testing.T) {
	const limit = 10_000
	random := rand.New(rand.NewPCG(1, 2))
	budget := NewBudget(limit, false)
	var claims []*Claim
	for caller := range strings.SplitSeq("aaabbc", "") {
		claims = append(claims, budget.Claim(caller))
	}
	for range 10_000 {
		switch claim := claims[random.IntN(len(claims))]; random.IntN(3) {
		case 0:
			_ = claim.Grow(random.IntN(limit / 2))
		case 1:
			_ = claim.AdmitValues(random.IntN(50))
		default:
			claim.ShrinkTo(random.IntN(2) * random.IntN(limit/4))
		}
		if used := budget.Used(); used < 0 || used > limit {
			t.Fatalf("%d bytes are used", used)
		}
	}
	for _, claim := range claims {
		claim.ShrinkTo(0)
	}
	if budget.Used() != 0 || len(budget.byCaller) != 0 {
		t.Errorf("%d bytes are left, of the callers %v", budget.Used(), budget.byCaller)
	}
}
