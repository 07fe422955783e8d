package routing

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"toolsift/routing/internal/prerequisite"
	"toolsift/routing/internal/vector"
	"toolsift/routing/terms"
)

// These limits say how many bytes of a message are read.
const (
	maxText       = 4 << 10
	maxResultText = 256
)

const (
	layerCandidates = 32 // Each layer gives a rank to this many tools.
	siblingSeeds    = 3  // The siblings of this many of a message's best tools gain.
)

// match is how one text, or one tool, fits a catalog. It is immutable.
type match struct {
	// share divides the text among the entries. It is nil if the text touches none.
	share []float32
	// fit says how well the best entry fits the text.
	fit float32

	// lacked holds the tools that a reply says are not available.
	lacked []int
	// named holds the tools whose names the text has, and versions the members
	// of families whose version numbers it has.
	named, versions []int
	// links is set only in the match of a tool.
	links []prerequisite.Link

	// The other fields are set only for a user message.
	vector          []float32
	keyword, cosine layer
	declared        []int // The message has a declared keyword of each of these tools.
	foreign         bool  // The message is in a script that neither layer can read.
	wordless        bool
	correction      bool
	smallTalk       bool
	degraded        Degradation
}

// layer is one layer's scores. It is empty if the layer had no say.
type layer struct {
	values []float32
	ranks  []uint8
}

func newLayer(values []float32, tools int) layer {
	if values == nil {
		return layer{}
	}
	l := layer{values, make([]uint8, tools)}
	for rank, key := range best(values[:tools], layerCandidates) {
		l.ranks[key.position()] = uint8(rank + 1)
	}
	return l
}

func (l layer) score(tool int) Score {
	if l.values == nil {
		return Score{}
	}
	return Score{l.values[tool], int(l.ranks[tool])}
}

func (m *match) matches() bool { return m.share != nil && m.fit >= noFit }

// strength is how much of its weight a text keeps: little for "yes, please".
func (m *match) strength() float32 { return min(m.fit/fullFit, 1) * min(m.fit/fullFit, 1) }

// matcher matches the texts of one conversation against a catalog, through the router's cache.
type matcher struct {
	*index
	space    *space    // It is nil to match by keywords alone.
	deadline time.Time // After it, no text waits for the embedder.
}

func (c *index) newMatcher(s *space) matcher {
	return matcher{c, s, time.Now().Add(c.router.options.Patience)}
}

// These are the kinds of match in the cache.
const (
	requestMatch = iota
	contextMatch
	siblingMatch
	prerequisiteMatch
	consumerMatch
	matchKinds
)

// key identifies a match by the hash of its subject, and by what it was matched against.
func (m matcher) key(kind, hash uint64) uint64 {
	against := m.id
	if m.space != nil {
		against = m.space.id
	}
	const odd = 0x9e3779b97f4a7c15 // Multiplying by it spreads small numbers over all bits.
	return hash ^ (against*matchKinds+kind)*odd
}

// cached returns the match of a subject from the cache, or else computes and keeps it.
func (m matcher) cached(kind, subject uint64, compute func() *match) *match {
	key := m.key(kind, subject)
	if known, ok := m.router.matches.Get(key); ok {
		return known
	}
	return m.keep(key, compute())
}

func (m matcher) keep(key uint64, result *match) *match {
	const overhead = 200
	m.router.matches.put(key, result, overhead+4*len(result.vector)+4*len(result.share)+5*len(result.keyword.values)+5*len(result.cosine.values))
	return result
}

// request matches a user message, by both layers, whole and sentence by sentence.
func (m matcher) request(ctx context.Context, text string) *match {
	key := m.key(requestMatch, xxh3.HashString(text))
	if known, ok := m.router.matches.Get(key); ok {
		return known
	}
	read := readRequest(text)
	sentences := sentencesOf(read)
	vectors := make([][]float32, len(sentences))
	if m.space != nil {
		var degraded Degradation
		vectors, degraded = m.router.model.queries.embed(ctx, m.deadline, sentences)
		if degraded != NotDegraded {
			byKeywords := *m.newMatcher(nil).request(ctx, text)
			byKeywords.degraded = degraded
			return &byKeywords
		}
	}
	// The mean of the sentences' vectors serves as well as one for the whole, at no cost.
	views := make([]view, len(sentences))
	for i, sentence := range sentences {
		views[i] = view{sentence, float32(len(sentence))}
	}
	whole := blendViews(views, vectors)
	keywords, cosines := m.keywordScores(read), m.space.cosines(whole)
	result := fuse(keywords, cosines)
	result.vector, result.named, result.versions = whole, m.namedIn(read), m.versionsIn(read)
	if result.smallTalk = m.isSmallTalk(read, whole, result.fit); result.smallTalk {
		result.share, result.vector = nil, nil
	}
	if result.share != nil {
		m.blend(result.share, m.intents(result.share, sentences, vectors, clausesOf(read)))
		m.redirect(result.share, read)
	}

	result.declared = m.declaredIn(read)
	scripts := terms.ScriptsOf(read)
	result.keyword, result.cosine = newLayer(keywords, len(m.sizes)), newLayer(cosines, len(m.sizes))
	result.foreign = cosines == nil && scripts&^m.scripts != 0
	result.wordless = scripts == 0
	result.correction = IsCorrection(read)
	m.keep(key, result)
	m.router.matches.Wait() // The next step may come at once, and must find this match.
	return result
}

