package schema

import (
	"fmt"
	"regexp"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// patternBudget is the time that one check may spend on backtracking patterns.
// The match that crosses it runs for at most as long again, plus two ticks of
// the engine's 100 ms clock.
const patternBudget = 250 * time.Millisecond

// pattern is a regular expression, run in linear time where RE2 can read it.
type pattern struct {
	source       string
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
}

func compilePattern(source string) (*pattern, error) {
	const maxLength = 16 << 10
	if len(source) > maxLength {
		return nil, fmt.Errorf("the pattern %.40q is longer than %d bytes", source, maxLength)
	}
	if re, err := regexp.Compile(source); err == nil {
		return &pattern{source: source, linear: re}, nil
	}
	re, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, fmt.Errorf("the pattern %.200q is not a regular expression", source)
	}
	re.MatchTimeout = patternBudget
	return &pattern{source: source, backtracking: re}, nil
}

// matches reports whether text holds a match. A match that cannot be decided
// within the budget exhausts the walk.
func (w *walk) matches(p *pattern, text string) bool {
	if !w.spend(1 + len(text)/bytesPerStep) {
		return false
	}
	if p.linear != nil {
		return p.linear.MatchString(text)
	}
	start := time.Now()
	ok, err := p.backtracking.MatchString(text)
	w.backtracked += time.Since(start)
	w.exhausted = err != nil || w.backtracked > patternBudget
	return ok
}
