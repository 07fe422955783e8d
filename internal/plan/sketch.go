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

const (
	sketchSize  = 64
	sketchBytes = 16 << 10 // of a text that are read
	samePrompt  = 0.6      // the least resemblance
)

func newSketch(text string) sketch {
	var hashes sketch
	previous := uint64(0)
	add := func(word string) {
		hash := xxh3.HashString(word)
		hashes, previous = append(hashes, hash, hash*31+previous), hash
	}
	for word := range strings.FieldsSeq(text[:min(len(text), sketchBytes)]) {
		switch {
		case strings.ContainsFunc(word, func(r rune) bool { return r >= '\u2e80' }): // written without spaces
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

// nearest returns the position of the habit whose prompt is most like words, or -1.
func nearest(habits []*habit, words sketch) int {
	at, best := -1, samePrompt
	for i, h := range habits {
		if r := h.words.resemblance(words); r >= best {
			at, best = i, r
		}
	}
	return at
}
