package routing

import (
	"cmp"
	"slices"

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
