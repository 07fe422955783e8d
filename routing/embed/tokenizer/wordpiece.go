package tokenizer

import (
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// wordPiece is BERT's pipeline: it cuts text at blanks and punctuation, and
// covers each word greedily with the longest tokens.
type wordPiece struct {
	vocabulary   *vocabulary
	unknown      int32
	prefix       string // It marks a token that continues a word.
	maxWordRunes int

	clean, splitHan, stripAccents, lowercase bool
}

func parseWordPiece(s *spec) (*Tokenizer, error) {
	n := s.Normalizer
	w := &wordPiece{
		prefix: s.Model.Prefix, maxWordRunes: s.Model.MaxWordRunes,
		clean: n.Clean, splitHan: n.SplitHan, stripAccents: n.Lowercase, lowercase: n.Lowercase,
	}
	if n.StripAccents != nil {
		w.stripAccents = *n.StripAccents
	}
	var ids map[string]int
	if err := json.Unmarshal(s.Model.Vocabulary, &ids); err != nil {
		return nil, fmt.Errorf("vocabulary: %w", err)
	}
	tokens := make([]string, len(ids))
	for token, id := range ids {
		if id < 0 || id >= len(tokens) {
			return nil, fmt.Errorf("vocabulary: id %d is out of range", id)
		}
		tokens[id] = token
	}
	w.vocabulary = newVocabulary(tokens)
	w.unknown, _ = w.vocabulary.id(s.Model.UnknownToken)
	return s.assemble(w, w.vocabulary, w.unknown)
}

func (w *wordPiece) words(text string) iter.Seq[string] {
	text = w.normalize(text)
	return func(yield func(string) bool) {
		start := 0
		for i, r := range text {
			blank := unicode.IsSpace(r)
			if !blank && !w.standsAlone(r) {
				continue
			}
			end := i + utf8.RuneLen(r)
			if !yield(text[start:i]) || !blank && !yield(text[i:end]) {
				return
			}
			start = end
		}
		yield(text[start:])
	}
}

// standsAlone reports whether a character is a word of its own.
func (w *wordPiece) standsAlone(r rune) bool {
	return isPunctuation(r) || w.splitHan && unicode.Is(ideographs, r)
}

func (w *wordPiece) normalize(text string) string {
	if w.clean {
		text = without(text, isControl)
	}
	if w.stripAccents {
		text = without(norm.NFD.String(text), func(r rune) bool { return unicode.Is(unicode.Mn, r) })
	}
	if w.lowercase {
		text = strings.ToLower(text)
	}
	return text
}

// appendTokens appends a word's tokens, or one unknown token if they cannot spell it.
func (w *wordPiece) appendTokens(ids []int32, word string) []int32 {
	if word != "" && utf8.RuneCountInString(word) > w.maxWordRunes {
		return append(ids, w.unknown)
	}
	before := len(ids)
	for prefix := ""; word != ""; prefix = w.prefix {
		id, size := w.longest(prefix, word)
		if size == 0 {
			return append(ids[:before], w.unknown)
		}
		ids = append(ids, id)
		word = word[size:]
	}
	return ids
}

// longest finds the token that spells prefix and then the most bytes of word.
func (w *wordPiece) longest(prefix, word string) (id int32, size int) {
	marked := prefix + word
	for size := len(word); size > 0; size-- {
		if id, ok := w.vocabulary.id(marked[:len(prefix)+size]); ok {
			return id, size
		}
	}
	return 0, 0
}

func without(text string, drop func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		if drop(r) {
			return -1
		}
		return r
	}, text)
}

func isControl(r rune) bool {
	if r == '\t' || r == '\n' || r == '\r' {
		return false
	}
	return r == unicode.ReplacementChar || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co)
}

func isPunctuation(r rune) bool {
	return unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r)
}

// ideographs are the characters that BERT takes for words of their own.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4dbf, Stride: 1},
		{Lo: 0x4e00, Hi: 0x9fff, Stride: 1},
		{Lo: 0xf900, Hi: 0xfaff, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2a6df, Stride: 1},
		{Lo: 0x2a700, Hi: 0x2b81f, Stride: 1},
		{Lo: 0x2b920, Hi: 0x2ceaf, Stride: 1},
		{Lo: 0x2f800, Hi: 0x2fa1f, Stride: 1},
	},
}
