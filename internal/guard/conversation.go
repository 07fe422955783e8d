package guard

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"toolsift/internal/schema/jsontree"
)

// conversation answers whether a value was said.
type conversation struct {
	texts   []string        // in lower case
	letters string          // the texts without their spaces
	breaks  []bool          // for each offset in letters, whether a word can start or end there
	numbers map[string]bool // canonical; filled when first needed
	known   map[string]bool // answers for words
}

func newConversation(said []string) *conversation {
	c := &conversation{known: map[string]bool{}}
	for _, text := range said {
		// A tool's result is often JSON, whose escapes hide what it says.
		if strings.Contains(text, `\`) {
			if root, err := jsontree.Parse(text, defaultMaxDepth); err == nil {
				c.addStrings(root)
			}
		}
		c.texts = append(c.texts, lower(text))
	}
	return c
}

func (c *conversation) addStrings(v *jsontree.Value) {
	if v.Key != "" {
		c.texts = append(c.texts, lower(v.Key))
	}
	if v.Kind == jsontree.String {
		c.texts = append(c.texts, lower(v.Text))
	}
	for _, child := range v.Children {
		c.addStrings(child)
	}
}

// lower drops case, and differences of encoding such as full-width digits.
func lower(text string) string { return strings.ToLower(norm.NFKC.String(text)) }

// gives reports whether a scalar occurs in the conversation. A number, quoted
// or not, is compared by value.
func (c *conversation) gives(v *jsontree.Value) bool {
	if number, err := jsontree.Parse(v.Text, 0); err == nil && number.Kind == jsontree.Number {
		if c.hasNumber(number.Text) {
			return true
		}
		if !strings.ContainsAny(number.Text, "eE") {
			return false
		}
	}
	has, ok := c.known[v.Text]
	if !ok {
		has = c.hasWords(strings.Join(strings.Fields(lower(v.Text)), ""))
		c.known[v.Text] = has
	}
	return has
}

func (c *conversation) hasNumber(literal string) bool {
	if c.numbers == nil {
		c.numbers = map[string]bool{}
		for _, text := range c.texts {
			findNumbers(text, func(literal string) { c.numbers[jsontree.CanonicalNumber(literal)] = true })
		}
	}
	return c.numbers[jsontree.CanonicalNumber(literal)]
}

// hasWords reports whether letters occur with a word's edge at both ends.
func (c *conversation) hasWords(letters string) bool {
	if c.breaks == nil {
		c.squeeze()
	}
	for from := 0; letters != ""; from++ {
		i := strings.Index(c.letters[from:], letters)
		if i < 0 {
			return false
		}
		if from += i; c.breaks[from] && c.breaks[from+len(letters)] {
			break
		}
	}
	return true
}

// squeeze fills letters and breaks.
func (c *conversation) squeeze() {
	var letters strings.Builder
	for _, text := range c.texts {
		previous := standalone
		for _, r := range text {
			class := classOf(r)
			if !unicode.IsSpace(r) {
				c.breaks = append(c.breaks, class == standalone || class != previous)
				size, _ := letters.WriteRune(r)
				c.breaks = append(c.breaks, make([]bool, size-1)...)
			}
			previous = class
		}
		letters.WriteByte(' ') // no match spans two texts
		c.breaks = append(c.breaks, true)
	}
	c.letters = letters.String()
}

// runeClass says which neighbours a character forms a word with.
type runeClass int

const (
	standalone runeClass = iota // punctuation, and scripts that do not set words apart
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
