package terms

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Words splits an identifier: "repo.getURL_v2" is repo, get, URL and v2.
func Words(identifier string) []string {
	var words []string
	for run := range strings.FieldsFuncSeq(identifier, func(r rune) bool { return classOf(r) == separator }) {
		for run != "" {
			n := hump(run)
			words, run = append(words, run[:n]), run[n:]
		}
	}
	return words
}

// Sentences splits text after each sentence and line. A full stop inside a
// word, as in "notes.txt", ends nothing.
func Sentences(text string) []string {
	var sentences []string
	add := func(sentence string) {
		sentence = strings.TrimSpace(sentence)
		if sentence != "" {
			sentences = append(sentences, sentence)
		}
	}
	start := 0
	for i, r := range text {
		end := i + utf8.RuneLen(r)
		switch r {
		case '.', '?', '!', ';':
			if end < len(text) && text[end] != ' ' {
				continue
			}
		case '\n', '。', '？', '！', '；':
		default:
			continue
		}
		add(text[start:end])
		start = end
	}
	add(text[start:])
	return sentences
}

// Head returns at most the first n bytes of text, cut between characters.
func Head(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// Ends returns text, or its start and its end if it is longer than n bytes.
// People put their question before or after what they paste.
func Ends(text string, n int) string {
	if len(text) <= n {
		return text
	}
	tail := len(text) - n/2
	for tail < len(text) && !utf8.RuneStart(text[tail]) {
		tail++
	}
	return Head(text, n/2) + "\n" + text[tail:]
}

// Scripts is a set of writing systems.
type Scripts uint16

// scripts are told apart. All others share the next bit.
var scripts = [...]*unicode.RangeTable{
	unicode.Latin, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Cyrillic,
	unicode.Arabic, unicode.Hebrew, unicode.Greek, unicode.Devanagari, unicode.Thai,
}

// ScriptsOf returns the writing systems that each make up a fifth or more of
// the bytes of text's letters.
func ScriptsOf(text string) Scripts {
	var sizes [len(scripts) + 1]int
	total := 0
	for _, r := range text {
		if !unicode.IsLetter(r) {
			continue
		}
		script := 0
		for r >= utf8.RuneSelf && script < len(scripts) && !unicode.Is(scripts[script], r) {
			script++
		}
		sizes[script] += utf8.RuneLen(r)
		total += utf8.RuneLen(r)
	}
	var set Scripts
	for script, size := range sizes {
		if size > 0 && 5*size >= total {
			set |= 1 << script
		}
	}
	return set
}

// Identifiers returns the words of text that look like names in a program: those
// in backticks, and those with an inner underscore, hyphen, dot or capital.
func Identifiers(text string) []string {
	var found []string
	for end := 0; end < len(text); end++ {
		start, plain := end, true
		for ; end < len(text) && inIdentifier[text[end]]; end++ {
			plain = plain && (end == start || text[end] >= 'a') // Most words are ruled out by this.
		}
		if end == start || plain && text[start] != '`' {
			continue
		}
		word := strings.Trim(text[start:end], identifierMarks)
		if word != "" && (text[start] == '`' || strings.ContainsAny(word, "_-.") || hump(word) < len(word)) {
			found = append(found, word)
		}
	}
	return found
}

// identifierMarks may stand in or around a name, beside ASCII's letters and digits.
const identifierMarks = "_-.`"

var inIdentifier = func() (table [256]bool) {
	for r := range rune(utf8.RuneSelf) {
		table[r] = classOf(r) != separator || strings.ContainsRune(identifierMarks, r)
	}
	return table
}()
