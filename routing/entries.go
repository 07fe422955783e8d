package routing

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"toolsift/routing/internal/intern"
	"toolsift/routing/internal/passage"
)

// entries finds the entry of a tool by its content. An entry lives for as long
// as a catalog has it, so whoever bounds the catalogs bounds the entries.
type entries struct {
	outlines intern.Table[xxh3.Uint128, outline]
	analysed intern.Table[entryKey, entry]
	// latest outlive their catalog, for the next one that is nearly the same.
	latest atomic.Pointer[[]*entry]
}

// outline lists the passages of a tool, so that a catalog can count them without reading it again.
type outline struct {
	content  xxh3.Uint128
	passages []passage.Hash
}

// entryKey identifies a tool together with the passages that it shares with others of its catalog.
type entryKey struct {
	content xxh3.Uint128
	shared  passage.Hash
}

func (s *entries) of(tools []Tool) []*entry {
	outlines := make([]*outline, len(tools))
	counts := make(passage.Counts, 4*len(tools))
	var content []byte
	for i := range tools {
		content = appendContent(content[:0], &tools[i])
		hash := xxh3.Hash128(content)
		outlines[i] = s.outlines.Get(hash, func() *outline { return newOutline(&tools[i], hash) })
		counts.Add(outlines[i].passages)
	}

	list := make([]*entry, len(tools))
	for i, o := range outlines {
		shared := counts.Shared(o.passages)
		key := entryKey{content: o.content}
		for _, hash := range shared {
			key.shared ^= hash
		}
		list[i] = s.analysed.Get(key, func() *entry { return newEntry(&tools[i], o, shared) })
	}
	s.latest.Store(&list)
	return list
}

func newOutline(tool *Tool, content xxh3.Uint128) *outline {
	passages := append(passage.OfDescription(prose(tool.Hints.Summary, tool.Description)), passage.OfSchema(tool.Schema)...)
	return &outline{content, passage.Hashes(passages)}
}

// appendContent appends all that an entry depends on, unambiguously.
func appendContent(b []byte, tool *Tool) []byte {
	h := &tool.Hints
	add := func(texts ...string) {
		b = binary.AppendUvarint(b, uint64(len(texts)))
		for _, text := range texts {
			b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
		}
	}
	add(tool.Name, tool.Namespace, tool.Description, tool.Schema, h.Summary, h.Route, h.Family, h.Version, h.Parameters)
	for _, list := range [...][]string{h.Tags.Domain, h.Tags.Capability, h.Tags.Input, h.Tags.Risk, h.Keywords, h.UseWhen, h.Examples, h.Requires} {
		add(list...)
	}
	for _, avoid := range h.Avoid {
		add(avoid.When, avoid.Instead)
	}
	return b
}
