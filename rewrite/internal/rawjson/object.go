package rawjson

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// Object is a JSON object cut at its members, so that one can be replaced
// while every other byte, white space included, stays as it was.
type Object struct {
	open, close string
	members     []member
	// Values is about how many JSON values were scanned: it counts their commas.
	Values int
}

// member is the text head+value+tail between two commas.
type member struct {
	key, head string
	value     Pieces
	tail      string
}

// MaxMembers bounds the keys at the top of a request, where an API has some dozens.
const MaxMembers = 10_000

// These are the errors of a body that is past a limit.
var (
	ErrTooDeep = errors.New("too deep")
	ErrTooWide = errors.New("too wide")
)

// Cut validates body and copies it into an object. For each member it
// first asks known for the value that rest begins with, and the number of its commas.
// A value that known returns is trusted, and neither scanned nor copied. rest is the
// memory of body.
func Cut(body []byte, depth int, known func(key, rest string) (Pieces, int)) (*Object, error) {
	text := unsafe.String(unsafe.SliceData(body), len(body)) // cloned wherever it is kept
	o, end, err := cutObject(text, depth, known)
	if err != nil {
		return nil, err
	}
	if next := skipSpace(text, end); next < len(text) {
		return nil, unexpected(text, next)
	}
	o.close += text[end:]
	return o, nil
}

// CutValue is like Cut for the object that opens text, whatever follows it. known may be nil.
func CutValue(text string, depth int, known func(key, rest string) (Pieces, int)) (*Object, error) {
	if known == nil {
		known = func(string, string) (Pieces, int) { return nil, 0 }
	}
	o, _, err := cutObject(text, depth, known)
	return o, err
}

// cutObject also returns where the object ends.
func cutObject(text string, depth int, known func(key, rest string) (Pieces, int)) (*Object, int, error) {
	i := skipSpace(text, 0)
	if !strings.HasPrefix(text[i:], "{") {
		return nil, 0, errors.New("it is not an object")
	}
	i++
	o := &Object{open: strings.Clone(text[:i])}
	if end := skipSpace(text, i); strings.HasPrefix(text[end:], "}") {
		o.open, i = strings.Clone(text[:end]), end
	}
	for more := !strings.HasPrefix(text[i:], "}"); more; {
		if len(o.members) == MaxMembers {
			return nil, 0, ErrTooWide
		}
		key, start, err := cutKey(text, i)
		if err != nil {
			return nil, 0, err
		}
		value, commas := known(key, text[start:])
		if value == nil {
			var raw string
			if raw, commas, err = scanValue(text, start, depth-1); err != nil {
				return nil, 0, fmt.Errorf("in %.40q: %w", key, err)
			}
			value = Pieces{strings.Clone(raw)}
		}
		o.Values += commas + 1
		after := start + value.Len()
		end := skipSpace(text, after)
		o.members = append(o.members, member{key, strings.Clone(text[i:start]), value, strings.Clone(text[after:end])})
		if i, more = end, strings.HasPrefix(text[end:], ","); more {
			i++
		}
	}
	if !strings.HasPrefix(text[i:], "}") {
		return nil, 0, unexpected(text, i)
	}
	o.close = "}"
	return o, i + 1, nil
}

// cutKey reads a key and its colon, and returns where the value starts.
func cutKey(text string, i int) (key string, value int, err error) {
	if i = skipSpace(text, i); !strings.HasPrefix(text[i:], `"`) {
		return "", 0, unexpected(text, i)
	}
	quoted, _, err := scanValue(text, i, 0)
	if err != nil {
		return "", 0, err
	}
	if i = skipSpace(text, i+len(quoted)); !strings.HasPrefix(text[i:], ":") {
		return "", 0, unexpected(text, i)
	}
	return strings.Clone(gjson.Parse(quoted).Str), skipSpace(text, i+1), nil
}

// scanValue returns the valid JSON value that starts at i, and the
// number of commas between its parts.
func scanValue(text string, i, depth int) (value string, commas int, err error) {
	end, commas, err := skipValue(text, i, depth)
	if err != nil {
		return "", 0, err
	}
	if !gjson.Valid(text[i:end]) {
		return "", 0, fmt.Errorf("the value at byte %d is malformed", i)
	}
	return text[i:end], commas, nil
}

// skipValue returns the end of the value that starts at i, and the number of
// commas between its parts. It matches quotes and brackets, without recursion,
// and checks nothing else.
func skipValue(text string, i, maxDepth int) (end, commas int, err error) {
	for depth := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			if i = closingQuote(text, i); i < 0 {
				return 0, 0, unexpected(text, len(text))
			}
			if depth == 0 {
				return i + 1, 0, nil
			}
		case '{', '[':
			if depth++; depth > maxDepth {
				return 0, 0, ErrTooDeep
			}
		case '}', ']':
			if depth == 0 {
				return i, 0, nil
			}
			if depth--; depth == 0 {
				return i + 1, commas, nil
			}
		case ',':
			commas++
			fallthrough
		case ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i, 0, nil
			}
		}
	}
	return 0, 0, unexpected(text, i)
}

