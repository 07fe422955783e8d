package jsontree

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// Errors that callers tell apart from other bad syntax.
var (
	ErrTruncated = errors.New("the text ends before the JSON does")
	ErrLimit     = errors.New("past a limit")
)

// maxValues bounds a tree's memory. It is more than a model can write in a reply.
const maxValues = 250_000

// Parse reads a text that is exactly one JSON value. It refuses repeated keys
// and invalid UTF-8, which parsers read in different ways.
func Parse(text string, maxDepth int) (*Value, error) {
	p := parser{text: text, maxDepth: maxDepth}
	root, err := p.value(nil, 0)
	if err != nil {
		return nil, err
	}
	p.skipSpace()
	if p.pos < len(text) {
		return nil, p.unexpected("nothing after the value")
	}
	return root, nil
}

// Scan finds the end of the JSON value that text starts with. It forgives
// trailing commas, line breaks and tabs that are unescaped in a string or escaped
// outside one, and returns the edits that correct them.
func Scan(text string, maxDepth int) (end int, fixes []Edit, err error) {
	p := parser{text: text, maxDepth: maxDepth, forgiving: true}
	_, err = p.value(nil, 0)
	return p.pos, p.fixes, err
}

// MemoryFor returns an upper bound of the bytes that the tree of text takes,
// without parsing it.
func MemoryFor(text string) int {
	const perValue = int(unsafe.Sizeof(Value{}) + 3*unsafe.Sizeof(&Value{}))
	values := 1 + strings.Count(text, ",") + strings.Count(text, "[") + strings.Count(text, "{")
	return min(values, maxValues)*perValue + len(text)
}

type parser struct {
	text      string
	pos       int
	maxDepth  int
	forgiving bool
	fixes     []Edit
	values    int
	spare     []Value  // Values are allocated in batches.
	open      []*Value // These are the children so far of all unclosed containers.
}

func (p *parser) value(parent *Value, depth int) (*Value, error) {
	p.values++
	if p.values > maxValues {
		return nil, fmt.Errorf("%w: more than %d values", ErrLimit, maxValues)
	}
	if len(p.text) > math.MaxInt32 {
		return nil, fmt.Errorf("%w: larger than 2 GiB", ErrLimit)
	}
	if len(p.spare) == 0 {
		p.spare = make([]Value, min(3+p.values, 256))
	}
	v := &p.spare[0]
	p.spare = p.spare[1:]

	p.skipSpace()
	v.Parent, v.Start = parent, int32(p.pos)
	var err error
	switch p.peek() {
	case '{':
		v.Kind = Object
		err = p.children(v, '}', depth+1)
	case '[':
		v.Kind = Array
		err = p.children(v, ']', depth+1)
	case '"':
		v.Kind = String
		v.Text, err = p.quoted()
	case 't':
		v.Kind, v.Text, err = Boolean, "true", p.word("true")
	case 'f':
		v.Kind, v.Text, err = Boolean, "false", p.word("false")
	case 'n':
		v.Kind, v.Text, err = Null, "null", p.word("null")
	default:
		v.Kind = Number
		v.Text, err = p.number()
	}
	v.End = int32(p.pos)
	return v, err
}

func (p *parser) children(v *Value, closer byte, depth int) error {
	if depth > p.maxDepth {
		return fmt.Errorf("%w: nested more than %d levels deep", ErrLimit, p.maxDepth)
	}
	p.pos++
	p.skipSpace()
	first := len(p.open)
	var keys keySet
	for closed := p.take(closer); !closed; {
		var child *Value
		var err error
		if v.Kind == Object {
			child, err = p.member(v, depth)
		} else {
			child, err = p.value(v, depth)
		}
		if err != nil {
			return err
		}
		if v.Kind == Object && !keys.add(child.Key, p.open[first:]) {
			return fmt.Errorf("the key %.60q is repeated at byte %d", child.Key, child.KeyStart)
		}
		child.Index = int32(len(p.open) - first)
		p.open = append(p.open, child)
		if closed, err = p.separator(closer); err != nil {
			return err
		}
	}
	v.Children = append(v.Children, p.open[first:]...)
	p.open = p.open[:first]
	return nil
}

// separator reads what follows a child, and reports whether it was the closer.
func (p *parser) separator(closer byte) (closed bool, err error) {
	p.skipSpace()
	if p.take(closer) {
		return true, nil
	}
	comma := int32(p.pos)
	if !p.take(',') {
		return false, p.unexpected("a comma or " + string(closer))
	}
	p.skipSpace()
	if p.forgiving && p.take(closer) {
		p.fixes = append(p.fixes, Edit{Start: comma, End: comma + 1})
		return true, nil
	}
	return false, nil
}

// keySet holds an object's keys once they are too many to search.
type keySet map[string]bool

