package usual

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// readUsage reads a usage object.
func readUsage(usage string) rewrite.Usage {
	object := gjson.Parse(usage)
	u := readCounts(object)
	for _, compaction := range compactions(object) {
		more := readCounts(compaction)
		u.Input += more.Input
		u.CacheRead += more.CacheRead
		u.CacheWrite += more.CacheWrite
		u.CacheWriteHour += more.CacheWriteHour
		u.Output += more.Output
	}
	return u
}

// compactions returns the iterations that summarised the conversation. They are
// billed, and the other counts leave them out:
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/beta_usage.py.
func compactions(usage gjson.Result) []gjson.Result {
	return rawjson.Elements(usage.Get(`iterations.#(type=="compaction")#`))
}

func readCounts(usage gjson.Result) rewrite.Usage {
	var u rewrite.Usage
	count := func(value gjson.Result) int { return max(int(value.Int()), 0) }
	total, uncounted, chatShape := 0, 0, false
	for key, value := range usage.ForEach {
		n := count(value)
		switch key.Str {
		case "prompt_tokens":
			u.Input, chatShape = n, true
		case "input_tokens", "inputTokens":
			u.Input = n
		case "completion_tokens", "output_tokens", "outputTokens":
			u.Output = n
		case "total_tokens", "totalTokens":
			total = n
		case "prompt_tokens_details", "input_tokens_details":
			read := value.Get("cached_tokens")
			u.CacheRead = max(u.CacheRead, count(read))
			u.CacheWrite = max(u.CacheWrite, count(value.Get("cache_write_tokens")))
			u.CacheWriteHour = max(u.CacheWriteHour, count(value.Get("cache_write_tokens_details.ttl_12h_tokens")))
			u.ReportsCache = u.ReportsCache || read.Exists()
		case "prompt_cache_hit_tokens", "cached_tokens":
			// These are DeepSeek's (https://api-docs.deepseek.com/guides/kv_cache) and Kimi's names.
			u.CacheRead, u.ReportsCache = max(u.CacheRead, n), true
		case "cache_read_input_tokens", "cacheReadInputTokens":
			u.CacheRead, u.ReportsCache = max(u.CacheRead, n), true
			uncounted += n
		case "cache_creation_input_tokens", "cacheWriteInputTokens":
			u.CacheWrite = max(u.CacheWrite, n)
			uncounted += n
		case "cache_creation":
			u.CacheWriteHour = max(u.CacheWriteHour, count(value.Get("ephemeral_1h_input_tokens")))
		case "cacheDetails":
			u.CacheWriteHour = count(value.Get(`#(ttl=="1h").inputTokens`))
		}
	}
	u.CacheWriteHour = min(u.CacheWriteHour, u.CacheWrite)
	// Messages and Converse leave cached tokens out of the input. Gateways that copy their
	// keys beside prompt_tokens do not.
	if !chatShape {
		u.Input += uncounted
	}
	// Gemini bills its thinking as output, and counts it only in the total:
	// https://github.com/vercel/ai/issues/6082.
	if u.Input > 0 && u.Input >= u.CacheRead+u.CacheWrite {
		u.Output = max(u.Output, total-u.Input)
	}
	return u
}

// CombinedUsage returns the usage object that the client gets. It has the last
// round's input, since agents read that as the size of their context, and all
// else that was billed in any round. With sumInput it has all rounds' input too.
func CombinedUsage(rounds []*rewrite.Round, sumInput bool) string {
	last := len(rounds) - 1
	combined := rounds[last].RawUsage
	if combined == "" {
		return ""
	}
	var summaries []string
	for _, round := range rounds[:last] {
		usage := gjson.Parse(round.RawUsage)
		for key, value := range usage.ForEach {
			isOutput := strings.HasPrefix(key.Str, "completion_tokens") || strings.HasPrefix(key.Str, "output")
			switch {
			case sumInput, isOutput, key.Str == "cost", key.Str == "server_tool_use":
				combined = addNumbers(combined, gjson.Escape(key.Str), value)
			case key.Str == "total_tokens", key.Str == "totalTokens":
				combined = addNumbers(combined, key.Str, gjson.Result{Type: gjson.Number, Num: float64(round.Usage.Output)})
			}
		}
		for _, compaction := range compactions(usage) {
			summaries = append(summaries, compaction.Raw)
		}
	}
	if len(summaries) == 0 {
		return combined
	}
	return rawjson.Set(combined, "iterations", rawjson.Prepend(iterationsOf(rounds[last].RawUsage), summaries...))
}

// iterationsOf returns the iterations of a usage object, which may leave out its only one.
func iterationsOf(usage string) string {
	if iterations := gjson.Get(usage, "iterations"); rawjson.HasElements(iterations) {
		return iterations.Raw
	}
	counts := gjson.Get(usage, "{input_tokens,output_tokens,cache_creation_input_tokens,cache_read_input_tokens}").Raw
	return "[" + rawjson.SetString(counts, "type", "message") + "]"
}

// addNumbers adds value, a number or an object of numbers, to what doc has at path.
func addNumbers(doc, path string, value gjson.Result) string {
	if value.IsObject() {
		for key, member := range value.ForEach {
			doc = addNumbers(doc, path+"."+gjson.Escape(key.Str), member)
		}
	}
	if value.Type != gjson.Number {
		return doc
	}
	return rawjson.Set(doc, path, strconv.FormatFloat(gjson.Get(doc, path).Num+value.Num, 'f', -1, 64))
}

// WithUsage returns doc, a reply object, with the usage of all rounds.
func WithUsage(d *rewrite.Draft, doc string) string {
	if len(d.Rounds) == 1 {
		return doc
	}
	if usage := CombinedUsage(d.Rounds, d.Options.SumInput); usage != "" {
		return rawjson.Set(doc, "usage", usage)
	}
	return doc
}
