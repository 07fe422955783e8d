package glob

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// Index narrows a list of patterns down to the few that can match a tool, so that
// a pattern for each of many tools does not cost the square of their number.
//
// It files each pattern under one of its literal parts, which a name must contain.
type Index struct {
	byPart  map[string][]int
	lengths []int // These are the lengths of the keys of byPart.
	always  []int // These patterns have no literal part.
}

// NewIndex indexes patterns.
func NewIndex(patterns []string) *Index {
	parts := make([][]string, len(patterns))
	uses := map[string]int{}
	for i, pattern := range patterns {
		parts[i] = strings.FieldsFunc(letters(pattern), func(r rune) bool { return r == '*' || r == '?' })
		for _, part := range parts[i] {
			uses[part]++
		}
	}
	x := &Index{byPart: map[string][]int{}}
	for i, own := range parts {
		if len(own) == 0 {
			x.always = append(x.always, i)
			continue
		}
		rarest := slices.MinFunc(own, func(a, b string) int { return cmp.Or(uses[a]-uses[b], len(b)-len(a)) })
		x.byPart[rarest] = append(x.byPart[rarest], i)
		x.lengths = append(x.lengths, len(rarest))
	}
	slices.Sort(x.lengths)
	x.lengths = slices.Compact(x.lengths)
	return x
}

// Candidates returns, in order, the positions of the patterns for which MatchTool
// or MatchRestricted may hold with one of the names. It leaves out no such pattern.
func (x *Index) Candidates(namespace string, names ...string) []int {
	found := slices.Clone(x.always)
	if len(x.lengths) == 0 {
		return found
	}
	for _, name := range names {
		whole := letters(namespace + name)
		for _, length := range x.lengths {
			for start := 0; start+length <= len(whole); start++ {
				found = append(found, x.byPart[whole[start:start+length]]...)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Narrow returns the candidates among patterns, which must be those that were
// indexed. A nil Index returns them all.
func (x *Index) Narrow(patterns []string, namespace, name string) []string {
	if x == nil {
		return patterns
	}
	var few []string
	for _, i := range x.Candidates(namespace, name) {
		few = append(few, patterns[i])
	}
	return few
}

// letters drops what a match may ignore: letter case and separators.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-.:/", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
}
