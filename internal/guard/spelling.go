package guard

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	// shortWords are the words of two letters that are seldom symbols.
	shortWords = strings.Fields("at by do id if in is no of ok on or to up")
	// longSymbol matches the longer units whose case tells milli from mega, bits
	// from bytes, or calories from Calories.
	longSymbol = regexp.MustCompile(`^m[^aeiouy]|bps$|^cal$`)
)

// isSymbol reports whether a lower-case word may mean something else in another case.
func isSymbol(word string) bool {
	return utf8.RuneCountInString(word) < 3 && !slices.Contains(shortWords, word) || longSymbol.MatchString(word)
}

// character is one character of a name, with its place among the name's words.
type character struct {
	rune
	separated bool // A separator comes before it.
	hump      bool // It is a capital that starts a word, as in pageSize.
	inSymbol  bool
}

// characters returns a name's characters without its separators.
func characters(name string) []character {
	var all []character
	var word []rune
	endWord := func() {
		symbol := isSymbol(strings.ToLower(string(word)))
		for i := range word {
			all[len(all)-1-i].inSymbol = symbol
		}
		word = word[:0]
	}
	var previous rune
	for _, r := range name {
		hump := unicode.IsUpper(r) && unicode.IsLower(previous)
		if hump || !unicode.IsLetter(r) {
			endWord()
		}
		if !isSeparator(r) {
			all = append(all, character{rune: r, separated: isSeparator(previous), hump: hump})
		}
		if unicode.IsLetter(r) {
			word = append(word, r)
		}
		previous = r
	}
	endWord()
	return all
}

func isSeparator(r rune) bool { return strings.ContainsRune("_-. ", r) }

// meansSame reports whether two spellings differ only where that carries no
// meaning. FAST is fast and topK is top_k, but MW is not mW, -R is not -r, and
// v1_2 is not v12.
func meansSame(one, other string) bool {
	a, b := characters(one), characters(other)
	if len(a) != len(b) {
		return false
	}
	for i, x := range a {
		y := b[i]
		switch {
		case unicode.ToLower(x.rune) != unicode.ToLower(y.rune):
			return false
		case x.separated != y.separated && i > 0 && unicode.IsDigit(x.rune) && unicode.IsDigit(a[i-1].rune):
			return false
		case x.rune == y.rune || x.hump && y.separated || y.hump && x.separated:
		case x.inSymbol || y.inSymbol:
			return false
		}
	}
	return true
}