// add reports whether key is new among the earlier members.
func (s *keySet) add(key string, earlier []*Value) bool {
	const maxSearched = 16
	if len(earlier) < maxSearched {
		return !slices.ContainsFunc(earlier, func(v *Value) bool { return v.Key == key })
	}
	if *s == nil {
		*s = keySet{}
		for _, member := range earlier {
			(*s)[member.Key] = true
		}
	}
	isNew := !(*s)[key]
	(*s)[key] = true
	return isNew
}

func (p *parser) member(object *Value, depth int) (*Value, error) {
	start := p.pos
	if p.peek() != '"' {
		return nil, p.unexpected("a key in double quotes")
	}
	key, err := p.quoted()
	if err != nil {
		return nil, err
	}
	end := p.pos
	p.skipSpace()
	if !p.take(':') {
		return nil, p.unexpected("a colon")
	}
	v, err := p.value(object, depth)
	if err != nil {
		return nil, err
	}
	v.Key, v.KeyStart, v.KeyEnd = key, int32(start), int32(end)
	return v, nil
}

// quoted reads the string at the position and returns its content.
func (p *parser) quoted() (string, error) {
	start, firstFix := p.pos, len(p.fixes)
	escaped := false
	for p.pos++; !p.take('"'); {
		c := p.peek()
		switch {
		case c == '\\':
			escaped = true
			if err := p.escape(); err != nil {
				return "", err
			}
		case c >= ' ':
			p.pos++
		case p.forgiving && (c == '\n' || c == '\r' || c == '\t'):
			p.fixes = append(p.fixes, Edit{Start: int32(p.pos), End: int32(p.pos) + 1, Text: spaceEscapes[c]})
			p.pos++
		default:
			return "", p.unexpected("an escape in place of a control character")
		}
	}
	literal := p.text[start:p.pos]
	if !utf8.ValidString(literal) {
		return "", fmt.Errorf("the string at byte %d is not valid UTF-8", start)
	}
	if !escaped || len(p.fixes) > firstFix { // Scan's callers parse again after fixing.
		return literal[1 : len(literal)-1], nil
	}
	var content string
	err := json.Unmarshal([]byte(literal), &content)
	return content, err
}

var spaceEscapes = [...]string{'\n': `\n`, '\r': `\r`, '\t': `\t`}

func (p *parser) escape() error {
	p.pos++
	if p.takeAny(`"\/bfnrt`) {
		return nil
	}
	if !p.take('u') {
		return p.unexpected(`a valid escape (write a backslash as \\)`)
	}
	for range 4 {
		if !p.takeAny("0123456789abcdefABCDEF") {
			return p.unexpected("a hexadecimal digit")
		}
	}
	return nil
}

func (p *parser) number() (string, error) {
	start := p.pos
	p.take('-')
	if !p.take('0') && !p.digits() {
		return "", p.unexpected("a value")
	}
	if p.take('.') && !p.digits() {
		return "", p.unexpected("a digit")
	}
	if p.take('e') || p.take('E') {
		p.takeAny("+-")
		if !p.digits() {
			return "", p.unexpected("a digit")
		}
	}
	literal := p.text[start:p.pos]
	if !NumberInRange(literal) {
		return "", fmt.Errorf("%w: the number at byte %d has more than %d characters or an exponent beyond %d",
			ErrLimit, start, maxNumberLength, maxExponent)
	}
	return literal, nil
}

func (p *parser) digits() bool {
	start := p.pos
	for c := p.peek(); '0' <= c && c <= '9'; c = p.peek() {
		p.pos++
	}
	return p.pos > start
}

func (p *parser) word(word string) error {
	for i := range len(word) {
		if !p.take(word[i]) {
			return p.unexpected(word + " or a string in double quotes")
		}
	}
	return nil
}

func (p *parser) skipSpace() {
	for {
		switch c := p.peek(); {
		case c == ' ' || c == '\n' || c == '\t' || c == '\r':
			p.pos++
		case c == '\\' && p.forgiving && p.pos+1 < len(p.text) && strings.IndexByte("nrt", p.text[p.pos+1]) >= 0:
			p.fixes = append(p.fixes, Edit{Start: int32(p.pos), End: int32(p.pos) + 2})
			p.pos += 2
		default:
			return
		}
	}
}

// peek returns the next byte, or zero at the end.
func (p *parser) peek() byte {
	if p.pos < len(p.text) {
		return p.text[p.pos]
	}
	return 0
}

func (p *parser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.pos++
	return true
}

func (p *parser) takeAny(set string) bool {
	return strings.IndexByte(set, p.peek()) >= 0 && p.take(p.peek())
}

func (p *parser) unexpected(want string) error {
	if p.pos == len(p.text) {
		return ErrTruncated
	}
	return fmt.Errorf("expected %s at byte %d, before %.20q", want, p.pos, p.text[p.pos:])
}
