package routing

import (
	"context"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agnivade/levenshtein"

	"toolsift/routing/terms"
)

const (
	maxNames   = 64  // One search looks up this many names.
	maxNameLen = 256 // This many bytes of a name are compared.
	searchHits = 12  // A query finds at most this many tools.
	guessHits  = 5   // The words of an unknown name find this many tools.
	// A query finds the tools that have this share of the best one's likelihood.
	searchShare = 0.04
)

// Search answers a model that looks for tools. It finds first those that are
// named, in names or in the query, and then those that fit the query, best first.
// unknown holds the names that stand for no tool.
//
// One of names may differ in case and punctuation, lack its server's prefix, hold
// a typing error, or be a route key or a group from the Index. An unknown name
// finds only tools whose names have its subject, as "hail_taxi" finds "order_taxi".
func (c *Catalog) Search(ctx context.Context, query string, names []string) (found []int, unknown []string) {
	lookup := sync.OnceValue(c.newNameLookup)
	for _, name := range names[:min(len(names), maxNames)] {
		hits := c.named(name, lookup)
		if len(hits) == 0 && fold(name) != "" {
			hits, unknown = c.guess(terms.Head(name, maxNameLen)), append(unknown, name)
		}
		found = append(found, hits...)
	}
	listed, onlyNames := c.listedIn(query)
	found = append(found, listed...)
	if !onlyNames {
		found = append(found, c.find(ctx, query)...)
	}

	chosen := selection{catalog: c.index, reasons: make([]reason, len(c.sizes))}
	for _, tool := range found {
		chosen.add(tool, asked)
	}
	return chosen.tools, unknown
}

// listedIn returns the tools whose names a query has in full, and whether it has nothing else.
func (c *index) listedIn(query string) (found []int, onlyNames bool) {
	query = terms.Head(query, maxText)
	words := strings.FieldsFunc(query, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;:|`\"'()[]，、", r) })
	onlyNames = true
	for _, word := range words {
		if tool, ok := c.positions[word]; ok {
			found = append(found, tool)
		} else {
			onlyNames = false
		}
	}
	// A single plain word, such as "search", may be a topic as well as a name.
	return append(found, c.namedIn(query)...), onlyNames && (len(words) != 1 || len(terms.Identifiers(query)) == 1)
}

// named returns the tools that name stands for.
func (c *index) named(name string, lookup func() *nameLookup) []int {
	if i, ok := c.positions[name]; ok {
		return []int{i}
	}
	key := fold(terms.Head(name, maxNameLen))
	if hits := lookup().byKey[key]; len(hits) > 0 {
		return hits
	}
	return lookup().near(key)
}

// guess returns the tools whose names have the last noun of an unknown name,
// and at least half of its words. A name from another server has none.
func (c *index) guess(name string) []int {
	words := terms.Words(name)
	nouns := terms.Of(strings.Join(slices.DeleteFunc(slices.Clone(words), hasVerb), " "))
	if len(nouns) == 0 {
		return nil
	}
	all, from := terms.Of(strings.Join(words, " ")), server(name)
	scores := make([]float32, len(c.sizes))
	for i, e := range c.tools() {
		if !e.keywords.HasIn(nameField, nouns[len(nouns)-1]) || from != "" && from != c.servers[i] {
			continue
		}
		if shared := e.keywords.CountIn(nameField, all); 2*shared >= len(all) {
			scores[i] = float32(shared)
		}
	}
	var found []int
	for _, hit := range best(scores, guessHits) {
		found = append(found, hit.position())
	}
	return found
}

// find returns the tools that fit a query, if any does. No member of a family
// stands for another here, since the model may be looking for just that other.
func (c *Catalog) find(ctx context.Context, query string) []int {
	d := c.weigh(ctx, c.usableSpace(), []Message{{Role: User, Text: query}})
	if d.Evidence == NoMatch {
		return nil
	}
	var found []int
	hits := best(d.likelihood[:len(c.sizes)], searchHits)
	for _, hit := range hits {
		if hit.value() >= searchShare*hits[0].value() {
			found = append(found, hit.position())
		}
	}
	return found
}

// nameLookup finds tools by all that a model may call them.
type nameLookup struct {
	names []string // It holds the folded name of each tool.
	byKey map[string][]int
}

func (c *index) newNameLookup() *nameLookup {
	l := &nameLookup{byKey: map[string][]int{}}
	groups := c.groups()
	for i, e := range c.tools() {
		l.names = append(l.names, fold(e.name))
		route, _, _ := strings.Cut(e.group, ".")
		for _, key := range append(routePrefixes(e.group), e.name, e.group+e.name, c.bareName(i), route, groups[i]) {
			key = fold(key)
			listed := l.byKey[key]
			if key != "" && (len(listed) == 0 || listed[len(listed)-1] != i) {
				l.byKey[key] = append(l.byKey[key], i)
			}
		}
	}
	return l
}

// near returns the tools whose names are one or two slips away from name.
func (l *nameLookup) near(name string) []int {
	var found []int
	slips := min(len(name)/5, 2)
	for i, known := range l.names {
		if max(len(known)-len(name), len(name)-len(known)) <= slips && levenshtein.ComputeDistance(name, known) <= slips {
			found = append(found, i)
		}
	}
	return found
}

// fold keeps a name's letters and digits, in lower case.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
