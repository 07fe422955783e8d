// Package glob matches the patterns by which an operator names tools and models.
//
// In a pattern, * stands for any run of characters and ? for one. Letter case
// is ignored, so that a deny list does not depend on it.
package glob

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

var (
	// plain matches the characters that names have, and the two that are special.
	plain = regexp.MustCompile(`^[\pL\pM\pN_*?.:/@+&#=~-]+$`)
	// mistyped matches the marks of a regular expression, and of a list that was not read as one.
	mistyped = regexp.MustCompile(`(?:^|[_-])\.\*|\.\+|^-|[.:]$`)
)

// Check refuses a pattern that would silently match less than its author meant.
func Check(patterns ...string) error {
	unseen := func(r rune) bool {
		return unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	}
	for _, pattern := range patterns {
		switch {
		case pattern == "":
			return errors.New("a name or glob is missing")
		case !plain.MatchString(pattern) || mistyped.MatchString(pattern):
			return fmt.Errorf("%q is not a name or glob: only * and ? are special, quotes must be straight, and each name is a list item of its own", pattern)
		case !norm.NFKC.IsNormalString(pattern) || strings.ContainsFunc(pattern, unseen):
			return fmt.Errorf("%+q is not a name or glob: it has a full-width or invisible character", pattern)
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

// MatchRestricted is MatchTool for patterns that take something away. They also match
// behind a server's prefix, and whichever of - and _ the name has.
func MatchRestricted(patterns []string, namespace, name string) bool {
	if len(patterns) == 0 {
		return false
	}
	names := Unprefixed(namespace, name)
	return MatchTool(patterns, namespace, name) || slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = separators.Replace(pattern)
		return slices.ContainsFunc(names, func(name string) bool { return Match(pattern, separators.Replace(name)) })
	})
}

var separators = strings.NewReplacer("-", "_", ".", "__", ":", "__", "/", "__")

// Unprefixed returns a tool's whole name, and what is left of it behind each prefix that
// may be a server's: mcp__bank__pay, bank.pay, bank/pay and mcp_bank_pay all give pay.
func Unprefixed(namespace, name string) []string {
	const mostNames = 16 // This bounds the work on a name that is all separators.
	if namespace != "" {
		name = strings.TrimRight(namespace, "_") + "__" + name
	}
	prefixEnd := qualifier
	if markedMCP.MatchString(name) && !qualifier.MatchString(name) {
		prefixEnd = wordEnd // Nothing says where the server's name ends.
	}
	names := []string{name}
	for _, at := range prefixEnd.FindAllStringIndex(name, mostNames) {
		names = append(names, name[at[1]:])
	}
	return names
}

var (
	qualifier = regexp.MustCompile(`__+|--+|[.:/]`)
	markedMCP = regexp.MustCompile(`(?i)^mcp[_-]|[_-]mcp[_-]`)
	wordEnd   = regexp.MustCompile(`[_-]`)
)
