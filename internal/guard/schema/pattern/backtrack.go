package pattern

import (
	"slices"
	"strings"

	"github.com/dlclark/regexp2/v2/syntax"
)

const (
	unset = -1
	// maxChoices bounds the memory of a backtracking match to a few MiB.
	maxChoices = 1 << 18
)

// backtracker tries one path at a time. Only patterns with a backreference need
// it, since there a path's future depends on what it has captured.
type backtracker struct {
	*Matcher
	slots   []int
	choices []choice
}

// choice is what is done when a path fails: the match resumes at pc and pos or,
// if pc is unset, pos is put back into slot.
type choice struct {
	pc, slot int32
	pos      int
}

func (m *Matcher) backtrack(p *Pattern) bool {
	b := backtracker{Matcher: m, slots: slices.Repeat([]int{unset}, p.slots)}
	for pos := 0; m.spend(p.slots); {
		if b.run(p.start, pos) {
			return true
		}
		_, after := m.read(pos, false)
		if after == pos {
			break
		}
		pos = after
	}
	return false
}

// run reports whether a match starts at pos. If none does, the slots are as
// they were.
func (b *backtracker) run(start int32, pos int) bool {
	base := len(b.choices)
	b.choices = append(b.choices, choice{pc: start, pos: pos})
	for len(b.choices) > base {
		c := b.choices[len(b.choices)-1]
		b.choices = b.choices[:len(b.choices)-1]
		if c.pc == unset {
			b.slots[c.slot] = c.pos
		} else if b.follow(c.pc, c.pos) {
			// A lookaround is not entered again, but what it captured can be undone.
			kept := slices.DeleteFunc(b.choices[base:], func(c choice) bool { return c.pc != unset })
			b.choices = b.choices[:base+len(kept)]
			return true
		}
	}
	return false
}

// follow takes the preferred path from pc, and records the others as choices.
func (b *backtracker) follow(pc int32, pos int) bool {
	for ok := true; ok && b.spend(1); pc = b.program[pc].next {
		if len(b.choices) > maxChoices {
			b.err = ErrTooCostly
		}
		switch i := &b.program[pc]; i.op {
		case opMatch:
			return true
		case opChar:
			char, after := b.read(pos, i.backward)
			ok = after != pos && i.class.has(char)
			pos = after
		case opSplit:
			b.choices = append(b.choices, choice{pc: i.arg, pos: pos})
		case opAssert:
			ok = b.isAt(i.node, pos)
		case opLook:
			ok = b.run(i.arg, pos) == (i.node.T == syntax.NtPosLook)
		case opSave:
			b.save(i.arg, pos)
		case opClear:
			b.save(i.arg, unset)
			b.save(i.arg+1, unset)
		case opAdvanced:
			ok = b.slots[i.arg] != pos
		case opBackref:
			pos, ok = b.readCaptured(i, pos)
		}
	}
	return false
}

func (b *backtracker) save(slot int32, pos int) {
	b.choices = append(b.choices, choice{pc: unset, slot: slot, pos: b.slots[slot]})
	b.slots[slot] = pos
}

// readCaptured reads a group's text again. A group that has not matched is empty.
func (b *backtracker) readCaptured(i *instruction, pos int) (after int, ok bool) {
	from, to := b.slots[i.arg], b.slots[i.arg+1]
	if from == unset || to == unset {
		return pos, true
	}
	after = pos + (to - from)
	if i.backward {
		after = pos - (to - from)
	}
	if from > to || after < 0 || after > len(b.text) || !b.spend((to-from)/16) {
		return pos, false
	}
	captured, text := b.text[from:to], b.text[min(pos, after):max(pos, after)]
	return after, text == captured || i.node.Options&syntax.IgnoreCase != 0 && strings.EqualFold(text, captured)
}
