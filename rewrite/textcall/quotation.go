package textcall

import (
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Sources are the texts that a model has read, from which it may copy a call.
// The zero value has none.
type Sources struct {
	texts []*source
	bytes int
}

// source is one text, flattened.
type source struct {
	flat string
	// unnumbered returns it without the numbers that an agent's file reader puts before lines.
	unnumbered func() string
}

var lineNumber = regexp.MustCompile(`(?:\n|\\n) *\d+(?:\t|\\t|→|: | ?\|)`)

// Add takes another text.
func (s *Sources) Add(text string) {
	if !strings.ContainsAny(text, `<[{&%\`) {
		return // It has no markup, in any escaping.
	}
	unnumbered := sync.OnceValue(func() string { return flatten(lineNumber.ReplaceAllString(text, "\n")) })
	s.texts = append(s.texts, &source{flatten(text), unnumbered})
	s.bytes += len(text)
}

// MayHold reports whether any of the calls may be a copy of one in the sources.
// That is so if a source has its very markup, or else names its tool as some markup
// does and gives its parameters the same values. Spacing, escaping and letter case
// do not count. A request in words, or an example with other values, is no such source.
func (s *Sources) MayHold(calls []Call) bool {
	// Each call takes a few passes over the sources. Past this many bytes they go unread.
	const mostBytes = 256 << 20
	if len(calls)*s.bytes > mostBytes {
		return true
	}
	var markup string
	for i, call := range calls {
		if i == 0 || call.markup != calls[i-1].markup {
			markup = flatten(call.markup)
		}
		name, values := flatten(lastName.FindString(call.Name)), valuesOf(call)
		hasValues := func(text string) bool {
			return !slices.ContainsFunc(values, func(v keyedValue) bool { return !v.standsIn(text) })
		}
		holds := func(text *source) bool {
			return strings.Contains(text.flat, markup) || callsTool(text.flat, name) && (hasValues(text.flat) || hasValues(text.unnumbered()))
		}
		if slices.ContainsFunc(s.texts, holds) {
			return true
		}
	}
	return false
}

// Resembles reports whether text speaks of one of the calls' tools as markup or a
// listing of calls does, whatever the values. A model that translates, redacts or
// reformats such a text writes a call of which MayHold finds no source.
func Resembles(text string, calls []Call) bool {
	flat, lower := flatten(text), strings.ToLower(text)
	hasCallWord := callWord.MatchString(flat)
	names := map[string]bool{}
	for _, call := range calls {
		names[lastName.FindString(call.Name)] = true
	}
	for name := range names {
		isWord := func(_, after string) bool { return !startsWithWord(after) }
		if callsTool(flat, flatten(name)) || hasCallWord && occurs(lower, strings.ToLower(name), isWord) {
			return true
		}
	}
	return false
}

var (
	// callWord matches, in flattened text, a key or a tag that calls have beside a name.
	callWord = regexp.MustCompile(`toolcall|(?:arguments|parameters)["']*[:=]|<parameter`)
	// lastName matches a tool's name without the prefix of a namespace or a server.
	lastName = regexp.MustCompile(`[\pL\pN]+(?:[_-][\pL\pN]+)*$`)
	// beforeName matches flattened text that ends in what some markup puts before a tool's name.
	beforeName = regexp.MustCompile(`(?:name["']?[:=]|function=|tool=|functions\.|call:|toolcalls?[>\]]|(?:sep|begin)[|｜]>)["']?(?:[\pL\pN]+[.:/])*$`)
	// pythonCall and inPythonList match what comes after and before a name in "[put(k=1), now()]".
	pythonCall   = regexp.MustCompile(`^\((?:\)|[\pL\pN]+=)`)
	inPythonList = regexp.MustCompile(`(?:\[|\),)(?:[\pL\pN]+[.:/])*$`)
)

// callsTool reports whether flattened text names a tool where markup has the tool of a call.
func callsTool(text, name string) bool {
	const reach = 128
	return name == "" || occurs(text, name, func(before, after string) bool {
		// Digits may be the number of the next line.
		if startsWithWord(strings.TrimLeft(after, "0123456789")) || strings.HasPrefix(after, `","description"`) {
			return false // It is a longer name, or a definition.
		}
		before, after = before[max(len(before)-reach, 0):], after[:min(len(after), reach)]
		return beforeName.MatchString(before) || pythonCall.MatchString(after) && inPythonList.MatchString(before)
	})
}

// occurs reports whether text has part at a place, not the end of a longer word, that fits.
func occurs(text, part string, fits func(before, after string) bool) bool {
	for at := 0; ; at++ {
		next := strings.Index(text[at:], part)
		if next < 0 {
			return false
		}
		at += next
		if last, _ := utf8.DecodeLastRuneInString(text[:at]); !isWordRune(last) && fits(text[:at], text[at+len(part):]) {
			return true
		}
	}
}

// keyedValue is a parameter's flattened key, and the first letters and digits of its value.
type keyedValue struct {
	key   string
	start []rune
	whole bool // The value has no more than those.
}

// valuesOf returns the first of a call's scalars, each under the nearest key. The
// rest are not compared, so that a copy which was shortened is still found.
func valuesOf(call Call) (values []keyedValue) {
	const mostValues, mostRunes = 8, 32
	var add func(key string, value gjson.Result, depth int)
	add = func(key string, value gjson.Result, depth int) {
		switch {
		case depth > mostValues || len(values) == mostValues:
		case value.IsArray():
			add(key, value.Get("0"), depth+1)
		case value.IsObject():
			for key, member := range value.ForEach {
				add(key.Str, member, depth+1)
			}
		default:
			text := flatten(value.Str)
			if value.Type != gjson.String && value.Type != gjson.Null {
				text = flatten(value.Raw)
			}
			runes := slices.DeleteFunc([]rune(text), func(r rune) bool { return !isWordRune(r) })
			whole := len(runes) <= mostRunes && !strings.HasSuffix(text, "...") && !strings.HasSuffix(text, "…")
			values = append(values, keyedValue{flatten(key), runes[:min(len(runes), mostRunes)], whole})
		}
	}
	if !call.Broken {
		add("", gjson.Parse(call.Arguments), 0)
	}
	return values
}

// standsIn reports whether flattened text has the key, and the value soon after it.
func (v keyedValue) standsIn(text string) bool {
	const longestGap = 64 // It has room for the tags between a key and its value.
	return v.key == "" || occurs(text, v.key, func(_, after string) bool {
		if startsWithWord(after) {
			return false
		}
		for i, r := range after[:min(len(after), longestGap)] {
			if !isWordRune(r) && v.opens(after[i+utf8.RuneLen(r):]) {
				return true
			}
		}
		return len(v.start) == 0
	})
}

// opens reports whether text starts with the value, whatever punctuation is between its letters.
func (v keyedValue) opens(text string) bool {
	const reach = 512
	if !startsWithWord(text) {
		return false
	}
	text = text[:min(len(text), reach)]
	for _, want := range v.start {
		text = strings.TrimLeftFunc(text, func(r rune) bool { return !isWordRune(r) })
		r, size := utf8.DecodeRuneInString(text)
		if r != want {
			return false
		}
		text = text[size:]
	}
	return !v.whole || !startsWithWord(text)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func startsWithWord(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return isWordRune(r)
}

// flatten returns what all spellings of a text have in common. It has no escapes,
// white space, capitals or separators between the words of a name.
func flatten(text string) string {
	const deepestEscaping = 3
	text = strings.Join(strings.Fields(text), "")
	for range deepestEscaping {
		text = html.UnescapeString(unescape(text))
	}
	// JSON escapes the characters past U+FFFF in halves, so those are left out as well.
	return strings.Map(func(r rune) rune {
		switch r {
		case '\\', '_', '-', '*', '+', '▁':
			return -1
		}
		if unicode.IsSpace(r) || r >= utf8.RuneError || r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, strings.ReplaceAll(text, "__", "."))
}

// unescape decodes the escapes of JSON, Python and URLs, and drops those of white space.
// It takes a row of backslashes for one, since each layer of JSON doubles them.
func unescape(text string) string {
	var b strings.Builder
	for {
		at := strings.IndexAny(text, `\%`)
		if at < 0 {
			return b.String() + text
		}
		b.WriteString(text[:at])
		mark, rest := text[at], text[at+1:]
		if mark == '\\' {
			rest = strings.TrimLeft(rest, `\`)
		}
		if code, ok := hexAt(rest, "", 2); ok && mark == '%' {
			b.WriteByte(byte(code))
			text = rest[2:]
		} else if mark == '%' {
			b.WriteByte(mark)
			text = rest
		} else if code, ok := hexAt(rest, "u", 4); ok {
			b.WriteRune(code)
			text = rest[5:]
		} else if code, ok := hexAt(rest, "x", 2); ok {
			b.WriteRune(code)
			text = rest[3:]
		} else if text = rest; rest != "" && strings.IndexByte("nrt", rest[0]) >= 0 {
			text = rest[1:]
		}
	}
}

// hexAt reads so many hexadecimal digits after the prefix with which text starts.
func hexAt(text, prefix string, digits int) (code rune, ok bool) {
	text, ok = strings.CutPrefix(text, prefix)
	if !ok || len(text) < digits {
		return 0, false
	}
	number, err := strconv.ParseUint(text[:digits], 16, 16)
	return rune(number), err == nil
}
