// Package numeral owns the finding of numbers in prose: in digits, in English and
// in Chinese. Most of that work is to tell a number from a word that only looks
// like one, which libraries that convert a lone numeral leave to their caller.
package numeral

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Number is one number that a text states.
type Number struct {
	// Start and End bound its bytes in the text.
	Start, End int
	// Literal is its value in decimal, with any leading zeros and maybe an exponent.
	Literal string
}

// Find reports each number of a text that is in lower case and in Unicode's NFKC.
// Where a phrase has two readings, it reports both.
func Find(text string, report func(Number)) {
	found := func(n Number) {
		report(n)
		if sign := minusSign(text[:n.Start]); sign != "" {
			report(Number{n.Start - len(sign), n.End, "-" + n.Literal})
		}
	}
	findEnglish(text, found)
	groups := digitGroups{text: text}
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if !isDigit(r) && !isChinese(r) {
			at += size
			continue
		}
		end := readChinese(text, at, found)
		if end == at {
			end = readDigits(text, at, found)
			groups.add(at, end, report)
		}
		at = end
	}
}

// minusSign returns the minus sign that a text ends in, if that is not the hyphen
// of a range or a date.
func minusSign(before string) string {
	for _, sign := range []string{"-", "−"} {
		if rest, ok := strings.CutSuffix(before, sign); ok {
			if r := lastRune(rest); !isDigit(r) && !isLetter(r) {
				return sign
			}
		}
	}
	for _, word := range []string{"minus ", "negative ", "负", "負", "零下"} {
		if strings.HasSuffix(before, word) {
			return word
		}
	}
	return ""
}

// scales gives the power of ten that a word multiplies by.
var scales = map[string]int{"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "k": 3}

var (
	decimal   = regexp.MustCompile(`^(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?`)
	scaleWord = regexp.MustCompile(`^ ?(?:hundred|thousand|million|billion|k)\b`)
)

// readDigits reads the number in digits at start, and returns its end.
func readDigits(text string, start int, found func(Number)) (end int) {
	match := decimal.FindString(text[start:])
	end = start + len(match)
	literal := strings.ReplaceAll(match, ",", "")
	found(Number{start, end, literal})
	if scale := scaleWord.FindString(text[end:]); scale != "" {
		found(Number{start, end + len(scale), literal + "e" + strconv.Itoa(scales[strings.TrimSpace(scale)])})
	}
	// "100,200" may be a list; "1,200" and "100,000" are not.
	if strings.Index(match, ",") == 3 && !strings.Contains(match, ",0") {
		for part := range strings.SplitSeq(match, ",") {
			found(Number{start, end, part})
		}
	}
	return end
}

// LeastGrouped is the fewest digits of a number that is written in groups, as
// those of telephones and cards are.
const LeastGrouped = 7

// digitGroups joins the groups of a number such as (415) 555-2671.
type digitGroups struct {
	text   string
	groups []Number // These are the latest groups that adjoin.
}

// add reports each number that ends with this group. It may start at any earlier
// one, since the first may be a country's code.
func (d *digitGroups) add(start, end int, report func(Number)) {
	const maxGroups = 8
	digits := d.text[start:end]
	if last := len(d.groups) - 1; last >= 0 {
		if gap := d.text[d.groups[last].End:start]; len(gap) > 2 || strings.Trim(gap, " -()") != "" {
			d.groups = d.groups[:0]
		}
	}
	if strings.ContainsAny(digits, ".,") {
		d.groups = d.groups[:0]
		return
	}
	joined := digits
	for i := len(d.groups) - 1; i >= max(len(d.groups)-maxGroups, 0); i-- {
		if joined = d.groups[i].Literal + joined; len(joined) >= LeastGrouped {
			report(Number{d.groups[i].Start, end, joined})
		}
	}
	d.groups = append(d.groups, Number{start, end, digits})
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isLetter(r rune) bool {
	if r < utf8.RuneSelf {
		return 'a' <= r && r <= 'z'
	}
	return unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic)
}

func firstRune(text string) rune {
	r, _ := utf8.DecodeRuneInString(text)
	return r
}

func lastRune(text string) rune {
	r, _ := utf8.DecodeLastRuneInString(text)
	return r
}