// closingQuote returns the position of the quote that ends the string opened
// at i, or -1.
func closingQuote(text string, i int) int {
	for {
		n := strings.IndexByte(text[i+1:], '"')
		if n < 0 {
			return -1
		}
		i += 1 + n
		escapes := 0
		for text[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}

func skipSpace(text string, i int) int {
	for i < len(text) && (text[i] == ' ' || text[i] == '\n' || text[i] == '\t' || text[i] == '\r') {
		i++
	}
	return i
}

func unexpected(text string, i int) error {
	if i >= len(text) {
		return errors.New("it ends too early")
	}
	return fmt.Errorf("unexpected %q at byte %d", text[i:i+1], i)
}

// index finds the last member named key, which is the one that upstreams read.
func (o *Object) index(key string) int {
	for i, m := range slices.Backward(o.members) {
		if m.key == key {
			return i
		}
	}
	return -1
}

// Get returns the value of key. It has to copy a value that is in pieces, as a history is.
func (o *Object) Get(key string) gjson.Result {
	if i := o.index(key); i >= 0 {
		return gjson.Parse(o.members[i].value.String())
	}
	return gjson.Result{}
}

// IsArray reports whether the value of key is an array.
func (o *Object) IsArray(key string) bool {
	i := o.index(key)
	return i >= 0 && strings.HasPrefix(o.members[i].value[0], "[")
}

// Set replaces the value of key, or adds it at the end.
func (o *Object) Set(key, value string) { o.set(key, Pieces{value}) }

// SetArray is like Set for an array, whose elements it does not copy.
func (o *Object) SetArray(key string, elements []string) {
	array := append(make(Pieces, 0, 2*len(elements)+2), "[")
	for i, element := range elements {
		if i > 0 {
			array = append(array, ",")
		}
		array = append(array, element)
	}
	o.set(key, append(array, "]"))
}

// SetObject is like Set for an object, whose members it does not copy.
func (o *Object) SetObject(key string, value *Object) { o.set(key, value.Pieces()) }

func (o *Object) set(key string, value Pieces) {
	if i := o.index(key); i >= 0 {
		o.members[i].value = value
		return
	}
	o.members = append(o.members, member{key: key, head: Quote(key) + ":", value: value})
}

// Update replaces the value of key, if there is one, by what edit makes of it.
func (o *Object) Update(key string, edit func(value string) string) {
	if i := o.index(key); i >= 0 {
		o.members[i].value = Pieces{edit(o.members[i].value.String())}
	}
}

// MapArray applies the function of that name to the value of key.
func (o *Object) MapArray(key string, edit func(element gjson.Result) string) {
	o.Update(key, func(list string) string { return MapArray(list, edit) })
}

// All yields the key and the value of each member.
func (o *Object) All(yield func(key, value string) bool) {
	for _, m := range o.members {
		if !yield(m.key, m.value.String()) {
			return
		}
	}
}

// Repeated returns one of keys that two members have, or "". Servers written in Go ignore a key's case, so it does too.
func (o *Object) Repeated(keys []string) string {
	for _, key := range keys {
		same := func(m member) bool { return strings.EqualFold(m.key, key) }
		if first := slices.IndexFunc(o.members, same); slices.ContainsFunc(o.members[first+1:], same) {
			return key
		}
	}
	return ""
}

// Spelling returns the key of the first member that has this one in any case, or else key itself.
func (o *Object) Spelling(key string) string {
	for _, m := range o.members {
		if strings.EqualFold(m.key, key) {
			return m.key
		}
	}
	return key
}

// Remove deletes every member that has one of the keys.
func (o *Object) Remove(keys ...string) {
	o.members = slices.DeleteFunc(o.members, func(m member) bool { return slices.Contains(keys, m.key) })
}

// Clone returns a copy that can be edited on its own.
func (o *Object) Clone() *Object {
	return &Object{open: o.open, close: o.close, members: slices.Clone(o.members)}
}

// Differences lists the keys that were changed, added or removed since o was
// cloned from original.
func (o *Object) Differences(original *Object) []string {
	var keys []string
	rest := o.members
	for _, m := range original.members {
		kept := len(rest) > 0 && rest[0].key == m.key
		if !kept || !rest[0].value.Equal(m.value) {
			keys = append(keys, m.key)
		}
		if kept {
			rest = rest[1:]
		}
	}
	for _, added := range rest {
		keys = append(keys, added.key)
	}
	return keys
}

// Pieces returns the text of the object.
func (o *Object) Pieces() Pieces {
	pieces := append(make(Pieces, 0, 4*len(o.members)+2), o.open)
	for i, m := range o.members {
		if i > 0 {
			pieces = append(pieces, ",")
		}
		pieces = append(append(append(pieces, m.head), m.value...), m.tail)
	}
	return append(pieces, o.close)
}
