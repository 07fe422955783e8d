package tokenizer

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// maxClusterBytes is the longest grapheme cluster that the tokenizers library
// looks up whole. It maps longer ones a character at a time.
const maxClusterBytes = 5

// charsmap is SentencePiece's compiled normalisation table: a double-array
// trie whose values point into a run of NUL-terminated replacements.
type charsmap struct {
	trie         []unit
	replacements string
}

// unit is a trie node, packed as in the darts-clone library.
type unit uint32

func (u unit) label() uint32  { return uint32(u) & (1<<31 | 0xff) }
func (u unit) hasLeaf() bool  { return u&(1<<8) != 0 }
func (u unit) offset() uint32 { return uint32(u >> 10 << (u & (1 << 9) >> 6)) }
func (u unit) value() int     { return int(u &^ (1 << 31)) }

// parseCharsmap reads the trie's size in bytes, the trie and the replacements.
func parseCharsmap(data []byte) (charsmap, error) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return charsmap{}, errors.New("the precompiled normalizer is cut short")
	}
	size := binary.LittleEndian.Uint32(data)
	data = data[4:]
	c := charsmap{make([]unit, size/4), string(data[size:])}
	for i := range c.trie {
		c.trie[i] = unit(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return c, nil
}

func (c charsmap) normalize(text string) string {
	var out strings.Builder
	for state := -1; text != ""; {
		var cluster string
		cluster, text, _, state = uniseg.FirstGraphemeClusterInString(text, state)
		if len(cluster) <= maxClusterBytes {
			if replacement, ok := c.lookUp(cluster); ok {
				out.WriteString(replacement)
				continue
			}
		}
		for i, r := range cluster {
			if replacement, ok := c.lookUp(cluster[i : i+utf8.RuneLen(r)]); ok {
				out.WriteString(replacement)
			} else {
				out.WriteRune(r)
			}
		}
	}
	// A damaged table may hold replacements that are not UTF-8.
	return strings.ToValidUTF8(out.String(), "")
}

// lookUp returns the replacement for the shortest prefix of key that has one.
func (c charsmap) lookUp(key string) (string, bool) {
	at := c.unit(0).offset()
	for i := 0; i < len(key) && key[i] != 0; i++ {
		at ^= uint32(key[i])
		node := c.unit(at)
		if node.label() != uint32(key[i]) {
			break
		}
		at ^= node.offset()
		if node.hasLeaf() {
			start := min(c.unit(at).value(), len(c.replacements))
			replacement, _, _ := strings.Cut(c.replacements[start:], "\x00")
			return replacement, true
		}
	}
	return "", false
}

// unit returns an empty node for an index outside the trie.
func (c charsmap) unit(i uint32) unit {
	if int64(i) >= int64(len(c.trie)) {
		return 0
	}
	return c.trie[i]
}
