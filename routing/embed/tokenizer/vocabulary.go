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
	text    string   // It holds every token, in the order of the ids.
	offsets []uint32 // They say where each token starts in text, and where the last ends.
	seed    maphash.Seed

	// A slot is 0 if it is empty. Otherwise its bits under idMask are an id plus
	// one, and the rest come from the token's hash. Most look-ups are for
	// strings that are no token, and those bits reject them without reading text.
	slots  []uint32
	idMask uint32
}

// newVocabulary numbers tokens from 0. A repeated token takes its last id.
func newVocabulary(tokens []string) *vocabulary {
	idBits := bits.Len(uint(len(tokens)))
	v := &vocabulary{
		text:    strings.Join(tokens, ""),
		offsets: make([]uint32, len(tokens)+1),
		seed:    maphash.MakeSeed(),
		slots:   make([]uint32, 2<<idBits),
		idMask:  1<<idBits - 1,
	}
	for id, token := range tokens {
		v.offsets[id+1] = v.offsets[id] + uint32(len(token))
		slot, tag := v.slot(token)
		*slot = tag | uint32(id+1)
	}
	return v
}

func (v *vocabulary) size() int { return len(v.offsets) - 1 }

func (v *vocabulary) token(id int) string { return v.text[v.offsets[id]:v.offsets[id+1]] }

// id returns -1 and false for a token that the vocabulary lacks.
func (v *vocabulary) id(token string) (id int32, ok bool) {
	slot, _ := v.slot(token)
	return int32(*slot&v.idMask) - 1, *slot != 0
}

// slot returns the slot that holds token, or the empty one where it belongs,
// and the bits of its hash that such a slot keeps.
func (v *vocabulary) slot(token string) (slot *uint32, tag uint32) {
	hash := maphash.String(v.seed, token)
	tag = uint32(hash>>32) &^ v.idMask
	for i := hash; ; i++ {
		slot = &v.slots[i&uint64(len(v.slots)-1)]
		if *slot == 0 || *slot&^v.idMask == tag && v.token(int(*slot&v.idMask)-1) == token {
			return slot, tag
		}
	}
}
