package guard

import (
	"iter"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// findNumbers reports each number that a lower-case text states, as a decimal
// literal. Where a phrase has two readings, it reports both.
func findNumbers(text string, report func(literal string)) {
	found := func(start int, literal string) {
		report(literal)
		if isNegated(text[:start]) {
			report("-" + literal)
		}
	}
	findNumerals(text, found)
	findEnglish(text, found)
	findChinese(text, found)
}

// isNegated reports whether a text ends in a minus sign, and not in the hyphen
// of a range or a date.
func isNegated(before string) bool {
	for _, sign := range []string{"-", "−"} {
		if rest, ok := strings.CutSuffix(before, sign); ok {
			r, _ := utf8.DecodeLastRuneInString(rest)
			return classOf(r) == standalone
		}
	}
	for _, word := range []string{"minus ", "negative ", "负", "負", "零下"} {
		if strings.HasSuffix(before, word) {
			return true
		}
	}
	return false
}

// scales gives the power of ten that a word multiplies by.
var scales = map[string]int{
	"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "k": 3,
	"百": 2, "千": 3, "万": 4, "萬": 4, "百万": 6, "千万": 7, "亿": 8, "億": 8,
}

var (
	numeral   = regexp.MustCompile(`^(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?`)
	scaleWord = regexp.MustCompile(`^ ?(?:(?:hundred|thousand|million|billion|k)\b|[百千]万|[百千万萬亿億])`)
)

func findNumerals(text string, found func(start int, literal string)) {
	for start := 0; ; {
		skip := strings.IndexAny(text[start:], "0123456789")
		if skip < 0 {
			return
		}
		start += skip
		match := numeral.FindString(text[start:])
		literal := strings.ReplaceAll(match, ",", "")
		found(start, literal)
		if scale := scaleWord.FindString(text[start+len(match):]); scale != "" {
			found(start, literal+"e"+strconv.Itoa(scales[strings.TrimSpace(scale)]))
		}
		// "100,200" may be a list; "1,200" and "100,000" are not.
		if strings.Index(match, ",") == 3 && !strings.Contains(match, ",0") {
			for part := range strings.SplitSeq(match, ",") {
				found(start, part)
			}
		}
		start += len(match)
	}
}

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
func findEnglish(text string, found func(start int, literal string)) {
	const closed = -1
	var (
		t     tally
		start int
		room  int64 = closed // The next word must be less than this to continue the number.
	)
	flush := func() {
		if room != closed {
			found(start, t.literal())
		}
		t, room = tally{}, closed
	}
	previous := ""
	for at, word := range englishWords(text) {
		value, isValue := englishValues[word]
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
		previous = word
	}
	flush()
}

// englishWords yields the words of a text with their offsets, and an empty word
// for anything but a space or a hyphen between them.
func englishWords(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start := 0
		for i, r := range text + "." {
			if classOf(r) == letter {
				continue
			}
			if start < i && !yield(start, text[start:i]) || r != ' ' && r != '-' && !yield(i, "") {
				return
			}
			start = i + utf8.RuneLen(r)
		}
	}
}

var (
	chineseDigits = map[rune]int64{
		'零': 0, '〇': 0, '一': 1, '二': 2, '两': 2, '兩': 2, '俩': 2, '三': 3, '四': 4, '五': 5, '六': 6, '七': 7, '八': 8, '九': 9,
	}
	chineseUnits = map[rune]int64{'十': 10, '百': 100, '千': 1000, '万': 1e4, '萬': 1e4, '亿': 1e8, '億': 1e8}
)

// findChinese reads each run of Chinese numerals.
func findChinese(text string, found func(start int, literal string)) {
	var run []rune
	start := 0
	for i, r := range text + "." {
		if r >= '〇' {
			if _, isDigit := chineseDigits[r]; isDigit || chineseUnits[r] > 0 {
				if len(run) == 0 {
					start = i
				}
				run = append(run, r)
				continue
			}
		}
		for _, literal := range readChinese(run) {
			found(start, literal)
		}
		run = run[:0]
	}
}

// readChinese returns the readings of a run: 二十一, 一万五 and 二〇二七 have one,
// while 三四 is also "three or four".
func readChinese(run []rune) []string {
	const maxRun = 32
	if len(run) == 0 || len(run) > maxRun || chineseUnits[run[0]] > 10 {
		return nil // Words such as 千万 and 百度 state no number.
	}
	var (
		t              tally
		digits         string
		pending, place int64 // These are the last digit and the unit just before it.
	)
	for _, r := range run {
		unit := chineseUnits[r]
		switch {
		case unit == 0:
			pending = chineseDigits[r]
			if pending == 0 {
				place = 0
			}
			digits += strconv.FormatInt(pending, 10)
			continue
		case unit < 1e4:
			t.group += max(pending, 1) * unit
		case t.total < unit:
			t = tally{total: (t.total + t.group + pending) * unit}
		default:
			t = tally{total: t.total + (t.group+pending)*unit}
		}
		pending, place = 0, unit
	}
	switch {
	case len(digits) < len(run):
		t.group += pending * max(place/10, 1)
		return []string{t.literal()}
	case len(digits) == 2:
		return []string{digits, digits[:1], digits[1:]}
	}
	return []string{digits}
}
