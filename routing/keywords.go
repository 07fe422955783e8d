package routing

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"toolsift/routing/internal/bm25"
	"toolsift/routing/terms"
)

// query returns the terms of text, the route keys in it and, more lightly, their synonyms.
func (c *index) query(text string) bm25.Query {
	own := terms.Of(text)
	synonyms := append(c.router.thesaurus.Expand(own), terms.Implied(text)...)
	if c.routed {
		own = append(own, routeTerms(text)...)
	}
	q := make(bm25.Query, 0, len(own)+len(synonyms))
	for _, term := range own {
		q = append(q, bm25.Weighted{Term: term, Weight: 1})
	}
	for _, term := range synonyms {
		q = append(q, bm25.Weighted{Term: term, Weight: synonymWeight})
	}
	slices.SortFunc(q, func(a, b bm25.Weighted) int {
		if a.Term == b.Term {
			return cmp.Compare(b.Weight, a.Weight)
		}
		return cmp.Compare(a.Term, b.Term)
	})
	return slices.CompactFunc(q, func(a, b bm25.Weighted) bool { return a.Term == b.Term })
}

// keywordScores is layer 2: each entry's score by keywords and tags, less what
// its Avoid rules score, which goes to the tools that they point to.
func (c *index) keywordScores(text string) []float32 {
	q := c.query(text)
	scores := make([]float32, len(c.entries)+len(c.redirects))
	c.keywords.Score(q, scores)
	c.tags.Score(q, scores)
	scores, rules := scores[:len(c.entries)], scores[len(c.entries):]
	for i, r := range c.redirects {
		scores[r.from] -= rules[i]
		if r.to >= 0 {
			scores[r.to] += rules[i]
		}
	}
	return scores
}

// redirect moves most of a tool's share of text to the tool that one of its Avoid
// rules points to, if that rule matches. The operator has said which of the two is
// meant, so this holds however well the tool fits otherwise.
func (c *index) redirect(share []float32, text string) {
	if len(c.redirects) == 0 {
		return
	}
	scores := make([]float32, len(c.entries)+len(c.redirects))
	c.keywords.Score(c.query(text), scores)
	before := slices.Clone(share)
	for i, r := range c.redirects {
		if r.to >= 0 && scores[len(c.entries)+i] >= ruleMatch {
			moved := redirectedShare * min(before[r.from], share[r.from])
			share[r.from] -= moved
			share[r.to] += moved
		}
	}
}

// keyword is a word or phrase that the operator has declared for a tool.
type keyword struct {
	text  string
	terms []terms.Term
}

// isIn reports whether a text, which has these terms, has the keyword.
func (k keyword) isIn(text string, has []terms.Term) bool {
	if utf8.RuneCountInString(k.text) == 1 && len(k.text) > 2 {
		return strings.Contains(text, k.text) // Terms are pairs of such characters.
	}
	return len(k.terms) > 0 && !slices.ContainsFunc(k.terms, func(term terms.Term) bool { return !slices.Contains(has, term) })
}

// declaredIn returns the tools of which text has a declared keyword.
func (c *index) declaredIn(text string) []int {
	var found []int
	has := terms.Of(text)
	for tool, e := range c.tools() {
		if slices.ContainsFunc(e.declared, func(k keyword) bool { return k.isIn(text, has) }) {
			found = append(found, tool)
		}
	}
	return found
}
