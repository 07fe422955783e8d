package routing

import (
	"cmp"
	"math"
	"slices"

	"toolsift/internal/bm25"
	"toolsift/internal/terms"
)

type match struct {
	keyword, cosine []float32
	share           []float32
}

func (c *Catalog) query(text string) bm25.Query {
	own := terms.Of(text)
	var q bm25.Query
	for _, t := range slices.Concat(own, routeTerms(text)) {
		q = append(q, bm25.Weighted{Term: t, Weight: 1})
	}
	for _, t := range c.router.thesaurus.Expand(own) {
		q = append(q, bm25.Weighted{Term: t, Weight: 0.3})
	}
	slices.SortStableFunc(q, func(a, b bm25.Weighted) int { return cmp.Compare(a.Term, b.Term) })
	return slices.CompactFunc(q, func(a, b bm25.Weighted) bool { return a.Term == b.Term })
}

func (c *Catalog) match(text string) *match {
	m := &match{keyword: make([]float32, len(c.entries)+len(c.redirects)), share: make([]float32, len(c.entries))}
	q := c.query(terms.Ends(text, 4096))
	c.keywords.Score(q, m.keyword)
	c.tags.Score(q, m.keyword)
	best, sum := slices.Max(m.keyword), float32(0)
	if best == 0 {
		return m
	}
	for i := range m.share {
		m.share[i] = float32(math.Exp(float64(6*m.keyword[i]/best))) - 1
		sum += m.share[i]
	}
	for i := range m.share {
		m.share[i] /= sum
	}
	return m
}
