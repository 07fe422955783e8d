package tokenizer

import (
	"hash/maphash"
	"math/bits"
	"strings"
)

// vocabulary maps between tokens and their ids. It is a hash table with linear
// probing that holds no pointer for each token. A map of a multilingual model's
// 250,000 strings would be scanned in every garbage collection.
type vocabulary struct {
	text    string   // Every token, in the order of the ids.
	offsets []uint32 // Where each token starts in text, and where the last ends.
	slots   []uint32 // An id plus one, or 0 in an empty slot.
	seed    maphash.Seed
}

// newVocabulary numbers tokens from 0. A repeated token takes its last id.
func newVocabulary(tokens []string) *vocabulary {
	v := &vocabulary{
		text:    strings.Join(tokens, ""),
		offsets: make([]uint32, len(tokens)+1),
		slots:   make([]uint32, 2<<bits.Len(uint(len(tokens)))),
		seed:    maphash.MakeSeed(),
	}
	for id, token := range tokens {
		v.offsets[id+1] = v.offsets[id] + uint32(len(token))
		*v.slot(token) = uint32(id) + 1
	}
	return v
}

func (v *vocabulary) size() int { return len(v.offsets) - 1 }

func (v *vocabulary) token(id int) string { return v.text[v.offsets[id]:v.offsets[id+1]] }

// id returns -1 and false for a token that the vocabulary lacks.
func (v *vocabulary) id(token string) (id int32, ok bool) {
	slot := *v.slot(token)
	return int32(slot) - 1, slot != 0
}

// slot returns the slot that holds token, or the empty one where it belongs.
func (v *vocabulary) slot(token string) *uint32 {
	mask := uint64(len(v.slots) - 1)
	for i := maphash.String(v.seed, token); ; i++ {
		slot := &v.slots[i&mask]
		if *slot == 0 || v.token(int(*slot-1)) == token {
			return slot
		}
	}
}
