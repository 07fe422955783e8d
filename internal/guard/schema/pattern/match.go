package pattern

import (
	"context"
	"errors"
	"unicode"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2/syntax"
)

// ErrTooCostly is returned once a Matcher has used up its steps.
var ErrTooCostly = errors.New("the match takes too many steps")

// Matcher runs patterns, with one allowance of steps for all its matches. It is
// not safe for concurrent use.
type Matcher struct {
	ctx      context.Context
	steps    int // The steps taken, each one instruction at one position.
	maxSteps int
	nextPoll int // The step at which ctx and maxSteps are next looked at.
	err      error

	program []instruction
	text    string

	// The fields below are scratch space, which is kept between matches.
	visited    []int // The generation that last reached each instruction.
	generation int
	stack      []int32
	spare      [][]int32
}

// NewMatcher returns a Matcher that stops after maxSteps, or when ctx is done.
func NewMatcher(ctx context.Context, maxSteps int) *Matcher {
	return &Matcher{ctx: ctx, maxSteps: maxSteps}
}

// Match reports whether text holds a match of p. After an error, which is
// [ErrTooCostly] or the context's, every later match fails with the same.
func (m *Matcher) Match(p *Pattern, text string) (bool, error) {
	m.program, m.text = p.program, text
	var found bool
	if p.slots > 0 {
		found = m.backtrack(p)
	} else {
		if len(m.visited) < len(p.program) {
			m.visited = make([]int, len(p.program))
		}
		found = m.simulate(p.start, 0, false, !p.isAnchored())
	}
	return found && m.err == nil, m.err
}

// isAnchored reports whether a match can only start where the text does.
func (p *Pattern) isAnchored() bool {
	first := p.program[p.start]
	return first.op == opAssert && first.node.T == syntax.NtBeginning
}

// spend counts steps, and reports whether the match may go on.
func (m *Matcher) spend(steps int) bool {
	const stepsPerPoll = 1 << 16
	m.steps += steps
	if m.steps >= m.nextPoll && m.err == nil {
		m.nextPoll = min(m.steps+stepsPerPoll, m.maxSteps)
		m.err = m.ctx.Err()
		if m.steps >= m.maxSteps {
			m.err = ErrTooCostly
		}
	}
	return m.err == nil
}

// simulate follows every path from start at once, one character at a time, so
// its time is linear in the text: https://swtch.com/~rsc/regexp/regexp2.html.
// If anywhere is set, a match may also begin after pos.
func (m *Matcher) simulate(start int32, pos int, backward, anywhere bool) (found bool) {
	threads := m.borrow()
	base := len(m.stack) // A lookaround shares the stack with the match that it is part of.
	m.stack = append(m.stack, start)
	for len(m.stack) > base {
		threads, found = m.expand(threads[:0], base, pos)
		char, after := m.read(pos, backward)
		if found || after == pos || m.err != nil {
			break
		}
		pos = after
		for _, pc := range threads {
			if i := &m.program[pc]; i.class.has(char) {
				m.stack = append(m.stack, i.next)
			}
		}
		if anywhere {
			m.stack = append(m.stack, start)
		}
	}
	m.stack = m.stack[:base]
	m.spare = append(m.spare, threads)
	return found
}

// expand pops the stack down to base, following each instruction that reads
// nothing. It appends to threads those that wait for a character.
func (m *Matcher) expand(threads []int32, base, pos int) (_ []int32, matched bool) {
	m.generation++
	generation := m.generation
	for len(m.stack) > base && m.spend(1) {
		pc := m.stack[len(m.stack)-1]
		m.stack = m.stack[:len(m.stack)-1]
		if m.visited[pc] == generation {
			continue
		}
		m.visited[pc] = generation
		switch i := &m.program[pc]; i.op {
		case opMatch:
			return threads, true
		case opChar:
			threads = append(threads, pc)
		case opSplit:
			m.stack = append(m.stack, i.arg, i.next)
		case opAssert:
			if m.isAt(i.node, pos) {
				m.stack = append(m.stack, i.next)
			}
		case opLook:
			if m.simulate(i.arg, pos, i.backward, false) == (i.node.T == syntax.NtPosLook) {
				m.stack = append(m.stack, i.next)
			}
		}
	}
	return threads, false
}

// borrow returns a list that an earlier simulation has left, or nil.
func (m *Matcher) borrow() []int32 {
	if len(m.spare) == 0 {
		return nil
	}
	list := m.spare[len(m.spare)-1]
	m.spare = m.spare[:len(m.spare)-1]
	return list
}

// read returns the character beside pos and the position past it, which is pos
// itself at the text's end.
func (m *Matcher) read(pos int, backward bool) (char rune, after int) {
	if backward {
		char, size := utf8.DecodeLastRuneInString(m.text[:pos])
		return char, pos - size
	}
	char, size := utf8.DecodeRuneInString(m.text[pos:])
	return char, pos + size
}

// wordChars is what \w matches, and what \b finds the edges of.
var wordChars = newClass(func(r rune) bool {
	return r == '_' || r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
})

// isAt reports whether pos is the anchor or boundary that n names.
func (m *Matcher) isAt(n *syntax.RegexNode, pos int) bool {
	left, _ := m.read(pos, true)
	right, _ := m.read(pos, false)
	switch n.T {
	case syntax.NtBeginning:
		return pos == 0
	case syntax.NtEnd:
		return pos == len(m.text)
	case syntax.NtEndZ:
		return pos == len(m.text) || m.text[pos:] == "\n"
	case syntax.NtBol:
		return pos == 0 || syntax.IsECMALineTerminator(left)
	case syntax.NtEol:
		return pos == len(m.text) || syntax.IsECMALineTerminator(right)
	}
	isBoundary := wordChars.has(left) != wordChars.has(right)
	return isBoundary == (n.T == syntax.NtBoundary || n.T == syntax.NtECMABoundary)
}
