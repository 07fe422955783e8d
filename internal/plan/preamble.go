package plan

import (
	"strings"

	"github.com/zeebo/xxh3"

	"toolsift/internal/catalog"
	"toolsift/internal/session"
)

// Preamble is the text that toolsift adds to the opening of a conversation with
// late tools. It is the same in every request of that conversation.
type Preamble struct {
	SearchTool *catalog.SearchTool // It is nil if searching is off.
	// Guidance is by the place of a tool in the client's list.
	Guidance    map[int]string
	Instruction string

	id uint64
}

// currentPreamble returns the preamble of a conversation that opens now. It
// tells of every workflow, since any of their steps may be loaded later.
func currentPreamble(l *toolLists) Preamble {
	c := l.catalog
	p := Preamble{SearchTool: l.search, Guidance: c.Guidance(), Instruction: c.Instruction(func(int) bool { return true })}
	p.id = xxh3.HashStringSeed(p.Instruction, c.ID)
	if p.SearchTool != nil {
		p.id = xxh3.HashStringSeed(p.SearchTool.Description, xxh3.HashStringSeed(p.SearchTool.Name, p.id))
	}
	for place, text := range p.Guidance {
		p.id += xxh3.HashStringSeed(text, uint64(place)) //nolint:gosec // A place is not negative.
	}
	return p
}

// stored returns p in the form that outlives the catalog.
func (p Preamble) stored(l *toolLists) session.Preamble {
	stored := session.Preamble{Instruction: p.Instruction, Guidance: map[string]string{}, Tools: l.catalog.Keys(l.all().list())}
	stored.Source = sourceOf(l.catalog, stored.Tools)
	if p.SearchTool != nil {
		stored.FinderName, stored.FinderDescription = p.SearchTool.Name, p.SearchTool.Description
	}
	for place, text := range p.Guidance {
		stored.Guidance[strings.Clone(listedName(l.catalog, place))] = text
	}
	return stored
}

// earlierPreamble returns the preamble that was stored under id. It reports false
// if that is lost, may be another user's, or may name a tool which has since been removed or forbidden.
func earlierPreamble(id uint64, j *session.Journal, c *catalog.Catalog) (Preamble, bool) {
	stored, ok := j.Preamble(func(tools []uint64) uint64 { return sourceOf(c, tools) })
	if !ok || len(c.WithKeys(stored.Tools)) < len(stored.Tools) {
		return Preamble{}, false
	}
	p := Preamble{Guidance: map[int]string{}, Instruction: stored.Instruction, id: id}
	if stored.FinderName != "" {
		if searchTool := c.SearchTool(); searchTool == nil || searchTool.Name != stored.FinderName {
			return Preamble{}, false // Its calls would no longer be answered.
		}
		p.SearchTool = catalog.DefineSearchTool(stored.FinderName, stored.FinderDescription)
	}
	for place := range c.Toolset().Tools {
		if text := stored.Guidance[listedName(c, place)]; text != "" {
			p.Guidance[place] = text
		}
	}
	return p, true
}

// sourceOf hashes all that an index could quote of the tools with these keys.
func sourceOf(c *catalog.Catalog, keys []uint64) uint64 {
	var source uint64
	for _, tool := range c.WithKeys(keys) {
		source = xxh3.HashStringSeed(c.Tools[tool].Description, xxh3.HashStringSeed(c.Tools[tool].Schema, source))
	}
	return source
}

func listedName(c *catalog.Catalog, place int) string {
	tool := &c.Toolset().Tools[place]
	return catalog.QualifiedName(tool.Namespace, tool.Name)
}
