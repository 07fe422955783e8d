package guard

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"toolsift/internal/guard/schema/jsontree"
)

// conversation answers whether and how a value was said. Each of its indexes is
// built when it is first needed.
type conversation struct {
	said      func() []string
	texts     []string          // These are in lower case.
	letters   string            // It is the texts without their spaces.
	breaks    []bool            // For each offset in letters, it says whether a word can start or end there.
	numbers   map[string]bool   // Its keys are canonical.
	spellings map[string]string // It has the only spelling of each canonical number, or "" if there are several.
	known     map[string]bool   // It has the answers so far for words.
}

// load fills texts.
func (c *conversation) load() {
	if c.known != nil {
		return
	}
	c.known = map[string]bool{}
	if c.said == nil {
		return
	}
	for _, text := range c.said() {
		// A tool's result is often JSON, whose escapes hide what it says.
		if strings.Contains(text, `\`) {
			if root, err := jsontree.Parse(text, defaultMaxDepth); err == nil {
				c.addStrings(root)
			}
		}
		c.texts = append(c.texts, lower(text))
	}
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
	c.load()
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

// spellsOnlyAs reports whether the conversation has a number as this literal,
// and in no other form: not as 007, 7.0, seven or a part of A-7.
func (c *conversation) spellsOnlyAs(literal string) bool {
	c.load()
	if c.spellings == nil {
		c.spellings = map[string]string{}
		for _, text := range c.texts {
			c.addSpellings(text)
		}
	}
	return c.spellings[jsontree.CanonicalNumber(literal)] == literal
}

func (c *conversation) addSpellings(text string) {
	add := func(literal, spelling string) {
		number := jsontree.CanonicalNumber(literal)
		if earlier, ok := c.spellings[number]; ok && earlier != spelling {
			spelling = ""
		}
		c.spellings[number] = spelling
	}
	endsWord := func(r rune) bool { return classOf(r) == standalone && !strings.ContainsRune("_-+/.,:", r) }
	for word := range strings.FieldsFuncSeq(text, endsWord) {
		word = strings.Trim(word, ".,:")
		findNumerals(word, func(start int, literal string) {
			add(literal, word)
			if isNegated(word[:start]) {
				add("-"+literal, word)
			}
		})
	}
	inWords := func(_ int, literal string) { add(literal, "") }
	findEnglish(text, inWords)
	findChinese(text, inWords)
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
		from += i
		if c.breaks[from] && c.breaks[from+len(letters)] {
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
		letters.WriteByte(' ') // No match may span two texts.
		c.breaks = append(c.breaks, true)
	}
	c.letters = letters.String()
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
