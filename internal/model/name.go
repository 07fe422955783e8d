package model

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// modelName is what the name of a model says of it. Providers add prefixes and
// suffixes, vary the punctuation, and put the family before or after the version.
type modelName struct {
	vendor  string // "claude", "gpt" or empty
	rest    string // what follows that word
	version []int
}

func parseModelName(model string) modelName {
	model = strings.ToLower(model)
	for _, vendor := range []string{"claude", "gpt"} {
		if _, rest, ok := strings.Cut(model, vendor); ok {
			return modelName{vendor, rest, parseVersion(rest)}
		}
	}
	return modelName{}
}

func parseVersion(text string) []int {
	var version []int
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if n, err := strconv.Atoi(word); err == nil && len(word) <= 2 { // Longer numbers are dates.
			version = append(version, n)
		} else if len(version) > 0 || err == nil {
			break
		}
	}
	return version
}

// isClaude reports whether it is a Claude model of the family, from the given version on.
func (m modelName) isClaude(family string, since ...int) bool {
	return m.vendor == "claude" && strings.Contains(m.rest, family) && slices.Compare(m.version, since) >= 0
}

// isGPT reports whether it is a GPT model from the given version on. Azure's
// "gpt-35-turbo" is not, and nor are the open models, such as "gpt-oss:20".
func (m modelName) isGPT(since ...int) bool {
	const azureGPT35 = 35
	numbered := m.vendor == "gpt" && strings.IndexAny(m.rest, "0123456789") <= len("-")
	return numbered && slices.Compare(m.version, since) >= 0 && m.version[0] != azureGPT35
}

// signsReasoning reports whether the model binds its reasoning to the tool list.
// https://platform.claude.com/docs/en/build-with-claude/preserved-thinking
// https://developers.openai.com/api/docs/guides/keep-prefix-unchanged
func (m modelName) signsReasoning() bool {
	return m.isClaude("", 5, 5) || m.isClaude("fable", 5, 1) || m.isClaude("mythos", 5, 1) || m.isGPT(6, 2)
}

// takesLateToolsOnMessages reports whether the model takes a tool_addition.
// https://platform.claude.com/docs/en/build-with-claude/mid-conversation-system-messages
func (m modelName) takesLateToolsOnMessages() bool {
	return m.isClaude("", 5, 5) || m.isClaude("opus", 4, 8) || m.isClaude("fable", 5) || m.isClaude("mythos", 5)
}

// takesLateToolsOnResponses reports whether the model is documented to take additional_tools.
// https://developers.openai.com/api/docs/guides/tools-tool-search
func (m modelName) takesLateToolsOnResponses() bool { return m.isGPT(5, 4) }
