package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// wordStart stands before each word in place of a space.
	wordStart = "▁"

	// unknownPenalty is how far an unknown character scores below any token.
	unknownPenalty = 10
)

// unigram is SentencePiece's pipeline: it covers each word with the tokens
// whose scores have the highest sum.
type unigram struct {
	vocabulary
	charsmap     charsmap
	scores       []float64 // by id
	unknownScore float64
	maxRunes     int // of any token
}

func parseUnigram(s *spec) (*Tokenizer, error) {
	meta := s.PreTokenizer.Steps[1]
	if meta.Replacement != wordStart || !meta.PrefixSpace && meta.PrependScheme != "always" || s.Model.ByteFallback {
		return nil, errors.New("a Unigram model must start each word with " + wordStart + " and have no byte fallback")
	}
	chars, err := parseCharsmap(s.Normalizer.Charsmap)
	if err != nil {
		return nil, err
	}
	var entries [][2]any
	if err := json.Unmarshal(s.Model.Vocabulary, &entries); err != nil {
		return nil, fmt.Errorf("vocabulary: %w", err)
	}
	u := &unigram{
		vocabulary: vocabulary{make(map[string]int32, len(entries)), s.Model.UnknownID},
		charsmap:   chars,
		scores:     make([]float64, len(entries)),
	}
	tokens := make([]string, len(entries))
	for id, entry := range entries {
		token, isToken := entry[0].(string)
		score, isScore := entry[1].(float64)
		if !isToken || !isScore {
			return nil, fmt.Errorf("vocabulary: entry %d is not a token and its score", id)
		}
		tokens[id], u.scores[id], u.ids[token] = token, score, int32(id)
		u.unknownScore = min(u.unknownScore, score-unknownPenalty)
		u.maxRunes = max(u.maxRunes, utf8.RuneCountInString(token))
	}
	return s.assemble(u.split, tokens, u.vocabulary)
}

func (u *unigram) split(ids []int32, text string) []int32 {
	for field := range strings.FieldsSeq(u.charsmap.normalize(text)) {
		for word := range strings.SplitSeq(strings.TrimPrefix(field, wordStart), wordStart) {
			ids = u.cover(ids, wordStart+word)
		}
	}
	return ids
}

// path is the best way yet found to cover a word up to some byte.
type path struct {
	score float64
	id    int32 // its last token
	size  int   // that token's bytes; 0 if there is no way yet
}

func (p *path) offer(other path) {
	if p.size == 0 || other.score > p.score {
		*p = other
	}
}

// cover appends a word's best tokens, found by the Viterbi algorithm.
// A run of unknown characters is one token.
func (u *unigram) cover(ids []int32, word string) []int32 {
	best := make([]path, len(word)+1)
	for start := range word {
		end := start
		for runes := 0; end < len(word) && runes < max(u.maxRunes, 1); runes++ {
			_, size := utf8.DecodeRuneInString(word[end:])
			end += size
			if id, ok := u.ids[word[start:end]]; ok {
				best[end].offer(path{best[start].score + u.scores[id], id, end - start})
			} else if runes == 0 {
				best[end].offer(path{best[start].score + u.unknownScore, u.unknown, size})
			}
		}
	}
	before := len(ids)
	for end := len(word); end > 0; end -= best[end].size {
		if id := best[end].id; id != u.unknown || len(ids) == before || ids[len(ids)-1] != id {
			ids = append(ids, id)
		}
	}
	slices.Reverse(ids[before:])
	return ids
}