// intents returns each entry's highest share of the whole message or of any part
// of it, so that one request in a message does not drown another.
func (m matcher) intents(whole []float32, sentences []string, vectors [][]float32, clauses []string) []float32 {
	shares := slices.Clone(whole)
	raise := func(text string, vector []float32) {
		part := fuse(m.keywordScores(text), m.space.cosines(vector))
		weight := part.strength()
		for e, share := range part.share {
			shares[e] = max(shares[e], weight*share)
		}
	}
	for i := 0; i < len(sentences) && len(sentences) > 1; i++ {
		raise(sentences[i], vectors[i])
	}
	for i := 0; i < len(clauses) && len(clauses) > 1; i++ {
		raise(clauses[i], nil)
	}
	return shares
}

// blend gives part of a whole message's share to its intents, and part to the
// siblings of its best tools, which a task often needs without naming them.
func (m matcher) blend(share, intents []float32) {
	seeds := best(share[:len(m.sizes)], siblingSeeds)
	for e := range share {
		share[e] = (1 - siblingWeight) * ((1-intentWeight)*share[e] + intentWeight*intents[e])
	}
	for _, seed := range seeds {
		vector.AddScaled(share, m.siblings(seed.position()).share, siblingWeight*seed.value())
	}
}

// context matches text that a user did not write, by keywords alone: it is often
// long, and embedding it finds no more tools.
func (m matcher) context(text string) *match {
	m.space = nil
	return m.cached(contextMatch, xxh3.HashString(text), func() *match {
		result := fuse(m.keywordScores(terms.Ends(text, maxText)), nil)
		result.lacked = m.lackedIn(text)
		result.named = m.namedIn(terms.Ends(text, maxText))
		return result
	})
}

// siblings divides a share among the entries that resemble tool.
func (m matcher) siblings(tool int) *match {
	return m.cached(siblingMatch, uint64(tool), func() *match { return &match{share: softmax(m.siblingLogits(tool))} })
}

func (m matcher) siblingLogits(tool int) []float32 {
	self := m.entries[tool]
	logits := make([]float32, len(m.entries)+len(m.redirects))
	m.keywords.Score(self.keywords.Query(2), logits)
	logits = logits[:len(m.entries)]
	own := max(logits[tool], 1)
	var cosines []float32
	if m.space != nil {
		cosines = m.space.cosines(m.space.vectors[tool])
	}
	for e := range logits {
		logits[e] *= siblingKeywordGain / own
		if cosines != nil {
			logits[e] += siblingSimilarityGain * cosines[e]
		}
		if m.severalProducts && m.related(tool, e) {
			logits[e] += siblingGroupGain
		}
	}
	logits[tool] = 0
	return logits
}

// fuse turns one text's scores into shares. cosines may be nil.
func fuse(keywords, cosines []float32) *match {
	bestKeyword := highest(keywords)
	gain, bestCosine := keywordAlone, assumedSimilarity
	if cosines != nil {
		gain, bestCosine = keywordGain, highest(cosines)
	}
	// A long text scores high everywhere. The root keeps it from looking certain.
	gain /= float32(math.Sqrt(float64(bestKeyword + 1)))
	logits := make([]float32, len(keywords))
	for e, score := range keywords {
		logits[e] = gain * score
		switch {
		case cosines == nil:
		case cosines[e] == 0: // The entry has no vector, so its keywords count twice.
			logits[e] += similarityGain * bestCosine * score / (bestKeyword + 0.5)
		default:
			logits[e] += similarityGain * cosines[e]
		}
	}
	if cosines != nil {
		// The best of many tools resembles any text more than the best of a few.
		bestCosine *= float32(math.Sqrt(math.Log(usualCatalog) / math.Log(float64(min(max(len(cosines), 2), usualCatalog)))))
	}
	return &match{share: softmax(logits), fit: bestCosine + keywordFit*bestKeyword}
}
