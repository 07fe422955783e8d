package gemini

import (
	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

var (
	promptTokens, hostedTokens, cachedTokens = spelt("promptTokenCount"), spelt("toolUsePromptTokenCount"), spelt("cachedContentTokenCount")
	outputTokens, thoughtTokens, totalTokens = spelt("candidatesTokenCount"), spelt("thoughtsTokenCount"), spelt("totalTokenCount")
)

func (k key) count(usage gjson.Result) int { return max(int(k.of(usage).Int()), 0) }

// newRound starts a round from its response and its usage, which may be missing.
func newRound(body string, usage gjson.Result) *rewrite.Round {
	round := &rewrite.Round{Body: body}
	if usage.IsObject() {
		round.RawUsage = usage.Raw
		round.Usage = rewrite.Usage{
			Input: promptTokens.count(usage) + hostedTokens.count(usage), CacheRead: cachedTokens.count(usage),
			Output: outputTokens.count(usage) + thoughtTokens.count(usage),
			// Protobuf leaves out a count of zero.
			ReportsCache: promptTokens.count(usage) > 0,
		}
	}
	return round
}

// withUsage returns a response with the last round's input, and all else that was billed in
// any round. It has all rounds' input too if the options ask for that.
func (r *reply) withUsage(response string) string {
	last := len(r.Rounds) - 1
	combined := r.Rounds[last].RawUsage
	if combined == "" {
		return response
	}
	add := func(k key, more int) {
		if name, count := k.in(gjson.Parse(combined)); more > 0 {
			combined = rawjson.SetInt(combined, name, int(count.Int())+more)
		}
	}
	for _, round := range r.Rounds[:last] {
		summed, total := []key{outputTokens, thoughtTokens}, round.Usage.Output
		if r.Options.SumInput {
			summed, total = append(summed, promptTokens, hostedTokens, cachedTokens), total+round.Usage.Input
		}
		for _, k := range summed {
			add(k, k.count(gjson.Parse(round.RawUsage)))
		}
		add(totalTokens, total)
	}
	name, given := usageMetadata.in(gjson.Parse(response))
	return rawjson.Replace(response, name, given.Raw, combined)
}
