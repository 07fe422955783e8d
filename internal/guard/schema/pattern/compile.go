package pattern

import (
	"errors"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2/syntax"
)

// maxInstructions bounds a program, in which counted repeats are written out.
const maxInstructions = 1 << 18

type opcode uint8

const (
	opMatch    opcode = iota // The match is complete.
	opChar                   // The next character must be in class.
	opSplit                  // The match goes on at next or, failing that, at arg.
	opAssert                 // The position must be the anchor or boundary that node names.
	opLook                   // The lookaround that starts at arg must hold.
	opSave                   // The position is stored in slot arg.
	opClear                  // The group whose first slot is arg is forgotten.
	opAdvanced               // The position must differ from that in slot arg.
	opBackref                // The text of the group whose first slot is arg must follow.
)

type instruction struct {
	op        opcode
	backward  bool // It reads to the left, as in a lookbehind.
	next, arg int32
	class     *class
	node      *syntax.RegexNode
}

// class is a set of characters, with a table for ASCII.
type class struct {
	ascii    [utf8.RuneSelf]bool
	contains func(rune) bool
}

func newClass(contains func(rune) bool) *class {
	c := &class{contains: contains}
	for r := range c.ascii {
		c.ascii[r] = contains(rune(r))
	}
	return c
}

func (c *class) has(r rune) bool {
	if r < utf8.RuneSelf {
		return c.ascii[r]
	}
	return c.contains(r)
}

// compiler writes a program from its end to its start, so that each
// instruction is written when the one that follows it is known.
type compiler struct {
	Pattern
	groups  map[int]int32 // The first of two slots, for each group that is referred to.
	classes map[classKey]*class
	work    int
	err     error
}

func compile(root *syntax.RegexNode) (*Pattern, error) {
	c := compiler{groups: map[int]int32{}, classes: map[classKey]*class{}}
	c.findBackrefs(root)
	c.start = c.node(root, c.emit(instruction{op: opMatch}))
	p := c.Pattern
	return &p, c.err
}

func (c *compiler) findBackrefs(n *syntax.RegexNode) {
	_, known := c.groups[n.M]
	if n.T == syntax.NtRef && !known {
		c.groups[n.M] = c.allocate(2)
	}
	for _, child := range n.Children {
		c.findBackrefs(child)
	}
}

func (c *compiler) allocate(slots int) (first int32) {
	c.slots += slots
	return int32(c.slots - slots)
}

func (c *compiler) emit(i instruction) int32 {
	c.program = append(c.program, i)
	return int32(len(c.program) - 1)
}

// node writes the instructions that match n and then go on at next. It returns
// the first of them.
//
// Atomic groups are read as plain ones. ECMAScript has none: the parser adds
// them where they cannot change whether the pattern matches.
func (c *compiler) node(n *syntax.RegexNode, next int32) int32 {
	c.work++
	if max(c.work, len(c.program)) > maxInstructions {
		c.err = errors.New("repeats too much")
	}
	if c.err != nil {
		return next
	}
	backward := n.Options&syntax.RightToLeft != 0
	switch n.T {
	case syntax.NtEmpty, syntax.NtUpdateBumpalong:
		return next
	case syntax.NtOne, syntax.NtNotone, syntax.NtSet, syntax.NtNothing:
		return c.emit(instruction{op: opChar, backward: backward, class: c.classOf(n), next: next})
	case syntax.NtMulti:
		return c.text(n.Str, backward, next)
	case syntax.NtConcatenate, syntax.NtGroup, syntax.NtAtomic:
		for _, child := range slices.Backward(n.Children) {
			next = c.node(child, next)
		}
		return next
	case syntax.NtAlternate:
		last := len(n.Children) - 1
		rest := c.node(n.Children[last], next)
		for _, child := range slices.Backward(n.Children[:last]) {
			rest = c.emit(instruction{op: opSplit, next: c.node(child, next), arg: rest})
		}
		return rest
	case syntax.NtLoop, syntax.NtLazyloop:
		return c.repeat(n, n.Children[0], next)
	case syntax.NtOneloop, syntax.NtOnelazy, syntax.NtOneloopatomic:
		return c.repeat(n, &syntax.RegexNode{T: syntax.NtOne, Ch: n.Ch, Options: n.Options}, next)
	case syntax.NtNotoneloop, syntax.NtNotonelazy, syntax.NtNotoneloopatomic:
		return c.repeat(n, &syntax.RegexNode{T: syntax.NtNotone, Ch: n.Ch, Options: n.Options}, next)
	case syntax.NtSetloop, syntax.NtSetlazy, syntax.NtSetloopatomic:
		return c.repeat(n, &syntax.RegexNode{T: syntax.NtSet, Set: n.Set, Options: n.Options}, next)
	case syntax.NtBeginning, syntax.NtEnd, syntax.NtEndZ, syntax.NtBol, syntax.NtEol,
		syntax.NtBoundary, syntax.NtNonboundary, syntax.NtECMABoundary, syntax.NtNonECMABoundary:
		return c.emit(instruction{op: opAssert, node: n, next: next})
	case syntax.NtPosLook, syntax.NtNegLook:
		body := c.node(n.Children[0], c.emit(instruction{op: opMatch}))
		return c.emit(instruction{op: opLook, backward: backward, node: n, arg: body, next: next})
	case syntax.NtCapture:
		return c.capture(n, backward, next)
	case syntax.NtResetCapture:
		if slot, ok := c.groups[n.M]; ok {
			return c.emit(instruction{op: opClear, arg: slot, next: next})
		}
		return next
	case syntax.NtRef:
		return c.emit(instruction{op: opBackref, backward: backward, node: n, arg: c.groups[n.M], next: next})
	}
	c.err = errors.New("uses syntax that ECMAScript lacks")
	return next
}

