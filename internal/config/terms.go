package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"toolsift/internal/glob"
)

// Validate reports what makes the entry unusable.
func (m Model) Validate() error {
	if err := glob.Check(m.Match); err != nil {
		return fmt.Errorf("match: %w", err)
	}
	return nil
}

// Terms returns the settings for a model. Each comes from the first entry of
// Models that matches and states it.
func (c Config) Terms(model string) Terms {
	t := Terms{CacheReadPrice: 0.1, CacheWritePrice: 1.25, OutputPrice: 4, SignedReasoning: signsReasoning(model)}
	for _, m := range slices.Backward(c.Models) {
		if glob.Match(m.Match, model) {
			assign(&t.CacheReadPrice, m.CacheReadPrice)
			assign(&t.CacheWritePrice, m.CacheWritePrice)
			assign(&t.OutputPrice, m.OutputPrice)
			assign(&t.MaxTools, m.MaxTools)
			assign(&t.SignedReasoning, m.SignedReasoning)
			assign(&t.Cache, m.Cache)
		}
	}
	return t
}

func assign[T any](to, from *T) {
	if from != nil {
		*to = *from
	}
}

// signsReasoning reports whether a name is that of Claude Fable 5.1, of another
// Claude 5.5, or of a later version. Providers add prefixes and suffixes, vary
// the punctuation, and put the family before or after the version.
func signsReasoning(model string) bool {
	_, rest, isClaude := strings.Cut(strings.ToLower(model), "claude")
	if !isClaude {
		return false
	}
	var version []int
	for word := range strings.FieldsFuncSeq(rest, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if n, err := strconv.Atoi(word); err == nil && len(word) <= 2 { // longer ones are dates
			version = append(version, n)
		} else if len(version) > 0 || err == nil {
			break
		}
	}
	since := []int{5, 5}
	if strings.Contains(rest, "fable") {
		since = []int{5, 1}
	}
	return slices.Compare(version, since) >= 0
}
