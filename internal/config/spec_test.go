package config

import (
	"fmt"
	"strings"
	"testing"

	"toolsift/internal/model"
)

func TestTheFirstMatchingEntryWinsForEachTerm(t *testing.T) {
	c := mustLoad(t, `models:
- {match: "*/gpt-5*", cache_read_price: 0, max_tools: 128, cache: Shared}
- {match: "local-*", input_price: 0.5, currency: eur}
- {match: "*-4o", input_price: 2}
- {match: "*5*", cache_read_price: 0.5, signed_reasoning: false}`, nil, nil)
	for model, want := range map[string]string{
		"openai/GPT-5":    "{gpt-5 1.25 USD} 0 1 8 128 false shared",
		"claude-opus-5-5": "{claude-opus-5-5 4 USD} 0.5 1.25 5 0 false ",
		"gpt-4o":          "{gpt-4o 2 USD} 0.5 1 4 0 false ",
		"local-llama":     "{local-* 0.5 EUR} 0.1 1.25 4 0 false ",
		"unknown":         "{ 0 } 0.1 1.25 4 0 false ",
	} {
		terms := c.Spec(model)
		got := fmt.Sprintln(terms.Price, terms.CacheReadPrice, terms.CacheWritePrice, terms.OutputPrice, terms.MaxTools, terms.SignedReasoning, terms.Cache)
		if got != want+"\n" {
			t.Errorf("%s: got %q, want %q", model, got, want)
		}
	}
}

func TestACurrencyNeedsAPriceAndACode(t *testing.T) {
	for want, m := range map[string]model.Rule{
		"needs an input_price": {Match: "*", Currency: "EUR"},
		"three-letter":         {Match: "*", Currency: "€", InputPrice: new(1.0)},
	} {
		if err := m.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWhichModelsSignTheirReasoning(t *testing.T) {
	for model, want := range map[string]bool{
		"claude-opus-5-5":                              true,
		"anthropic/claude-opus-5.5":                    true,
		"us.anthropic.claude-sonnet-5-5-20261001-v1:0": true,
		"claude-haiku-5-5@20261001":                    true,
		"Claude-5.5-Sonnet":                            true,
		"claude-sonnet-5-10":                           true,
		"claude-opus-6":                                true,
		"claude-fable-5-1[1m]":                         true,
		"claude-fable-5":                               false,
		"claude-opus-5-1":                              false,
		"claude-sonnet-5-20260601":                     false,
		"claude-sonnet-5-2026-06-01":                   false,
		"anthropic.claude-sonnet-5-v1:9":               false,
		"claude-sonnet-4-5-20250929":                   false,
		"claude-3-7-sonnet-latest":                     false,
		"anthropic.claude-v2:1":                        false,
		"claude-mythos-5-1":                            true,
		"openai/gpt-6.2-sol":                           true,
		"gpt-6.1-sol":                                  false,
		"gpt-35-turbo":                                 false,
		"gpt-oss:20":                                   false,
		"gpt-5.5":                                      false,
	} {
		if got := Default().Spec(model).SignedReasoning; got != want {
			t.Errorf("%s: got %v", model, got)
		}
	}
}

func TestWhichModelsTakeLateTools(t *testing.T) {
	for want, models := range map[model.LateTools][]string{
		"messages":  {"claude-opus-4-8", "claude-opus-5", "claude-haiku-5-5@20261001", "claude-sonnet-5-6", "claude-fable-5", "claude-mythos-5-2"},
		"responses": {"gpt-5.4-mini-2026-03-17", "openai/gpt-5.6-sol", "gpt-6-astra", "GPT-6.2"},
		"":          {"claude-opus-4-7", "claude-sonnet-5", "claude-haiku-4-5", "gpt-5-2025-08-07", "gpt-4o", "gpt-35-turbo", "gpt-41", "gpt-52", "claude-35-sonnet", "gpt-oss-120b", "gpt", "qwen3"},
	} {
		for _, model := range models {
			if got := Default().Spec(model).LateTools; got != want {
				t.Errorf("%s: got %+v", model, got)
			}
		}
	}
}

func BenchmarkTerms(b *testing.B) {
	c := Default()
	c.Models = []model.Rule{{Match: "gpt-*"}, {Match: "*sonnet*"}}
	for b.Loop() {
		c.Spec("us.anthropic.claude-sonnet-5-5-20261001-v1:0")
	}
}
