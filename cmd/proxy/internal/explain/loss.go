package explain

// Layer is the step at which a tool that was needed got lost.
type Layer string

// The layers.
const (
	BothLayers Layer = "both"       // neither keywords nor embeddings had it near the top
	Keywords   Layer = "keywords"   // embeddings had it, or were not in use
	Embeddings Layer = "embeddings" // keywords had it
	Selection  Layer = "selection"  // every layer had it, and it was not picked
	NoMatch    Layer = "no_match"   // the ranker found that no tool fits
	Planner    Layer = "planner"    // it was picked, and not sent
)

// Loss is how the ranker treated a tool that was needed and not sent.
type Loss struct {
	KeywordRank, EmbeddingRank int // 0 if the layer did not rank it
	Picked                     bool

	Picks     int  // how many tools were picked
	Embedded  bool // embeddings had a say
	Unmatched bool
}

// Layer names the layer that ranked the tool below as many places as were filled.
func (l Loss) Layer() Layer {
	const fewestPlaces = 5
	lost := func(rank int) bool { return rank == 0 || rank > max(l.Picks, fewestPlaces) }
	switch byKeywords, byEmbeddings := lost(l.KeywordRank), l.Embedded && lost(l.EmbeddingRank); {
	case l.Picked:
		return Planner
	case l.Unmatched:
		return NoMatch
	case byKeywords && byEmbeddings:
		return BothLayers
	case byKeywords:
		return Keywords
	case byEmbeddings:
		return Embeddings
	}
	return Selection
}
