package glob

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAnIndexLosesNoMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(pieces ...string) (text string) {
		for range 1 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	pieces := []string{"a", "B", "b", "查", "mcp_", "_", "__", "-", ".", "/"}
	patterns := make([]string, 200)
	for i := range patterns {
		patterns[i] = word(append(pieces, "*", "*", "?")...)
	}
	index, matches := NewIndex(patterns), 0
	for i := range 300 {
		namespace, name := []string{"", word(pieces...)}[i%2], word(pieces...)
		few := index.Narrow(patterns, namespace, name)
		for _, pattern := range patterns {
			if MatchRestricted([]string{pattern}, namespace, name) {
				matches++
				if !slices.Contains(few, pattern) {
					t.Fatalf("%q matches %q in %q, and is no candidate", pattern, name, namespace)
				}
			}
		}
	}
	if matches < 1000 {
		t.Errorf("only %d pairs match", matches)
	}
}

func TestAnIndexLeavesFewCandidates(t *testing.T) {
	var patterns []string
	for i := range 1000 {
		patterns = append(patterns, fmt.Sprintf("tool_%03d", i), fmt.Sprintf("mcp__server__*_%03d", i))
	}
	if got := NewIndex(patterns).Narrow(patterns, "", "Tool-123"); !slices.Equal(got, []string{"tool_123", "mcp__server__*_123"}) {
		t.Errorf("got %q", got)
	}
}
