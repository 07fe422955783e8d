package routing

import (
	"slices"
	"strings"
	"sync/atomic"

	"toolsift/internal/bm25"
	"toolsift/internal/terms"
)

// Catalog is a list of tools, indexed for ranking. A tool is known by its
// position in that list. A Catalog is safe for concurrent use.
type Catalog struct {
	router *Router
	id     uint64

	entries   []*entry // the tools, then the workflows, which are scored like tools
	sizes     []int    // by tool
	allowance int      // bytes that an adaptive pick aims to stay within
	positions map[string]int
	servers   []string // by entry
	steps     [][]int  // by workflow
	families  [][]int  // those of two or more tools, newest first
	redirects []redirect
	scripts   terms.Scripts
	routed    bool // whether any tool has a route key

	keywords *bm25.Index // the entries, then the rule of each redirect
	tags     *bm25.Index
	space    atomic.Pointer[space] // nil until the tools have vectors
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
	c := &Catalog{
		router:    r,
		id:        r.serial.Add(1),
		entries:   r.entries.of(all),
		sizes:     make([]int, len(tools)),
		positions: make(map[string]int, len(tools)),
	}
	total := 0
	for i := range slices.Backward(tools) {
		c.positions[c.entries[i].name] = i
		c.sizes[i] = max(tools[i].Size, 1)
		total += c.sizes[i]
	}
	for _, w := range workflows {
		c.steps = append(c.steps, c.locate(w.Steps))
	}
	c.allowance = max(int(allowanceShare*float32(total)), allowanceMinBytes)
	c.scripts = commonScripts(c.entries)
	c.servers = findServers(c.entries)
	c.findFamilies()
	c.buildIndexes()
	c.refreshSpace()
	r.model.enqueue(c)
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
func (c *Catalog) tools() []*entry { return c.entries[:len(c.sizes)] }

// locate returns the positions of the named tools that the catalog has.
func (c *Catalog) locate(names []string) []int {
	var found []int
	for _, name := range names {
		if i, ok := c.positions[name]; ok {
			found = append(found, i)
		}
	}
	return found
}

func (c *Catalog) findFamilies() {
	first := make(map[string]int, len(c.sizes))
	later := map[int][]int{}
	for i, e := range c.tools() {
		if head, ok := first[e.family]; ok {
			later[head] = append(later[head], i)
		} else {
			first[e.family] = i
		}
	}
	for head, rest := range later {
		family := append([]int{head}, rest...)
		slices.SortStableFunc(family, func(a, b int) int { return slices.Compare(c.entries[b].version, c.entries[a].version) })
		c.families = append(c.families, family)
	}
}

func (c *Catalog) buildIndexes() {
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

// Bytes estimates the memory that c keeps alive, with all that it may share with other catalogs.
func (c *Catalog) Bytes() int {
	size := c.keywords.Bytes() + c.tags.Bytes()
	for _, e := range c.entries {
		size += e.bytes()
	}
	return size
}
