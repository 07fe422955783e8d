package model

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// modelName is what the name of a model says of it. Providers add prefixes and
// suffixes, vary the punctuation, and put the family before or after the version.
type modelName struct {
	vendor  string // "claude", "gpt", "gemini" or empty
	rest    string // what follows that word
	version []int
}

// versions match the version that follows each vendor's word. Claude's may follow
// its family. A number that comes later, or that is longer, is a date, a size or the
// number of a deployment, as in "gpt-4o-mini-18", "gpt-oss:20" and "gpt-13b".
var versions = []struct {
	vendor  string
	pattern *regexp.Regexp
}{
	{"claude", regexp.MustCompile(`^[-_. ]?(?:[a-z]+[-_. ]?)?` + versionPattern)},
	{"gpt", regexp.MustCompile(`^[-_. ]?` + versionPattern)},
	{"gemini", regexp.MustCompile(`^[-_. ]?` + versionPattern)},
}

// versionPattern captures the major version, and the minor one. That comes with no dot
// where a deployment's name may have none, as in "gpt-41", or else after a separator.
const versionPattern = `(10|\d)(?:(\d)(?:[^b\d]|$)|[-_. ]([1-9]?\d)(?:[^a-z\d]|$)|[^b\d]|$)`

func parseModelName(model string) modelName {
	model = strings.ToLower(model)
	for _, v := range versions {
		_, rest, ok := strings.Cut(model, v.vendor)
		if !ok {
			continue
		}
		name := modelName{vendor: v.vendor, rest: rest}
		if match := v.pattern.FindStringSubmatch(rest); match != nil {
			major, _ := strconv.Atoi(match[1])
			minor, _ := strconv.Atoi(match[2] + match[3]) // It is 0 if there is none.
			name.version = []int{major, minor}
		}
		return name
	}
	return modelName{}
}

// isClaude reports whether it is a Claude model of the family, from the given version on.
func (m modelName) isClaude(family string, since ...int) bool {
	return m.vendor == "claude" && strings.Contains(m.rest, family) && slices.Compare(m.version, since) >= 0
}

// isGPT reports whether it is a GPT model from the given version on.
func (m modelName) isGPT(since ...int) bool {
	return m.vendor == "gpt" && slices.Compare(m.version, since) >= 0
}

// cacheTerms returns what the vendor says of the model's prompt cache.
// https://platform.claude.com/docs/en/build-with-claude/prompt-caching
// https://developers.openai.com/api/docs/guides/prompt-caching
// https://ai.google.dev/gemini-api/docs/caching
func (m modelName) cacheTerms() (terms CacheTerms, longWritePrice float64) {
	if m.isGPT(5, 6) {
		return CacheTerms{MinTokens: 1024, TTL: 30 * time.Minute, LongTTL: 12 * time.Hour}, 2.5
	}
	terms = CacheTerms{MinTokens: 1024, TTL: 5 * time.Minute, LongTTL: time.Hour}
	if m.isClaude("", 5, 5) || m.isClaude("opus", 5) || m.isClaude("fable", 5) || m.isClaude("mythos", 5) {
		terms.MinTokens = 512
	}
	if m.vendor == "gemini" {
		terms.MinTokens = 2048 // Some versions need twice that.
	}
	return terms, 2
}

// signsReasoning reports whether the model binds its reasoning to the tool list.
// https://platform.claude.com/docs/en/build-with-claude/preserved-thinking
// https://developers.openai.com/api/docs/guides/keep-prefix-unchanged
func (m modelName) signsReasoning() bool {
	return m.isClaude("", 5, 5) || m.isClaude("fable", 5, 1) || m.isClaude("mythos", 5, 1) || m.isGPT(6, 2)
}

// lateTools returns the protocol on which the model is documented to take late tools, if any.
// https://platform.claude.com/docs/en/build-with-claude/mid-conversation-system-messages
// https://developers.openai.com/api/docs/guides/tools-tool-search
func (m modelName) lateTools() LateTools {
	switch {
	case m.isClaude("", 5, 5) || m.isClaude("opus", 4, 8) || m.isClaude("fable", 5) || m.isClaude("mythos", 5):
		return "messages"
	case m.isGPT(5, 4):
		return "responses"
	}
	return ""
}
