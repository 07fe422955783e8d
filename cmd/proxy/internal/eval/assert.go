package eval

import (
	"context"
	"fmt"

	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/catalog"
	"toolsift/routing"
)

// Failure is an assertion of a case that does not hold.
type Failure struct {
	Case      string `json:"case"`
	Assertion string `json:"assertion"` // It is the key of the case: first, forbid or expect.
	Tool      string `json:"tool"`
	Winner    string `json:"winner,omitempty"` // This tool ranks first instead.
	Why       string `json:"why"`
}

// asserts reports whether the step is a selection test.
func (s step) asserts() bool { return s.first != nil || len(s.forbid) > 0 || s.namesTenant }

// test checks the assertions of a step.
func (r *Report) test(ctx context.Context, s step, choice explain.Choice) {
	if !s.asserts() {
		return
	}
	r.Tests++
	fail := func(assertion string, tool catalog.Tool, winner, why string) {
		r.Failures = append(r.Failures, Failure{s.id, assertion, catalog.QualifiedName(tool.Namespace, tool.Name), winner, why})
	}
	for _, tool := range s.needs {
		if tool.Forbidden {
			fail("expect", tool, "", fmt.Sprintf("the policy hides it from the tenant %q", s.tenant.Name))
		}
	}
	for _, tool := range s.forbid {
		if isSent(tool, choice.InNextRound) {
			fail("forbid", tool, "", "it is sent: "+choice.Account(tool.Position))
		}
	}
	if s.first == nil || s.first.Forbidden {
		return
	}
	choice = choice.Ranked(ctx)
	r.noteDegraded(choice.Explanation)
	if winner, why := firstPlace(s, choice); why != "" {
		fail("first", *s.first, winner, why)
	}
}

// firstPlace says why a step's tool is not both first and sent, or returns "" if it is.
// A tie is a failure, since the order of tools.json would decide it.
func firstPlace(s step, choice explain.Choice) (winner, why string) {
	want, e := s.first.Position, choice.Explanation
	rival := routing.Candidate{Tool: -1}
	for _, other := range allScores(s.catalog, choice) {
		if other.Tool != want && other.Likelihood > rival.Likelihood {
			rival = other
		}
	}
	own := e.Scores(want).Likelihood
	switch {
	case e.Evidence == routing.NoMatch && !choice.InNextRound(want), own == 0 && rival.Tool < 0:
		return "", "no tool matches the request"
	case rival.Likelihood >= own:
		winner = s.catalog.Name(rival.Tool)
		return winner, fmt.Sprintf("%s: %s\n%s: %s", explain.Printable(winner), choice.Account(rival.Tool), explain.Printable(s.catalog.Name(want)), choice.Account(want))
	case !choice.InNextRound(want):
		return "", "it ranks first and is not sent: " + choice.Account(want)
	}
	return "", ""
}

// isSent reports whether a tool reaches the model, given which of the routed ones do.
func isSent(tool catalog.Tool, sent func(position int) bool) bool {
	return !tool.Forbidden && (tool.Position < 0 || sent(tool.Position))
}
