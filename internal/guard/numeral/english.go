package numeral

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// englishIdioms are the pairs of words whose second only looks like a number.
var englishIdioms = strings.Split("no one,any one,every one,which one,this one,that one,the one,another one,other one,"+
	"at once,at first,a second,per second", ",")

var englishValues = func() map[string]int64 {
	values := map[string]int64{"once": 1, "twice": 2, "dozen": 12}
	for _, words := range []string{
		"zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen " +
			"sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety",
		"zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth " +
			"fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth",
	} {
		for i, word := range strings.Fields(words) {
			values[word] = int64(max(i, (i-18)*10))
		}
	}
	return values
}()

// tally adds up a number that is spoken from its largest part to its smallest.
type tally struct {
	total int64 // It sums the groups that a large scale word has closed.
	group int64
}

func (t tally) literal() string { return strconv.FormatInt(t.total+t.group, 10) }

func power(exponent int) int64 {
	n := int64(1)
	for range exponent {
		n *= 10
	}
	return n
}

// findEnglish reads phrases such as "two hundred and twenty-one".
func findEnglish(text string, found func(Number)) {
	const closed = -1
	var (
		t          tally
		start, end int
		room       int64 = closed // The next word must be less than this to continue the number.
	)
	flush := func() {
		if room != closed {
			found(Number{start, end, t.literal()})
		}
		t, room = tally{}, closed
	}
	previous := ""
	for at, word := range englishWords(text) {
		value, isValue := englishValues[word]
		isValue = isValue && !slices.Contains(englishIdioms, previous+" "+word)
		scale := power(scales[word])
		switch {
		case isValue:
			if value >= room {
				flush()
				start = at
			}
			t.group += value
			room = 0
			if value >= 20 {
				room = 10
			}
		case scale > 1 && word != "k" && (room != closed || previous == "a") && t.group < 1000:
			if room == closed {
				start = at
			}
			t.group, room = max(t.group, 1)*scale, 100
			if scale > 100 {
				t = tally{total: t.total + t.group}
			}
		case word != "and" || room != 100:
			flush()
		}
		previous, end = word, at+len(word)
	}
	flush()
}

// englishWords yields the words of a text with their offsets, and an empty word
// for anything but a space or a hyphen between them.
func englishWords(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start := 0
		for i, r := range text + "." {
			if isLetter(r) {
				continue
			}
			if start < i && !yield(start, text[start:i]) || r != ' ' && r != '-' && !yield(i, "") {
				return
			}
			start = i + utf8.RuneLen(r)
		}
	}
}