func (c *compiler) classOf(n *syntax.RegexNode) *class {
	if n.T == syntax.NtOne {
		return c.literal(n.Ch)
	}
	key := classKey{n.T, n.Ch, n.Set}
	if c.classes[key] == nil {
		contains := func(r rune) bool { return key.kind == syntax.NtNotone && r != key.char }
		if n.T == syntax.NtSet {
			contains = n.Set.Contains
		}
		c.classes[key] = newClass(contains)
	}
	return c.classes[key]
}

// classKey lets the copies of a repeated class share one table.
type classKey struct {
	kind syntax.NodeType
	char rune
	set  *syntax.CharSet
}

func (c *compiler) literal(char rune) *class {
	key := classKey{kind: syntax.NtOne, char: char}
	if c.classes[key] == nil {
		c.classes[key] = newClass(func(r rune) bool { return r == char })
	}
	return c.classes[key]
}

func (c *compiler) text(chars []rune, backward bool, next int32) int32 {
	order := slices.Backward(chars)
	if backward {
		order = slices.All(chars)
	}
	for _, char := range order {
		next = c.emit(instruction{op: opChar, backward: backward, class: c.literal(char), next: next})
	}
	return next
}

// capture records a group's bounds only if a backreference needs them.
func (c *compiler) capture(n *syntax.RegexNode, backward bool, next int32) int32 {
	first, ok := c.groups[n.M]
	if !ok {
		return c.node(n.Children[0], next)
	}
	opening, closing := first, first+1
	if backward {
		opening, closing = closing, opening
	}
	next = c.emit(instruction{op: opSave, arg: closing, next: next})
	return c.emit(instruction{op: opSave, arg: opening, next: c.node(n.Children[0], next)})
}

// repeat writes body as often as loop allows.
func (c *compiler) repeat(loop, body *syntax.RegexNode, exit int32) int32 {
	lazy := slices.Contains([]syntax.NodeType{syntax.NtLazyloop, syntax.NtOnelazy, syntax.NtNotonelazy, syntax.NtSetlazy}, loop.T)
	optional := func(next int32) instruction {
		enter := c.iteration(body, next)
		if lazy {
			return instruction{op: opSplit, next: exit, arg: enter}
		}
		return instruction{op: opSplit, next: enter, arg: exit}
	}
	next := exit
	if loop.N == math.MaxInt32 {
		next = c.emit(instruction{})
		split := optional(next)
		c.program[next] = split
	} else {
		for i := loop.M; i < loop.N && c.err == nil; i++ {
			next = c.emit(optional(next))
		}
	}
	for i := 0; i < loop.M && c.err == nil; i++ {
		next = c.node(body, next)
	}
	return next
}

// iteration writes one optional pass through a loop. A pass that reads nothing
// must fail, or backtracking would repeat it for ever.
func (c *compiler) iteration(body *syntax.RegexNode, next int32) int32 {
	readsOne := body.T == syntax.NtOne || body.T == syntax.NtNotone || body.T == syntax.NtSet
	if c.slots == 0 || readsOne {
		return c.node(body, next)
	}
	slot := c.allocate(1)
	next = c.emit(instruction{op: opAdvanced, arg: slot, next: next})
	return c.emit(instruction{op: opSave, arg: slot, next: c.node(body, next)})
}
