package plan

import (
	"slices"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"
)

// sketch is the smallest hashes of a text's word pairs. Texts that differ only
// in a date, a name or a path share most of them.
type sketch []uint64

func newSketch(text string, salt uint64) sketch {
	var hashes sketch
	previous := uint64(0)
	add := func(word string) {
		hash := xxh3.HashStringSeed(word, salt)
		hashes = append(hashes, hash, hash*31+previous)
		previous = hash
	}
	for word := range strings.FieldsSeq(text[:min(len(text), sketchBytes)]) {
		switch {
		case strings.ContainsFunc(word, func(r rune) bool { return r >= '\u2e80' }):
			// These scripts are written without spaces, so each character counts as a word.
			for _, r := range word {
				if unicode.IsLetter(r) {
					add(string(r))
				}
			}
		case !strings.ContainsAny(word, `0123456789/\@`):
			add(word)
		}
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	return slices.Clone(hashes[:min(len(hashes), sketchSize)])
}

// resemblance estimates the share of words and pairs that two texts have in common.
func (s sketch) resemblance(other sketch) float64 {
	shared, seen := 0, 0
	for ; seen < sketchSize && len(s)+len(other) > 0; seen++ {
		switch {
		case len(other) == 0 || len(s) > 0 && s[0] < other[0]:
			s = s[1:]
		case len(s) == 0 || other[0] < s[0]:
			other = other[1:]
		default:
			s, other, shared = s[1:], other[1:], shared+1
		}
	}
	if seen == 0 {
		return 1
	}
	return float64(shared) / float64(seen)
}
