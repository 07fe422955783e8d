// Package bm25 scores documents that have weighted fields against a query, by
// BM25F over an inverted index. Documents are prepared one by one and shared
// between indexes, so that building an index takes only two linear passes.
package bm25

import (
	"cmp"
	"maps"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"toolsift/routing/terms"
)

// Fields is how many fields a document can have.
const Fields = 4

const (
	saturation = 1.2 // This is k1, which says how slowly repeats of a term stop counting.
	lengthNorm = 0.6 // This is b, which says how much a long field is discounted.

	// background is a number of imagined documents that hold no term. They keep
	// a match in an index of three documents worth something.
	background = 20
)

// Document is the immutable bag of terms of one text.
type Document struct {
	counts  []count // They are sorted by term.
	lengths [Fields]float32
}

type count struct {
	term    terms.Term
	inField [Fields]uint8
}

// NewDocument counts the terms of up to Fields fields.
func NewDocument(fields ...[]terms.Term) Document {
	var d Document
	counts := map[terms.Term][Fields]uint8{}
	for field, list := range fields {
		d.lengths[field] = float32(len(list))
		for _, term := range list {
			if c := counts[term]; c[field] < math.MaxUint8 {
				c[field]++
				counts[term] = c
			}
		}
	}
	d.counts = make([]count, 0, len(counts))
	for _, term := range slices.Sorted(maps.Keys(counts)) {
		d.counts = append(d.counts, count{term, counts[term]})
	}
	return d
}

// Has reports whether any field holds term.
func (d Document) Has(term terms.Term) bool {
	_, found := d.search(term)
	return found
}

// HasIn reports whether one field holds term.
func (d Document) HasIn(field int, term terms.Term) bool {
	i, found := d.search(term)
	return found && d.counts[i].inField[field] > 0
}

// CountIn returns how many terms of list one field holds.
func (d Document) CountIn(field int, list []terms.Term) int {
	count := 0
	for _, term := range list {
		if d.HasIn(field, term) {
			count++
		}
	}
	return count
}

func (d Document) search(term terms.Term) (int, bool) {
	return slices.BinarySearchFunc(d.counts, term, func(c count, t terms.Term) int { return cmp.Compare(c.term, t) })
}

// Query returns a query for documents like d, in its first n fields.
func (d Document) Query(n int) Query {
	var q Query
	for _, c := range d.counts {
		if slices.Max(c.inField[:n]) > 0 {
			q = append(q, Weighted{c.term, 1})
		}
	}
	return q
}

// Bytes is the memory that d holds.
func (d Document) Bytes() int { return len(d.counts) * int(unsafe.Sizeof(count{})) }

// Query is a set of weighted terms.
type Query []Weighted

// Weighted is a term, and how much it counts in a query.
type Weighted struct {
	Term   terms.Term
	Weight float32
}

// Index is an immutable inverted index. Terms are hashes already, so postings
// are grouped by their term's leading bits and need no dictionary.
type Index struct {
	documents int
	shift     int
	starts    []int32 // It says where the postings of each bucket start.
	postings  []posting
}

type posting struct {
	term     terms.Term
	document int32
	score    float32 // This is the term's frequency after saturation.
}

// NewIndex indexes documents, whose fields count by weights.
func NewIndex(documents []Document, weights [Fields]float32) *Index {
	total := 0
	for _, d := range documents {
		total += len(d.counts)
	}
	width := bits.Len(uint(total / 4))
	x := &Index{len(documents), 32 - width, make([]int32, 1<<width+2), make([]posting, total)}
	for _, d := range documents {
		for _, c := range d.counts {
			x.starts[c.term>>x.shift+2]++
		}
	}
	for i := 1; i < len(x.starts); i++ {
		x.starts[i] += x.starts[i-1]
	}
	mean := meanLengths(documents)
	for i, d := range documents {
		var worth [Fields]float32
		for f := range worth {
			worth[f] = weights[f] / (1 - lengthNorm + lengthNorm*d.lengths[f]/mean[f])
		}
		for _, c := range d.counts {
			var frequency float32
			for f, n := range c.inField {
				frequency += worth[f] * float32(n)
			}
			next := &x.starts[c.term>>x.shift+1] // It ends up as the start of the next bucket.
			x.postings[*next] = posting{c.term, int32(i), frequency * (saturation + 1) / (frequency + saturation)}
			*next++
		}
	}
	return x
}

// meanLengths averages each field over the documents that have it.
func meanLengths(documents []Document) (mean [Fields]float32) {
	for f := range mean {
		var sum, n float32
		for _, d := range documents {
			sum += d.lengths[f]
			n += min(d.lengths[f], 1)
		}
		mean[f] = max(sum, 1) / max(n, 1)
	}
	return mean
}

// Score adds each document's score for q to scores. A term that is rare in the
// index and stands once in a field of weight 1 scores about 1, whatever the
// size of the index.
func (x *Index) Score(q Query, scores []float32) {
	rarest := x.rarity(1)
	for _, w := range q {
		bucket := w.Term >> x.shift
		postings := x.postings[x.starts[bucket]:x.starts[bucket+1]]
		holders := 0
		for _, p := range postings {
			if p.term == w.Term {
				holders++
			}
		}
		if holders == 0 {
			continue
		}
		weight := w.Weight * x.rarity(holders) / rarest
		for _, p := range postings {
			if p.term == w.Term {
				scores[p.document] += weight * p.score
			}
		}
	}
}

func (x *Index) rarity(holders int) float32 {
	return float32(math.Log(float64(x.documents+background+1) / (float64(holders) + 0.5)))
}

// Bytes is the memory that x holds.
func (x *Index) Bytes() int {
	return 4*len(x.starts) + len(x.postings)*int(unsafe.Sizeof(posting{}))
}
