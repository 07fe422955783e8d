package session

import (
	"crypto/sha256"
	"math/rand/v2"
	"slices"
	"testing"

	"toolsift/rewrite"
)

func TestRememberedStepsHashAsOneChainDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(20, 1))
	word := func() string { return []string{"", "a", " b ", "step"}[random.IntN(4)] }
	hasher := newStepHasher(32)
	var messages []rewrite.Message
	for range 2000 {
		m := rewrite.Message{Role: rewrite.Role(random.IntN(4)), Text: word(), Calls: make([]rewrite.Call, random.IntN(2))}
		if at := random.IntN(4*len(messages) + 1); at >= len(messages) {
			messages = append(messages, m)
		} else if messages[at] = m; at%2 == 0 {
			messages = messages[:at+1]
		}
		r := &rewrite.Request{Messages: messages, Previous: word()}
		caller := word()

		for i, m := range messages {
			if m.Role == rewrite.Assistant {
				r.Steps = append(r.Steps, rewrite.Step{Messages: i})
			}
		}
		chain := sha256.New()
		writeText(chain, caller)
		if !slices.Equal(hasher.hash(caller, r), hashSteps(chain, r)) {
			t.Fatalf("the hashes differ for %+v", messages)
		}
	}
}
