// Package glob matches the patterns by which an operator names tools and models.
//
// In a pattern, * stands for any run of characters and ? for one. Letter case
// is ignored, so that a deny list does not depend on it.
package glob

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Check refuses a pattern that would silently match less than its author meant.
func Check(patterns ...string) error {
	for _, pattern := range patterns {
		if pattern == "" {
			return errors.New("a name or glob is missing")
		}
		if strings.ContainsAny(pattern, `[]{}|^$\,`) || strings.ContainsFunc(pattern, unicode.IsSpace) {
			return fmt.Errorf("%q is not a name or glob: only * and ? are special, and each name is a list item of its own", pattern)
		}
	}
	return nil
}

// Match reports whether pattern matches the whole of name. It takes time in
// proportion to the product of their lengths at worst.
func Match(pattern, name string) bool {
	var afterStar, unspanned string // where to resume after a mismatch
	starred := false
	for name != "" {
		want, wantSize := utf8.DecodeRuneInString(pattern)
		got, gotSize := utf8.DecodeRuneInString(name)
		switch {
		case want == '*':
			pattern = pattern[1:]
			starred, afterStar, unspanned = true, pattern, name
		case pattern != "" && (want == '?' || unicode.ToLower(want) == unicode.ToLower(got)):
			pattern, name = pattern[wantSize:], name[gotSize:]
		case starred:
			_, size := utf8.DecodeRuneInString(unspanned)
			unspanned = unspanned[size:]
			pattern, name = afterStar, unspanned
		default:
			return false
		}
	}
	return strings.Trim(pattern, "*") == ""
}

// MatchTool reports whether any pattern matches a tool: by its name or, if it
// has a namespace, as namespace__name or namespace.name.
func MatchTool(patterns []string, namespace, name string) bool {
	for _, pattern := range patterns {
		if Match(pattern, name) {
			return true
		}
		if namespace != "" && (Match(pattern, namespace+"__"+name) || Match(pattern, namespace+"."+name)) {
			return true
		}
	}
	return false
}
