package tokenizer

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// kind says what a token tells about whether the model can read its text.
type kind uint8

const (
	blank     kind = iota // The token only marks the start of a word.
	neutral               // The token has no letters.
	covered               // Its letters are of a script that the vocabulary covers.
	uncovered             // Its letters are of another script, or it is the unknown token.
)

// minScriptTokens is how many tokens a vocabulary must spend on a script to
// cover it. BERT's English vocabulary can spell out several other scripts,
// but has under 500 tokens for each. A tiny vocabulary covers a script with a
// quarter of its tokens.
const minScriptTokens = 600

// Readable reports whether the model can be expected to understand the result
// of Encode: it holds some text, and its uncovered tokens do not outnumber its
// covered ones.
func (t *Tokenizer) Readable(ids []int32) bool {
	var count [uncovered + 1]int
	text := ids[1 : len(ids)-1]
	for _, id := range text {
		count[t.kinds[id]]++
	}
	return len(text) > count[blank] && count[uncovered] <= count[covered]
}

// classify returns the kind of each token, going by its first letter.
func classify(v *vocabulary, unknown int32) []kind {
	scripts := make([]*unicode.RangeTable, v.size())
	count := map[*unicode.RangeTable]int{}
	seen := map[rune]*unicode.RangeTable{}
	for id := range scripts {
		letter, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(v.token(id), notLetter))
		script, ok := seen[letter]
		if !ok {
			script = scriptOf(letter)
			seen[letter] = script
		}
		scripts[id] = script
		count[script]++
	}
	kinds := make([]kind, v.size())
	for id, script := range scripts {
		switch {
		case v.token(id) == wordStart:
			kinds[id] = blank
		case script == nil:
			kinds[id] = neutral
		case count[script] >= min(minScriptTokens, v.size()/4):
			kinds[id] = covered
		default:
			kinds[id] = uncovered
		}
	}
	kinds[unknown] = uncovered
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
