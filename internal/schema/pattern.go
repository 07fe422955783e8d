package schema

import (
	"fmt"
	"io"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	maxPatternBytes = 16 << 10
	patternBudget   = 500 * time.Millisecond // for all the matches of one call
	matchTimeout    = 100 * time.Millisecond // for one backtracking match; the engine's clock adds up to 200 ms
)

// Budget counts the time that one call has spent on patterns, over all its
// checks. The zero value is unspent.
type Budget struct{ spent time.Duration }

// pattern is a regular expression, run in linear time where RE2 can read it.
type pattern struct {
	source       string
	size         int // about as many instructions as it compiles to
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
}

func compilePattern(source string) (*pattern, error) {
	const maxLinearSize, maxStack = 20_000, 1 << 20
	if len(source) > maxPatternBytes {
		return nil, fmt.Errorf("the pattern %.40q is longer than %d KiB", source, maxPatternBytes>>10)
	}
	if tree, err := syntax.Parse(source, syntax.Perl); err == nil {
		if size := expandedSize(tree); size <= maxLinearSize {
			return &pattern{source: source, size: size, linear: regexp.MustCompile(source)}, nil
		}
	}
	// The syntax that JSON Schema asks for, then the looser one of Python and Go.
	for _, dialect := range []regexp2.RegexOptions{regexp2.ECMAScript | regexp2.Unicode, regexp2.RE2} {
		if re, err := regexp2.Compile(source, dialect, regexp2.OptionMaxBacktrackingStackSize(maxStack)); err == nil {
			re.MatchTimeout = matchTimeout
			return &pattern{source: source, size: len(source), backtracking: re}, nil
		}
	}
	return nil, fmt.Errorf("the pattern %.200q is not a regular expression", source)
}

// expandedSize counts a pattern's nodes once RE2 has written out its repeats.
func expandedSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += expandedSize(sub)
	}
	return size * max(1, re.Min, re.Max)
}

// matches reports whether text holds a match. One that cannot be decided within
// the budget exhausts the walk.
func (w *walk) matches(p *pattern, text string) (ok bool) {
	const quick = 1 << 20 // instructions times bytes
	if !w.spend(1) {
		return false
	}
	start := time.Now()
	var err error
	switch {
	case p.linear == nil:
		ok, err = p.backtracking.MatchString(text)
	case p.size*len(text) <= quick:
		ok = p.linear.MatchString(text)
	default:
		ok = p.linear.MatchReader(&timedReader{strings.NewReader(text), start.Add(patternBudget - w.budget.spent)})
	}
	w.budget.spent += time.Since(start)
	w.exhausted = err != nil || w.budget.spent >= patternBudget
	return ok
}

// timedReader ends at a deadline, which is the only way to stop an RE2 match.
type timedReader struct {
	text     *strings.Reader
	deadline time.Time
}

func (r *timedReader) ReadRune() (rune, int, error) {
	const bytesPerLook = 256
	if r.text.Len()%bytesPerLook < 4 && time.Now().After(r.deadline) {
		return 0, 0, io.EOF
	}
	return r.text.ReadRune()
}
