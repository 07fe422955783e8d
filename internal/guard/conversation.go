package guard

import (
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"toolsift/internal/guard/numeral"
	"toolsift/internal/guard/schema/jsontree"
)

// Message is the text of one message of a conversation.
type Message struct {
	Text   string
	System bool // It is the application's prompt, and not said by anyone in the conversation.
}

// Conversation answers whether and how a value was said. Each of its indexes is
// built once, when it is first needed, so one Conversation serves all the calls of
// a request.
type Conversation struct {
	words   func() *wordIndex
	numbers func() *numberIndex
}

// NewConversation returns the conversation that said gives. It calls said at most once.
func NewConversation(said func() []Message) *Conversation {
	messages := sync.OnceValue(func() []Message { return normalize(said()) })
	return &Conversation{
		words:   sync.OnceValue(func() *wordIndex { return newWordIndex(messages()) }),
		numbers: sync.OnceValue(func() *numberIndex { return newNumberIndex(messages()) }),
	}
}

// normalize returns the messages in lower case. A tool's result is often JSON,
// whose escapes hide what it says, so its strings are added as well.
func normalize(messages []Message) []Message {
	var all []Message
	for _, message := range messages {
		add := func(text string) { all = append(all, Message{Text: lower(text), System: message.System}) }
		if strings.Contains(message.Text, `\`) {
			if root, err := jsontree.Parse(message.Text, defaultMaxDepth); err == nil {
				eachString(root, add)
			}
		}
		add(message.Text)
	}
	return all
}

func eachString(v *jsontree.Value, visit func(string)) {
	if v.Key != "" {
		visit(v.Key)
	}
	if v.Kind == jsontree.String {
		visit(v.Text)
	}
	for _, child := range v.Children {
		eachString(child, visit)
	}
}

// lower drops case, and differences of encoding such as full-width digits.
func lower(text string) string { return strings.ToLower(norm.NFKC.String(text)) }

var (
	groupedDigits = regexp.MustCompile(`^\+?[\d ()-]+$`)
	nonDigits     = regexp.MustCompile(`\D`)
)

// gives reports whether a scalar occurs in the conversation. A number, quoted or
// not, is compared by value, and a long one however its digits are grouped.
func (c *Conversation) gives(v *jsontree.Value) bool {
	parameter := v
	for parameter.Parent.Kind == jsontree.Array {
		parameter = parameter.Parent
	}
	if number, err := jsontree.Parse(v.Text, 0); err == nil && number.Kind == jsontree.Number {
		has := c.numbers().has(jsontree.CanonicalNumber(number.Text), parameter.Key)
		if has || !strings.ContainsAny(number.Text, "eE") {
			return has
		}
	}
	if groupedDigits.MatchString(v.Text) {
		if digits := nonDigits.ReplaceAllString(v.Text, ""); len(digits) >= numeral.LeastGrouped && c.numbers().has(digits, parameter.Key) {
			return true
		}
	}
	return c.words().has(lower(v.Text))
}

// spellsOnlyAs reports whether the conversation has a number as this literal,
// and in no other form: not as 007, 7.0, seven or a part of A-7.
func (c *Conversation) spellsOnlyAs(literal string) bool {
	return c.numbers().spellings[jsontree.CanonicalNumber(literal)] == literal
}
