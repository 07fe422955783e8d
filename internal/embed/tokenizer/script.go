package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// kind says what a token tells about whether the model can read its text.
type kind uint8

const (
	neutral kind = iota // no letters
	native              // letters of a script that the vocabulary covers
	foreign             // letters of another script, or the unknown token
)

// minScriptTokens is how many tokens a vocabulary must spend on a script to
// cover it. BERT's English vocabulary can spell out several other scripts,
// but has under 500 tokens for each. A tiny vocabulary covers a script with a
// quarter of its tokens.
const minScriptTokens = 600

// Readable reports whether the model can be expected to understand the result
// of Encode: it holds some text, and its foreign tokens do not outnumber its
// native ones.
func (t *Tokenizer) Readable(ids []int32) bool {
	var count [foreign + 1]int
	text := ids[1 : len(ids)-1]
	for _, id := range text {
		count[t.kinds[id]]++
	}
	return len(text) > 0 && count[foreign] <= count[native]
}

// classify returns the kind of each token, going by its first letter.
func classify(tokens []string, unknown int32) []kind {
	scripts := make([]*unicode.RangeTable, len(tokens))
	count := map[*unicode.RangeTable]int{}
	seen := map[rune]*unicode.RangeTable{}
	for id, token := range tokens {
		letter, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(token, notLetter))
		if _, ok := seen[letter]; !ok {
			seen[letter] = scriptOf(letter)
		}
		scripts[id] = seen[letter]
		count[scripts[id]]++
	}
	kinds := make([]kind, len(tokens))
	for id, script := range scripts {
		switch {
		case script == nil:
			kinds[id] = neutral
		case count[script] >= min(minScriptTokens, len(tokens)/4):
			kinds[id] = native
		default:
			kinds[id] = foreign
		}
	}
	kinds[unknown] = foreign
	return kinds
}

func notLetter(r rune) bool { return !unicode.IsLetter(r) }

// scriptOf returns nil for a character that belongs to no one script, such as
// utf8.RuneError.
func scriptOf(r rune) *unicode.RangeTable {
	for _, script := range unicode.Scripts {
		if script != unicode.Common && unicode.Is(script, r) {
			return script
		}
	}
	return nil
}
