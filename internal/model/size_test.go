package model

import "testing"

func TestSizeIsReadFromTheName(t *testing.T) {
	for want, names := range map[Size][]string{
		Small: {
			"HuggingFaceTB/SmolLM3-3B", "qwen3:4b", "Qwen2.5-1.5B-Instruct", "qwen1_5-0_5b-chat", "llama3.1:8b-instruct-q4_K_M", "gemma3n:e4b",
			"LFM2-350M", "qwen3-30b-a3b", "gpt-oss-20b", "Qwen2.5-7B-Instruct-1M", "gpt-4.1-nano", "gpt-4o-mini-2024-07-18",
			"claude-haiku-4-5", "gemini-2.5-flash-lite", "amazon.nova-micro-v1:0", "mistral-small-latest", "phi4", "gemma3",
		},
		NamedLarge:  {"llama-3.3-70b-versatile", "Qwen3-235B-A22B", "mixtral-8x7b", "gpt-oss:120b", "mistral-small-119b"},
		UnknownSize: {"gemini-3-pro", "MiniMax-M2", "claude-sonnet-4-6[1m]", "gpt-5.4", "litellm/default", "kimi-k2", "sophia2", "model-4bit", ""},
	} {
		for _, name := range names {
			if got := Lookup(name, nil).Size; got != want {
				t.Errorf("%q has size %d, want %d", name, got, want)
			}
		}
	}
}
