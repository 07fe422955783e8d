package tokenizer

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// wordPiece is BERT's pipeline: it cuts text at blanks and punctuation, and
// covers each word greedily with the longest tokens.
type wordPiece struct {
	vocabulary
	prefix       string // marks a token that continues a word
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
	if err := json.Unmarshal(s.Model.Vocabulary, &w.ids); err != nil {
		return nil, fmt.Errorf("vocabulary: %w", err)
	}
	w.unknown = -1
	tokens := make([]string, len(w.ids))
	for token, id := range w.ids {
		if id < 0 || int(id) >= len(tokens) {
			return nil, fmt.Errorf("vocabulary: id %d is out of range", id)
		}
		tokens[id] = token
		if token == s.Model.UnknownToken {
			w.unknown = id
		}
	}
	return s.assemble(w.split, tokens, w.vocabulary)
}

func (w *wordPiece) split(ids []int32, text string) []int32 {
	text = w.normalize(text)
	start := 0
	for i, r := range text {
		blank := unicode.IsSpace(r)
		if !blank && !isPunctuation(r) && (!w.splitHan || !unicode.Is(ideographs, r)) {
			continue
		}
		ids = w.cover(ids, text[start:i])
		start = i + utf8.RuneLen(r)
		if !blank {
			ids = w.cover(ids, text[i:start])
		}
	}
	return w.cover(ids, text[start:])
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

// cover appends a word's tokens, or one unknown token if they cannot spell it.
func (w *wordPiece) cover(ids []int32, word string) []int32 {
	if word != "" && utf8.RuneCountInString(word) > w.maxWordRunes {
		return append(ids, w.unknown)
	}
	before := len(ids)
	for prefix := ""; word != ""; prefix = w.prefix {
		id, size := w.longest(prefix, word)
		if size == 0 {
			return append(ids[:before], w.unknown)
		}
		ids, word = append(ids, id), word[size:]
	}
	return ids
}

// longest finds the token that spells prefix and then the most bytes of word.
func (w *wordPiece) longest(prefix, word string) (id int32, size int) {
	marked := prefix + word
	for size := len(word); size > 0; size-- {
		if id, ok := w.ids[marked[:len(prefix)+size]]; ok {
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
