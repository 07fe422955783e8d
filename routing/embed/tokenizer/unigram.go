package tokenizer

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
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
	charsmap charsmap
	fields   func(normalized string) iter.Seq[string]

	vocabulary    *vocabulary
	scores        []float64 // The score of each token, by id.
	unknown       int32
	unknownScore  float64
	maxTokenBytes int
}

func parseUnigram(s *spec, precompiled, metaspace step, fields func(string) iter.Seq[string]) (*Tokenizer, error) {
	prefixed := metaspace.PrefixSpace || metaspace.PrependScheme == "always"
	splits := metaspace.Split == nil || *metaspace.Split
	if metaspace.Replacement != wordStart || !prefixed || !splits || s.Model.ByteFallback {
		return nil, errors.New("a Unigram model must start each word with " + wordStart + " and have no byte fallback")
	}
	chars, err := parseCharsmap(precompiled.Charsmap)
	if err != nil {
		return nil, err
	}
	u := &unigram{charsmap: chars, fields: fields, unknown: s.Model.UnknownID, maxTokenBytes: utf8.UTFMax}
	var tokens []string
	for _, entry := range gjson.ParseBytes(s.Model.Vocabulary).ForEach {
		token := entry.Get("0")
		score := entry.Get("1")
		if token.Type != gjson.String || score.Type != gjson.Number {
			return nil, fmt.Errorf("vocabulary: entry %d is not a token and its score", len(tokens))
		}
		tokens = append(tokens, token.Str)
		u.scores = append(u.scores, score.Num)
		u.unknownScore = min(u.unknownScore, score.Num-unknownPenalty)
		u.maxTokenBytes = max(u.maxTokenBytes, len(token.Str))
	}
	u.vocabulary = newVocabulary(tokens)
	return s.assemble(u, u.vocabulary, u.unknown)
}

// mergeSpaces yields a text that is not empty as one field, with wordStart in
// place of each run of spaces. A run at the end thus becomes a token.
func mergeSpaces(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if text != "" {
			yield(spaces.ReplaceAllLiteralString(text, wordStart))
		}
	}
}

var spaces = regexp.MustCompile(" +")

func (u *unigram) words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for field := range u.fields(u.charsmap.normalize(text)) {
			for word := range strings.SplitSeq(strings.TrimPrefix(field, wordStart), wordStart) {
				if !yield(wordStart + word) {
					return
				}
			}
		}
	}
}

// path is the best sequence of tokens yet found for a word up to some byte.
type path struct {
	score float64
	id    int32 // The last token.
	size  int32 // The last token's bytes, or 0 if no sequence has been found.
}

func (p *path) keepBetter(other path) {
	if p.size == 0 || other.score > p.score {
		*p = other
	}
}

// appendTokens finds a word's best tokens by the Viterbi algorithm.
// A run of unknown characters is one token.
func (u *unigram) appendTokens(ids []int32, word string) []int32 {
	best := make([]path, len(word)+1)
	for start := range word {
		for offset, r := range word[start:] {
			size := offset + utf8.RuneLen(r)
			if size > u.maxTokenBytes {
				break
			}
			end := start + size
			if id, ok := u.vocabulary.id(word[start:end]); ok {
				best[end].keepBetter(path{best[start].score + u.scores[id], id, int32(size)})
			} else if offset == 0 {
				best[end].keepBetter(path{best[start].score + u.unknownScore, u.unknown, int32(size)})
			}
		}
	}
	before := len(ids)
	for end := len(word); end > 0; end -= int(best[end].size) {
		id := best[end].id
		if id != u.unknown || len(ids) == before || ids[len(ids)-1] != id {
			ids = append(ids, id)
		}
	}
	slices.Reverse(ids[before:])
	return ids
}
