package guard

import (
	"regexp"
	"strings"

	"toolsift/internal/guard/schema/jsontree"
)

// These match the markup in which models write a call's parameters.
var (
	// parameterTag starts a parameter. The group that takes part is its name.
	parameterTag = regexp.MustCompile(`<[^\s<>/]*(?:parameter|\|open\|>argument)(?: (?:name|key)="([^"<>]+)"[^<>]*(?:<\|sep\|)?|=([^\s<>]+))>` +
		`|<arg_key>([^<>]+)</arg_key>|(?:<\|"\|>|<escape>),\s*([\w-]+):|<([\w-]+)>`)
	// closingTag matches the tag that a text ends in. Its group is the tag's name.
	closingTag = regexp.MustCompile(`(?:</([^\s<>]+)>|<\|close\|>argument<\|sep\|>)(?:\s|\]<\]minimax\[>\[)*$`)
	// proseAfterValue matches a parameter's end that something other than markup follows.
	proseAfterValue = regexp.MustCompile(`</[^\s<>]*(?:parameter|arg_value|invoke|function)>\s*[^\s<\]]`)
)

// swallowed returns the parameter that a string has swallowed, if any. A model
// that ends a value with the wrong tag makes its server's parser read on, so the
// value ends in the markup of a parameter that the call then lacks.
func swallowed(v *jsontree.Value, isAbsent func(key string) bool) (key string, ok bool) {
	const maxTail, maxClosingTag, maxCandidates = 64 << 10, 200, 8

	text := v.Text
	tail, candidates := max(len(text)-maxTail, 0), 0
	for _, match := range parameterTag.FindAllStringSubmatchIndex(text[tail:], -1) {
		start, end := tail+match[0], tail+match[1]
		for i := 2; i < len(match); i += 2 {
			if match[i] >= 0 {
				key = text[tail+match[i] : tail+match[i+1]]
			}
		}
		if !isAbsent(key) {
			continue
		}
		if candidates++; candidates > maxCandidates {
			break
		}
		before, tag, after := text[:start], text[start:end], text[end:]
		closing := closingTag.FindStringSubmatch(before[max(start-maxClosingTag, 0):])
		switch {
		case strings.Count(before, "`")%2 == 1 || proseAfterValue.MatchString(after):
			// The markup is quoted as code, or the text goes on after it.
		case closing != nil:
			// A plain tag such as <title> is common in text, so it counts only after this value's own end.
			name := closing[1]
			isStray := name == "" || !strings.Contains(before, "<"+name)
			if isStray && (tag != "<"+key+">" || name == v.Key || name == "parameter") {
				return key, true
			}
		case strings.HasSuffix(tag, ":"):
			return key, true // This tag begins with the end of the value before it.
		case tag != "<"+key+">" && !strings.Contains(after, "</"):
			// The value has no end tag at all. GLM writes its tags on one line.
			if strings.HasSuffix(before, "\n") || strings.HasPrefix(after, "<arg_value>") {
				return key, true
			}
		}
	}
	return "", false
}

// addSwallowed faults each parameter whose value has swallowed another.
func (l *faultList) addSwallowed(root *jsontree.Value) {
	if l.rules.client == nil {
		return
	}
	isAbsent := func(key string) bool { return l.rules.client.Declares(key) && root.Member(key) == nil }
	for _, v := range root.Children {
		if v.Kind != jsontree.String || !strings.Contains(v.Text, "<") {
			continue
		}
		if key, ok := swallowed(v, isAbsent); ok {
			l.add(Markup, v, "", func() string {
				return "ends in the markup of the parameter " + jsontree.Encode(key) + ", so its value was not closed properly; " +
					"give each of the two as a parameter of its own"
			})
		}
	}
}
