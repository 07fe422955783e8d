// Package terms turns text into the terms that keyword ranking compares: it
// splits identifiers, stems English, drops words that say nothing, and cuts
// scripts that are written without spaces into pairs of characters.
package terms

import (
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"
)

// Term identifies a stem by its hash, so that no index keeps a user's text.
type Term uint32

// maxWord is the length in bytes past which a run of letters is data, not a word.
const maxWord = 48

// Exact returns the term for s as it stands, neither split nor stemmed.
func Exact(s string) Term { return Term(xxh3.HashString(s)) | 1 }

// Of returns the terms of text, in order and with repeats.
func Of(text string) []Term {
	list := make([]Term, 0, len(text)/6)
	Each(text, func(term Term, _ string) { list = append(list, term) })
	return list
}

// Each calls visit with every term of text and the word that it came from.
// A word such as "GitHub" or "mp3" counts both in parts and whole. Numbers do not count.
func Each(text string, visit func(term Term, word string)) {
	eachRun(norm.NFKC.String(text), func(run string, of class) {
		if of == unspaced {
			eachPair(run, visit)
			return
		}
		for rest := run; rest != ""; {
			part := rest[:hump(rest[:digitEdge(rest)])]
			if term := stem(part); term != 0 && len(part) < len(run) {
				visit(term, part)
			}
			rest = rest[len(part):]
		}
		if term := stem(run); term != 0 {
			visit(term, run)
		}
	})
}

// class is the part that a character plays in splitting text.
type class uint8

const (
	separator class = iota
	spaced          // This is a digit, or a letter of a script that puts spaces between words.
	unspaced        // This is a letter of a script that does not, or that joins particles to words.
)

func classOf(r rune) class {
	switch {
	case r < utf8.RuneSelf:
		if 'a' <= r|0x20 && r|0x20 <= 'z' || isDigit(r) {
			return spaced
		}
		return separator
	case 0x4E00 <= r && r <= 0x9FFF, r == 'ー':
		return unspaced
	case !unicode.IsLetter(r) && !unicode.In(r, unicode.Mn, unicode.Mc), unicode.Is(unicode.Variation_Selector, r):
		return separator
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspaced
	}
	return spaced
}

// eachRun visits each longest run of letters of one class.
func eachRun(text string, visit func(run string, of class)) {
	start, current := 0, separator
	for i, r := range text {
		if next := classOf(r); next != current {
			if current != separator {
				visit(text[start:i], current)
			}
			start, current = i, next
		}
	}
	if current != separator {
		visit(text[start:], current)
	}
}

// eachPair visits the overlapping pairs of characters in run, or its only character.
func eachPair(run string, visit func(Term, string)) {
	_, first := utf8.DecodeRuneInString(run)
	if first == len(run) {
		visit(Exact(run), run)
	}
	for first < len(run) {
		_, second := utf8.DecodeRuneInString(run[first:])
		if pair := run[:first+second]; !stopWords[pair] {
			visit(Exact(pair), pair)
		}
		run, first = run[first:], second
	}
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

// digitEdge returns where run first changes between letters and digits.
func digitEdge(run string) int {
	for i := range len(run) {
		if isDigit(rune(run[i])) != isDigit(rune(run[0])) {
			return i
		}
	}
	return len(run)
}

// hump returns the length of the first word of a camel-case run:
// "get" of "getURL", "HTTP" of "HTTPServer", all of "URLs".
func hump(run string) int {
	var previous rune
	for i, r := range run {
		if i > 0 && unicode.IsUpper(r) {
			rest := run[i+utf8.RuneLen(r):]
			next, _ := utf8.DecodeRuneInString(rest)
			if unicode.IsLower(previous) || unicode.IsLower(next) && rest != "s" {
				return i
			}
		}
		previous = r
	}
	return len(run)
}

// stems remembers recent words, as stemming costs fifty times a look-up.
// A slot holds half of a word's hash above its term.
var stems [1 << 16]atomic.Uint64

// stem returns the term of one word, or 0 if the word says nothing.
func stem(word string) Term {
	if len(word) < 2 || len(word) > maxWord {
		return 0
	}
	if digitEdge(word) < len(word) {
		return Exact(strings.ToLower(word))
	}
	if isDigit(rune(word[0])) {
		return 0
	}
	hash := xxh3.HashString(word)
	slot := &stems[hash%uint64(len(stems))]
	if known := slot.Load(); known>>32 == hash>>32 {
		return Term(known)
	}
	var term Term
	word = strings.ToLower(word)
	if !stopWords[word] {
		term = Exact(english.Stem(word, true))
	}
	slot.Store(hash>>32<<32 | uint64(term))
	return term
}

// stopWords leaves out "on", "off", "up", "down" and "out", which tell tools apart.
var stopWords = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`
		a about after again all also am an and any are as at be because been before being both but by
		can could did do does doing don each for from had has have having he hello her here hers hey hi him his how
		if in into is it its just kindly let like ll may me might more most much must my need no nor not now
		of ok okay once only or other our ours own please re shall she should so some such sure
		than thank thanks that the their them then there these they this those through to too us ve very
		want was we were what when where which while who whom why will with would yes you your yours
		一个 一下 一些 什么 你好 您好 可以 如何 帮我 帮忙 怎么 我们 我想 我的 我要 我需 是否 能否 请帮 请问 谢谢 这个 那个 需要
		して した します しま ます です くだ ださ さい する`) {
		set[word] = true
	}
	return set
}()
