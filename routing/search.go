package routing

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"toolsift/internal/terms"
)

const (
	maxNames   = 64  // names that one search looks up
	maxNameLen = 256 // bytes of a name that are compared
	maxGuesses = 4   // names of one search that may be misspelt: each costs a ranking
	searchHits = 20  // tools that a query finds
	guessHits  = 5   // tools that the words of an unknown name find
)

// Search answers a model that looks for tools: first those that it names, then
// a generous list for the query, best first. A name may differ in case and
// punctuation, lack its server's prefix, hold a typing error, or be a route key
// or a group from the Index.
func (c *Catalog) Search(ctx context.Context, query string, names []string) []int {
	var found []int
	var lookup *nameLookup
	guesses := 0
	for _, name := range names[:min(len(names), maxNames)] {
		if i, ok := c.positions[name]; ok {
			found = append(found, i)
			continue
		}
		if lookup == nil {
			lookup = c.newNameLookup()
		}
		name = terms.Head(name, maxNameLen)
		hits := lookup.byKey[fold(name)]
		if len(hits) == 0 && guesses < maxGuesses {
			guesses++
			hits = append(lookup.near(fold(name)), c.find(ctx, strings.Join(terms.Words(name), " "), guessHits)...)
		}
		found = append(found, hits...)
	}
	found = append(found, c.find(ctx, query, searchHits)...)

	chosen := selection{catalog: c, reasons: make([]reason, len(c.sizes))}
	for _, tool := range found {
		chosen.add(tool, asked)
	}
	return chosen.tools
}

// find returns the n best tools for query, however poor.
func (c *Catalog) find(ctx context.Context, query string, n int) []int {
	if strings.TrimSpace(query) == "" {
		return nil
	}
	candidates := c.weigh(ctx, c.usableSpace(), []Message{{Role: User, Text: query}}).Candidates
	var found []int
	for _, candidate := range candidates[:min(len(candidates), n)] {
		found = append(found, candidate.Tool)
	}
	return found
}

// nameLookup finds tools by all that a model may call them.
type nameLookup struct {
	names []string // by tool, folded
	byKey map[string][]int
}

func (c *Catalog) newNameLookup() *nameLookup {
	l := &nameLookup{byKey: map[string][]int{}}
	groups := c.groups()
	for i, e := range c.tools() {
		l.names = append(l.names, fold(e.name))
		route, _, _ := strings.Cut(e.group, ".")
		bare := e.name[strings.LastIndex(e.name, "__")+1:]
		for _, key := range append(routePrefixes(e.group), e.name, bare, route, groups[i]) {
			if key = fold(key); key != "" && !slices.Contains(l.byKey[key][max(len(l.byKey[key])-1, 0):], i) {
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
