package plan

import (
	"iter"
	"math/bits"
	"slices"

	"toolsift/routing"
)

// set is an immutable set of a catalog's tools, by position. Its zero value
// stands for no set at all.
type set struct {
	words []uint64
	count int
	of    int // tools in the catalog
}

func emptySet(tools int) set { return set{words: make([]uint64, tools/64+1), of: tools} }

func fullSet(tools int) set {
	s := emptySet(tools)
	for i := range s.words {
		s.words[i] = ^uint64(0)
	}
	s.words[tools/64], s.count = 1<<(tools%64)-1, tools
	return s
}

func (s set) exists() bool { return s.words != nil }

func (s set) whole() bool { return s.exists() && s.count == s.of }

func (s set) has(tool int) bool { return s.exists() && s.words[tool/64]&(1<<(tool%64)) != 0 }

func (s set) hasAll(tools []int) bool {
	return s.exists() && !slices.ContainsFunc(tools, func(tool int) bool { return !s.has(tool) })
}

func (s set) equal(other set) bool { return s.exists() && slices.Equal(s.words, other.words) }

func (s set) with(lists ...[]int) set {
	s.words = slices.Clone(s.words)
	for _, list := range lists {
		for _, tool := range list {
			if !s.has(tool) {
				s.words[tool/64] |= 1 << (tool % 64)
				s.count++
			}
		}
	}
	return s
}

func (s set) all() iter.Seq[int] {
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

func (s set) bytes(tools []routing.Tool) int {
	total := 0
	for tool := range s.all() {
		total += tools[tool].Size
	}
	return total
}
