package guard

import (
	"index/suffixarray"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// wordIndex finds words in texts, however either is spaced.
type wordIndex struct {
	letters *suffixarray.Index // It holds the texts without their spaces.
	breaks  []bool             // For each offset in letters, it says whether a word can start or end there.
	known   map[string]bool    // It has the answers so far.
}

func newWordIndex(messages []Message) *wordIndex {
	var letters []byte
	var breaks []bool
	for _, message := range messages {
		previous := standalone
		for _, r := range message.Text {
			class := classOf(r)
			if !unicode.IsSpace(r) {
				letters = utf8.AppendRune(letters, r)
				breaks = append(breaks, class == standalone || class != previous)
				breaks = append(breaks, make([]bool, len(letters)-len(breaks))...)
			}
			previous = class
		}
		letters, breaks = append(letters, ' '), append(breaks, true) // No match may span two texts.
	}
	return &wordIndex{letters: suffixarray.New(letters), breaks: breaks, known: map[string]bool{}}
}

// These match a Chinese place name with the word for its rank, such as 上海市, and that word alone.
var (
	division = regexp.MustCompile(`(\p{Han}{2,8}?)(` + ranks + `)`)
	rank     = regexp.MustCompile(`^(?:` + ranks + `)`)
)

const ranks = `特别行政区|自治区|省|市|区|區|县|縣`

// has reports whether the words of a lower-case text occur. A Chinese place may
// occur without its rank, but not with another: 吉林市 is not 吉林省.
func (w *wordIndex) has(text string) bool {
	text = strings.Join(strings.Fields(text), "")
	found, ok := w.known[text]
	if ok || text == "" {
		return found || text == ""
	}
	found = w.endsOf(text) != nil
	if places := division.FindAllStringSubmatch(text, -1); !found && places != nil {
		last := places[len(places)-1]
		found = slices.ContainsFunc(w.endsOf(division.ReplaceAllString(text, "$1")), func(end int) bool {
			said := rank.Find(w.letters.Bytes()[end:])
			return said == nil || string(said) == last[2]
		})
	}
	w.known[text] = found
	return found
}

// endsOf returns where letters end, each time that they occur with a word's edge on both sides.
func (w *wordIndex) endsOf(letters string) []int {
	var ends []int
	for _, start := range w.letters.Lookup([]byte(letters), -1) {
		if end := start + len(letters); w.breaks[start] && w.breaks[end] {
			ends = append(ends, end)
		}
	}
	return ends
}

// runeClass says which neighbours a character forms a word with.
type runeClass int

const (
	standalone runeClass = iota // It is punctuation, or of a script that does not set words apart.
	letter
	digit
)

func classOf(r rune) runeClass {
	switch {
	case unicode.IsDigit(r):
		return digit
	case unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic):
		return letter
	}
	return standalone
}
