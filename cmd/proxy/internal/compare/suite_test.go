package compare

import (
	"fmt"
	"slices"
	"testing"

	"toolsift/cmd/proxy/internal/eval"
)

func TestASampleKeepsTheTurnsOfAConversationInOrder(t *testing.T) {
	const turns, limit = 3, 12
	var suite Suite
	for i := range 10 * turns {
		suite.Cases = append(suite.Cases, eval.Case{ID: fmt.Sprint(i % turns), Conversation: i / turns})
	}
	for seed := range uint64(20) {
		cases := suite.Sample(limit, seed).Cases
		inFileOrder := slices.EqualFunc(cases, suite.Cases[:limit], func(a, b eval.Case) bool { return a.Conversation == b.Conversation })
		if len(cases) != limit || inFileOrder {
			t.Fatalf("seed %d gave %v", seed, cases)
		}
		for i, c := range cases {
			if c.ID != fmt.Sprint(i%turns) || c.Conversation != cases[i-i%turns].Conversation {
				t.Fatalf("seed %d gave %v", seed, cases)
			}
		}
	}
}
