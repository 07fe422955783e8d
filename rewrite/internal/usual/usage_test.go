package usual

import (
	"testing"

	"toolsift/rewrite"
)

func TestUsage(t *testing.T) {
	for usage, want := range map[string]rewrite.Usage{
		`{"prompt_tokens":100,"completion_tokens":10,"total_tokens":110,"prompt_tokens_details":{"cached_tokens":60}}`: {
			Input: 100, CacheRead: 60, Output: 10, ReportsCache: true},
		// Gemini's thinking is only in the total.
		`{"prompt_tokens":100,"completion_tokens":10,"total_tokens":510}`: {Input: 100, Output: 410},
		// A total that holds cached input is not output.
		`{"input_tokens":5,"cache_read_input_tokens":95,"output_tokens":10,"total_tokens":110}`: {
			Input: 100, CacheRead: 95, Output: 10, ReportsCache: true},
		`{"input_tokens":5,"output_tokens":1,"cache_creation_input_tokens":95,"cache_creation":{"ephemeral_5m_input_tokens":15,"ephemeral_1h_input_tokens":80}}`: {
			Input: 100, CacheWrite: 95, CacheWriteHour: 80, Output: 1},
		`{"input_tokens":100,"input_tokens_details":{"cache_write_tokens":95,"cache_write_tokens_details":{"ttl_30m_tokens":15,"ttl_12h_tokens":80}}}`: {
			Input: 100, CacheWrite: 95, CacheWriteHour: 80},
		`{"input_tokens":5,"output_tokens":1,"iterations":[{"type":"compaction","input_tokens":900,"cache_read_input_tokens":95,"output_tokens":70},` +
			`{"type":"message","input_tokens":5,"output_tokens":1}]}`: {Input: 1000, CacheRead: 95, Output: 71},
		`{"prompt_tokens":-5,"completion_tokens":"x"}`: {},
	} {
		if got := readUsage(usage); got != want {
			t.Errorf("%s:\n got %+v\nwant %+v", usage, got, want)
		}
	}
}
