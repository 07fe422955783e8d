package rewrite

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Usage is what one round was billed, in tokens. It is zero if the upstream did not say.
type Usage struct {
	Input      int // all of it, cached or not
	CacheRead  int
	CacheWrite int
	Output     int
	// ReportsCache is set if the upstream reports on its cache, be it with zeros.
	ReportsCache bool
}

// readUsage reads a usage object in the shape of any protocol.
func readUsage(usage string) Usage {
	var u Usage
	apart := 0
	for key, value := range gjson.Parse(usage).ForEach {
		switch n := int(value.Int()); key.Str {
		case "prompt_tokens", "input_tokens":
			u.Input = n
		case "completion_tokens", "output_tokens":
			u.Output = n
		case "prompt_tokens_details", "input_tokens_details":
			read := value.Get("cached_tokens")
			u.CacheRead, u.ReportsCache = max(u.CacheRead, int(read.Int())), u.ReportsCache || read.Exists()
			u.CacheWrite = max(u.CacheWrite, int(value.Get("cache_write_tokens").Int()))
		case "prompt_cache_hit_tokens", "cached_tokens": // DeepSeek, Kimi
			u.CacheRead, u.ReportsCache = max(u.CacheRead, n), true
		case "cache_read_input_tokens":
			u.CacheRead, u.ReportsCache, apart = max(u.CacheRead, n), true, apart+n
		case "cache_creation_input_tokens":
			u.CacheWrite, apart = max(u.CacheWrite, n), apart+n
		}
	}
	// Messages leaves cached tokens out of input_tokens. Gateways that copy its
	// keys beside prompt_tokens do not.
	if apart > 0 && !gjson.Get(usage, "prompt_tokens").Exists() {
		u.Input += apart
	}
	return Usage{max(u.Input, 0), max(u.CacheRead, 0), max(u.CacheWrite, 0), max(u.Output, 0), u.ReportsCache}
}

// usage returns the usage object that the client gets: the last round's input,
// since agents read that as the size of their context, and all rounds' output.
func (r *Reply) usage() string {
	total := r.rounds[len(r.rounds)-1].usage
	if total == "" {
		return ""
	}
	for _, round := range r.rounds[:len(r.rounds)-1] {
		for key, value := range gjson.Parse(round.usage).ForEach {
			switch {
			case r.options.SumInput, key.Str == "cost",
				strings.HasPrefix(key.Str, "completion_tokens"), strings.HasPrefix(key.Str, "output_tokens"):
				total = addNumbers(total, gjson.Escape(key.Str), value)
			case key.Str == "total_tokens":
				total = addNumbers(total, key.Str, gjson.Result{Type: gjson.Number, Num: float64(round.Usage.Output)})
			}
		}
	}
	return total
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
	return set(doc, path, strconv.FormatFloat(gjson.Get(doc, path).Num+value.Num, 'f', -1, 64))
}

// withUsage returns doc, a reply object, with the usage of all rounds.
func (r *Reply) withUsage(doc string) string {
	if usage := r.usage(); len(r.rounds) > 1 && usage != "" {
		return set(doc, "usage", usage)
	}
	return doc
}
