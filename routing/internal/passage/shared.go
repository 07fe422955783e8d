package passage

import "slices"

// minSharers is how many tools must have a passage for it to count as shared.
// A few near-twins that repeat each other still describe themselves.
const minSharers = 6

// Hashes returns the distinct hashes of passages, sorted.
func Hashes(passages []Passage) []Hash {
	hashes := make([]Hash, len(passages))
	for i, p := range passages {
		hashes[i] = p.Hash()
	}
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// Counts tells how many tools of a catalog have each passage.
type Counts map[Hash]int32

// Add counts the distinct passages of one tool.
func (c Counts) Add(hashes []Hash) {
	for _, hash := range hashes {
		c[hash]++
	}
}

// Shared returns those of hashes that many tools have, in the same order.
func (c Counts) Shared(hashes []Hash) []Hash {
	var shared []Hash
	for _, hash := range hashes {
		if c[hash] >= minSharers {
			shared = append(shared, hash)
		}
	}
	return shared
}

// Split parts passages into a tool's own and those whose hash is in shared, which is sorted.
func Split(passages []Passage, shared []Hash) (own, common []Passage) {
	for _, p := range passages {
		if _, found := slices.BinarySearch(shared, p.Hash()); found {
			common = append(common, p)
		} else {
			own = append(own, p)
		}
	}
	return own, common
}
