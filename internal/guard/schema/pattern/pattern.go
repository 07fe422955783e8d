// Package pattern owns the regular expressions of JSON Schema, which are
// ECMAScript's: https://json-schema.org/draft/2020-12/json-schema-core#section-6.4.
//
// regexp2 parses them. The matching is done here because it has to stop after
// a number of steps: regexp2 can stop only at a time, which would make a
// verdict depend on the machine's load, and the standard library knows neither
// lookaround nor ECMAScript's character classes.
package pattern

import (
	"fmt"
	"regexp"

	"github.com/dlclark/regexp2/v2/syntax"
)

const maxSourceBytes = 16 << 10

// Pattern is a compiled regular expression. It is safe for concurrent use.
type Pattern struct {
	source  string
	program []instruction
	start   int32
	// slots is the number of positions that a match has to remember. It is
	// zero unless the pattern has a backreference.
	slots int
}

// Compile reads a pattern.
func Compile(source string) (*Pattern, error) {
	if len(source) > maxSourceBytes {
		return nil, fmt.Errorf("the pattern %.40q is longer than %d KiB", source, maxSourceBytes>>10)
	}
	tree := parse(source)
	if tree == nil {
		return nil, fmt.Errorf("the pattern %.200q is not a regular expression", source)
	}
	p, err := compile(tree.Root)
	if err != nil {
		return nil, fmt.Errorf("the pattern %.200q %w", source, err)
	}
	p.source = source
	return p, nil
}

// String returns the pattern as it was written.
func (p *Pattern) String() string { return p.source }

// Size estimates the bytes that p holds.
func (p *Pattern) Size() int {
	const perSourceByte, perInstruction = 64, 32
	return len(p.source)*perSourceByte + cap(p.program)*perInstruction
}

var (
	escape     = regexp.MustCompile(`\\[[:punct:] ]`)
	posixClass = regexp.MustCompile(`\[:\^?[a-z]+:\]`)
	// perlEscape matches what ECMAScript without its u flag reads as a plain letter.
	perlEscape = regexp.MustCompile(`\\(?:[pPAZzQ]|x\{)`)
)

// parse returns the tree of the first dialect that can read source, or nil.
// Schemas are also generated from Python and Go, whose syntax is tried last.
func parse(source string) *syntax.RegexTree {
	const withFlagU, withoutFlagU, goAndPython = syntax.ECMAScript | syntax.Unicode, syntax.ECMAScript, syntax.RE2

	dialects := []syntax.RegexOptions{withFlagU, withoutFlagU, goAndPython}
	switch {
	case posixClass.MatchString(source):
		dialects = []syntax.RegexOptions{goAndPython}
	case perlEscape.MatchString(source):
		dialects = []syntax.RegexOptions{withFlagU, goAndPython}
	}
	for _, dialect := range dialects {
		text := source
		if dialect == withFlagU {
			// The u flag forbids needless escapes such as \_, which are common.
			text = escape.ReplaceAllStringFunc(source, func(s string) string { return fmt.Sprintf(`\x%02x`, s[1]) })
		}
		if tree, err := syntax.Parse(text, syntax.ParseOptions{RegexOptions: dialect}); err == nil {
			return tree
		}
	}
	return nil
}
