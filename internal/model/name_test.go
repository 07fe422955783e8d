package model

import (
	"fmt"
	"testing"
)

func TestAVersionIsReadInAnySpelling(t *testing.T) {
	for want, names := range map[string][]string{
		"[4 1]":  {"gpt-41", "gpt41mini", "prod-gpt-41-nano-2", "gpt-4.1-2025-04-14"},
		"[5 2]":  {"gpt-52", "GPT_5_2", "gpt-52-chat"},
		"[3 5]":  {"claude-35-sonnet", "gpt-35-turbo-16k", "claude-3-5-haiku", "claude-sonnet35"},
		"[4 0]":  {"gpt-4o-mini-18", "gpt-4-32k", "gpt-4-1106", "claude-opus-4-20250514"},
		"[5 0]":  {"gpt-5-08-07", "gpt-5-mini-7"},
		"[5 10]": {"claude-sonnet-5-10"},
		"[10 1]": {"gpt-10.1"},
		"[]":     {"gpt-oss:20", "cerebras-gpt-13b", "gpt-7b", "claude-sonnet-prod-12", "gpt"},
	} {
		for _, name := range names {
			if got := fmt.Sprint(parseModelName(name).version); got != want {
				t.Errorf("%s has the version %s, want %s", name, got, want)
			}
		}
	}
}

func TestNewModelsHaveTheirCachePrices(t *testing.T) {
	for name, listed := range map[string]bool{
		"claude-opus-5-6": true, "claude-sonnet-5-6": true, "gpt-6.3-astra": true, "gemini-4-argon": true,
		"claude-opus-6": false, "gpt-6.4-sol": false, "gemini-4.1-argon": false,
	} {
		if spec := Lookup(name, nil); spec.CacheReadPrice != 0.05 || (spec.Price.Currency != "") != listed {
			t.Errorf("%s: got %+v", name, spec)
		}
	}
}
