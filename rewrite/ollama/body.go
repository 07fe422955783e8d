package ollama

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// The members of a reply that add up over its rounds. Those of the input do so only if that is asked for.
var (
	outputKeys = []string{"eval_count", "eval_duration", "load_duration", "total_duration"}
	inputKeys  = []string{"prompt_eval_count", "prompt_eval_cached_count", "prompt_eval_duration"}
)

func (*codec) ReadBody(body string) *rewrite.Round {
	message := gjson.Get(body, "message")
	if !message.IsObject() {
		return &rewrite.Round{Body: body}
	}
	return newRound(body, &rewrite.Turn{Text: message.Get("content").Str, Calls: appendCalls(nil, message.Get("tool_calls")), Parts: []string{message.Raw}})
}

// newRound returns the round of a turn. end is the whole reply, or the last line of a stream.
func newRound(end string, t *rewrite.Turn) *rewrite.Round {
	counts := gjson.GetMany(end, "prompt_eval_count", "prompt_eval_cached_count", "eval_count")
	round := &rewrite.Round{
		Body: end, Fingerprint: fingerprint,
		Usage: rewrite.Usage{Input: count(counts[0]), CacheRead: count(counts[1]), ReportsCache: counts[1].Exists(), Output: count(counts[2])},
	}
	// Ollama sends a call only once it has parsed all of it.
	t.Cut, t.CallsComplete = isCut(end), true
	round.Add(t)
	return round
}

func isCut(end string) bool { return gjson.Get(end, "done_reason").Str == "length" }

func thinkingOf(t *rewrite.Turn) string { return gjson.Get(t.Parts[0], "thinking").Str }

func (*codec) WriteBody(d *rewrite.Draft, turns []*rewrite.Turn) string {
	t := turns[0]
	if len(d.Rounds) == 1 && !t.Rewritten(writeCall) {
		return t.Round.Body
	}
	text := rewrite.JoinSaid(d.TurnsOf(t.Choice))
	if t.Note != "" {
		text += d.Note(t)
	}
	return ending(d, t, withCalls(rawjson.SetString(t.Parts[0], "content", text), t.Calls))
}

// ending returns the end of t's round, with another message and the counts of all rounds.
func ending(d *rewrite.Draft, t *rewrite.Turn, message string) string {
	end, keys := rawjson.Set(t.Round.Body, "message", message), outputKeys
	if d.Options.SumInput {
		keys = slices.Concat(outputKeys, inputKeys)
	}
	for _, key := range keys {
		var sum int64
		for _, round := range d.Rounds {
			sum += gjson.Get(round.Body, key).Int()
		}
		if sum > 0 {
			end = rawjson.Set(end, key, strconv.FormatInt(sum, 10))
		}
	}
	return end
}
