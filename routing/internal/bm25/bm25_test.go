package bm25

import (
	"math/rand/v2"
	"slices"
	"testing"

	"toolsift/routing/terms"
)

func TestWhatRaisesAScore(t *testing.T) {
	for why, pair := range map[string][2][2]string{
		"a weightier field": {{"otter", "plain"}, {"plain", "otter"}},
		"a shorter field":   {{"", "otter"}, {"", "otter river bank stone"}},
		"a repeat":          {{"", "otter otter"}, {"", "otter stone"}},
		"a rarer term":      {{"", "otter"}, {"", "common"}},
	} {
		var documents []Document
		for _, fields := range append(pair[:], [2]string{"", "common"}) {
			documents = append(documents, NewDocument(terms.Of(fields[0]), terms.Of(fields[1])))
		}
		scores := make([]float32, len(documents))
		NewIndex(documents, [Fields]float32{3, 1}).Score(Query{{terms.Of("otter")[0], 1}, {terms.Of("common")[0], 1}}, scores)
		if scores[0] <= scores[1] || scores[1] <= 0 {
			t.Errorf("%s scores %v against %v", why, scores[0], scores[1])
		}
	}
}

func TestExactlyTheHoldersOfATermScore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := []terms.Term{1, 1<<32 - 1}
	for range 100 {
		vocabulary = append(vocabulary, terms.Term(random.Uint32()))
	}
	for size := range 40 {
		lists, documents := make([][]terms.Term, size), make([]Document, size)
		for i := range lists {
			for range random.IntN(20) {
				lists[i] = append(lists[i], vocabulary[random.IntN(len(vocabulary))])
			}
			documents[i] = NewDocument(lists[i])
		}
		index := NewIndex(documents, [Fields]float32{1})
		for _, term := range vocabulary {
			scores := make([]float32, size)
			index.Score(Query{{term, 1}}, scores)
			for i, list := range lists {
				if holds := slices.Contains(list, term); holds != (scores[i] > 0) || holds != documents[i].Has(term) {
					t.Fatalf("document %d of %d scores %v for %d, and holds %v", i, size, scores[i], term, list)
				}
			}
		}
	}
}
