package terms

import (
	_ "embed" // The table of synonyms is built in.
	"slices"
	"strings"
)

//go:embed synonyms.txt
var builtIn string

// Thesaurus knows which phrases mean the same. It is safe for concurrent use.
type Thesaurus struct {
	byFirst map[Term][]synonym
}

// synonym is a phrase, and the terms of the other phrases in its group.
type synonym struct {
	phrase, others []Term
}

// NewThesaurus returns the built-in English and Chinese groups and the extra ones.
func NewThesaurus(extra [][]string) *Thesaurus {
	t := &Thesaurus{byFirst: map[Term][]synonym{}}
	for line := range strings.Lines(builtIn) {
		t.add(strings.Split(line, ","))
	}
	for _, group := range extra {
		t.add(group)
	}
	return t
}

func (t *Thesaurus) add(group []string) {
	all := Of(strings.Join(group, ","))
	for _, text := range group {
		if phrase := Of(text); len(phrase) > 0 {
			others := slices.DeleteFunc(slices.Clone(all), func(term Term) bool { return slices.Contains(phrase, term) })
			t.byFirst[phrase[0]] = append(t.byFirst[phrase[0]], synonym{phrase, others})
		}
	}
}

// Expand returns the terms of the synonyms of every phrase in text, with repeats.
func (t *Thesaurus) Expand(text []Term) []Term {
	var found []Term
	for i := range text {
		found = append(found, t.At(text[i:])...)
	}
	return found
}

// At is Expand for the phrases that open text, which is not empty. The result is read-only.
func (t *Thesaurus) At(text []Term) []Term {
	var found []Term
	for _, s := range t.byFirst[text[0]] {
		if len(s.phrase) > len(text) || !slices.Equal(text[:len(s.phrase)], s.phrase) {
			continue
		}
		if found == nil {
			found = slices.Clip(s.others)
		} else {
			found = append(found, s.others...)
		}
	}
	return found
}
