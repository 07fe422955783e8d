package guard

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"toolsift/internal/guard/numeral"
	"toolsift/internal/guard/schema/jsontree"
)

// numberIndex has the numbers that texts state.
type numberIndex struct {
	given map[labelled]bool
	// spellings has the only spelling of each canonical number, or "" if there are several.
	spellings map[string]string
}

// labelled is a number that is given for the parameters whose names end in label,
// or for any if label is empty. The number is canonical, or has leading zeros.
type labelled struct{ label, number string }

func newNumberIndex(messages []Message) *numberIndex {
	index := &numberIndex{given: map[labelled]bool{}, spellings: map[string]string{}}
	for _, message := range messages {
		numeral.Find(message.Text, func(n numeral.Number) { index.add(message, n) })
	}
	return index
}

func (x *numberIndex) add(message Message, n numeral.Number) {
	number := jsontree.CanonicalNumber(n.Literal)
	before, after := message.Text[:n.Start], message.Text[n.End:]
	labels := []string{""}
	if message.System && isSmall(number) {
		labels = labelsOf(before, after)
	}
	for _, label := range labels {
		x.given[labelled{label, number}] = true
		if len(n.Literal) >= numeral.LeastGrouped {
			x.given[labelled{label, n.Literal}] = true
		}
	}

	spelling := message.Text[n.Start:n.End]
	previous, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, ".,:"))
	next, _ := utf8.DecodeRuneInString(strings.TrimLeft(after, ".,:"))
	if earlier, ok := x.spellings[number]; ok && earlier != spelling || continuesWord(previous) || continuesWord(next) {
		spelling = ""
	}
	x.spellings[number] = spelling
}

func continuesWord(r rune) bool { return classOf(r) != standalone || strings.ContainsRune("_-+/", r) }

// isSmall reports whether a number is likely to be in any long text by chance.
func isSmall(number string) bool {
	const largest = 100
	n, err := strconv.Atoi(number)
	return err == nil && -largest <= n && n <= largest
}

var defaultWord = regexp.MustCompile(`default|默认|默認|缺省|預設`)

// labelsOf returns what a system prompt gives a number for, from the text around
// it: anything if its clause calls it a default, and otherwise the words just before it.
func labelsOf(before, after string) []string {
	const window, mostWords, clauseEnds = 48, 3, ".,;!?\n。0123456789"
	before, after = before[max(len(before)-window, 0):], after[:min(len(after), window)]
	if end := strings.LastIndexAny(before, clauseEnds); end >= 0 {
		before = before[end:]
	}
	if end := strings.IndexAny(after, clauseEnds); end >= 0 {
		after = after[:end]
	}
	if defaultWord.MatchString(before + " " + after) {
		return []string{""}
	}
	words := strings.FieldsFunc(before, func(r rune) bool { return classOf(r) != letter })
	return words[max(len(words)-mostWords, 0):]
}

// lastWord matches the end of a parameter's name, as in store_id or pageSize.
var lastWord = regexp.MustCompile(`(?:\p{Lu}?\p{Ll}+|\p{Lu}+)$`)

// has reports whether a number is given for the parameter of this name.
func (x *numberIndex) has(number, key string) bool {
	return x.given[labelled{"", number}] || x.given[labelled{strings.ToLower(lastWord.FindString(key)), number}] ||
		x.given[labelled{strings.ToLower(key), number}]
}
