package plan

import (
	"iter"
	"math/bits"
	"slices"
)

// toolSet is an immutable set of one catalog's tools, by position. It lasts for
// a request; session.ToolSet is the form that is stored. Its zero value stands
// for no set at all, which is not the empty set.
type toolSet struct {
	words []uint64
	count int
	of    int // tools in the catalog
}

func emptySet(tools int) toolSet { return toolSet{words: make([]uint64, tools/64+1), of: tools} }

func fullSet(tools int) toolSet {
	s := emptySet(tools)
	for i := range s.words {
		s.words[i] = ^uint64(0)
	}
	s.words[tools/64] = 1<<(tools%64) - 1
	s.count = tools
	return s
}

func (s toolSet) exists() bool { return s.words != nil }

func (s toolSet) whole() bool { return s.exists() && s.count == s.of }

func (s toolSet) has(tool int) bool { return s.exists() && s.words[tool/64]&(1<<(tool%64)) != 0 }

func (s toolSet) hasAll(tools []int) bool {
	return s.exists() && !slices.ContainsFunc(tools, func(tool int) bool { return !s.has(tool) })
}

func (s toolSet) equal(other toolSet) bool { return s.exists() && slices.Equal(s.words, other.words) }

func (s toolSet) with(lists ...[]int) toolSet {
	s.words = slices.Clone(s.words)
	for _, list := range lists {
		for _, tool := range list {
			s.add(tool)
		}
	}
	return s
}

// add is only for a set that is still being built.
func (s *toolSet) add(tool int) {
	if !s.has(tool) {
		s.words[tool/64] |= 1 << (tool % 64)
		s.count++
	}
}

func (s toolSet) without(other toolSet) toolSet {
	s.words, s.count = slices.Clone(s.words), 0
	for i := range s.words {
		s.words[i] &^= other.words[i]
		s.count += bits.OnesCount64(s.words[i])
	}
	return s
}

func (s toolSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s.words {
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

func (s toolSet) list() []int { return slices.AppendSeq(make([]int, 0, s.count), s.all()) }
