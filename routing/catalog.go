package routing

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"toolsift/routing/internal/bm25"
	"toolsift/routing/internal/prerequisite"
	"toolsift/routing/learning"
	"toolsift/routing/terms"
)

// Catalog is a list of tools, indexed for ranking. A tool is known by its
// position in that list. A Catalog is safe for concurrent use.
type Catalog struct {
	*index
	learnt learning.Record
}

// index is the part of a Catalog that is the same for every caller. Catalogs of equal tools share one.
type index struct {
	router *Router
	id     uint64

	// entries holds the tools and then the workflows, which are scored like tools.
	entries []*entry
	// servers has an element for each entry, sizes one for each tool, and steps one for each workflow.
	servers []string
	sizes   []int
	steps   [][]int
	// allowance is the number of bytes that an adaptive pick aims to stay within.
	allowance int

	positions  map[string]int
	bySpelling map[string][]int // It has each name in lower case, with its server and without.
	byKey      map[learning.Key]int

	families        [][]int // Each has two or more tools, newest first.
	redirects       []redirect
	graph           *prerequisite.Graph
	scripts         terms.Scripts
	routed          bool // Some tool has a route key.
	severalProducts bool

	generalByKeywords func() []int
	toolsOf           map[string][]int // It is by product.
	generalIn         map[string][]int // It is by product.

	keywords *bm25.Index // Its documents are the entries, and then the rule of each redirect.
	tags     *bm25.Index

	queued atomic.Bool           // It is set once the index has joined the model's queue.
	space  atomic.Pointer[space] // It is nil until the tools have vectors.
}

// redirect moves the score of a rule from one entry to another, or to none (-1).
type redirect struct{ from, to int }

// Catalog indexes tools and workflows, and keeps no reference to either. It
// returns at once: what has no vector yet is embedded in the background.
// Names in hints and steps that no tool has are ignored.
func (r *Router) Catalog(tools []Tool, workflows []Workflow) *Catalog {
	all := slices.Clip(tools)
	for _, w := range workflows {
		all = append(all, Tool{Name: w.Name, Hints: w.Hints})
	}
	entries := r.entries.of(all)
	c := r.indexes.Get(indexKey(entries, tools, workflows), func() *index { return r.newIndex(entries, tools, workflows) })
	r.model.enqueue(c)
	return &Catalog{index: c}
}

// indexKey identifies all that an index depends on.
func indexKey(entries []*entry, tools []Tool, workflows []Workflow) xxh3.Uint128 {
	var b []byte
	for _, e := range entries {
		content := e.outline.content.Bytes()
		b = append(b, content[:]...)
	}
	for i := range tools {
		b = binary.AppendVarint(b, int64(tools[i].Size))
	}
	for _, w := range workflows {
		b = fmt.Appendf(b, "%q", w.Steps)
	}
	return xxh3.Hash128(b)
}

func (r *Router) newIndex(entries []*entry, tools []Tool, workflows []Workflow) *index {
	c := &index{
		router:     r,
		id:         r.serial.Add(1),
		entries:    entries,
		byKey:      make(map[learning.Key]int, len(tools)),
		bySpelling: make(map[string][]int, len(tools)),
		sizes:      make([]int, len(tools)),
		positions:  make(map[string]int, len(tools)),
	}
	total := 0
	for i := range slices.Backward(tools) {
		c.positions[c.entries[i].name] = i
		c.byKey[c.entries[i].key] = i
		c.sizes[i] = max(tools[i].Size, 1)
		total += c.sizes[i]
	}
	for _, w := range workflows {
		c.steps = append(c.steps, c.locate(w.Steps))
	}
	c.allowance = max(int(allowanceShare*float32(total)), allowanceMinBytes)
	c.scripts = commonScripts(c.entries)
	c.servers = findServers(c.entries)
	for e := range c.entries {
		c.severalProducts = c.severalProducts || c.product(e) != c.product(0)
	}
	c.findLinks()
	c.findFamilies()
	c.findGeneralInProducts()
	c.buildIndexes()
	c.generalByKeywords = sync.OnceValue(func() []int { return c.findGeneral(nil) })
	c.refreshSpace()
	return c
}

// commonScripts returns the scripts that at least half of the entries are
// written in. Keywords in any other could reach only a few tools.
func commonScripts(entries []*entry) terms.Scripts {
	var common terms.Scripts
	for script := terms.Scripts(1); script != 0; script <<= 1 {
		count := 0
		for _, e := range entries {
			if e.scripts&script != 0 {
				count++
			}
		}
		if 2*count >= len(entries) {
			common |= script
		}
	}
	return common
}

// tools returns the entries that are not workflows.
func (c *index) tools() []*entry { return c.entries[:len(c.sizes)] }

func (c *index) isTool(position int) bool { return position >= 0 && position < len(c.sizes) }

func (c *index) findLinks() {
	signatures := make([]*prerequisite.Signature, len(c.sizes))
	for tool, e := range c.tools() {
		signatures[tool] = &e.signature
		for _, name := range []string{e.name, c.bareName(tool)} {
			name = strings.ToLower(name)
			c.bySpelling[name] = appendNew(c.bySpelling[name], tool)
		}
	}
	c.graph = prerequisite.NewGraph(signatures)
}

// locate returns the positions of the named tools that the catalog has.
func (c *index) locate(names []string) []int {
	var found []int
	for _, name := range names {
		if i, ok := c.positions[name]; ok {
			found = append(found, i)
		}
	}
	return found
}

func (c *index) buildIndexes() {
	keywords := make([]bm25.Document, len(c.entries))
	tags := make([]bm25.Document, len(c.entries))
	for i, e := range c.entries {
		keywords[i], tags[i] = e.keywords, e.tags
		c.routed = c.routed || strings.Contains(e.group, ".")
		for _, rule := range e.avoid {
			to, ok := c.positions[rule.instead]
			if !ok {
				to = -1
			}
			keywords = append(keywords, rule.when)
			c.redirects = append(c.redirects, redirect{i, to})
		}
	}
	c.keywords, c.tags = bm25.NewIndex(keywords, keywordWeights), bm25.NewIndex(tags, tagWeights)
}

// Parts yields the pieces of memory that c keeps alive, with their sizes. Catalogs that share a
// piece yield equal keys for it, so that a cache can count it once.
func (c *Catalog) Parts() iter.Seq2[any, int] {
	const perTool = 330 // The maps and slices of an index take about this much.
	return func(yield func(any, int) bool) {
		if !yield(c.index, c.keywords.Bytes()+c.tags.Bytes()+perTool*len(c.entries)) {
			return
		}
		for _, e := range c.entries {
			if !yield(e, e.bytes) {
				return
			}
		}
	}
}
