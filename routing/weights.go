package routing

// These figures serve every catalog. docs/routing.md says how they were chosen.

// How the layers' scores for one text become shares, which sum to 1.
const (
	synonymWeight float32 = 0.5 // of a synonym, where the user's own word is 1
	keywordGain   float32 = 2.6 // logits for a keyword score, over the root of the best one
	keywordAlone  float32 = 3.6 // the same where there is no vector
	cosineGain    float32 = 9   // logits for a cosine similarity

	siblingKeywordGain float32 = 2 // logits for a tool that has all of another's words
	siblingCosineGain  float32 = 9
	siblingGroupGain   float32 = 2 // for having its route, namespace or server
)

// How the views of a tool blend into its vector.
const (
	nameWeight   float32 = 0.4
	wholeWeight  float32 = 0.6
	usesWeight   float32 = 0.6
	sharedWeight float32 = 0.15
)

// How much each source of evidence counts, where the latest user message is 1.
const (
	intentWeight    float32 = 0.6 // the part of that 1 that goes to its sentences and clauses
	neighbourWeight float32 = 0.2 // and the part that goes to the siblings of its best tools
	earlierWeight   float32 = 0.1 // the user message before it
	earlierDecay    float32 = 0.7 // each one before that
	assistantWeight float32 = 0.15
	calledWeight    float32 = 0.3 // the tools last called, and their siblings
	resultWeight    float32 = 0.03
	systemWeight    float32 = 0.02
	doubtWeight     float32 = 0.05 // that no tool is needed
)

// A text's fit to a catalog is its best cosine plus keywordFit of its best
// keyword score. Without a vector, blindCosine stands in for the cosine.
const (
	usualCatalog         = 128 // tools; the best cosine among fewer counts for more
	keywordFit   float32 = 0.1
	blindCosine  float32 = 0.245
	noFit        float32 = 0.27 // below this, no tool matches
	fullFit      float32 = 0.6  // from this on, the text has its full weight
)

// Where an adaptive pick ends.
const (
	minPick                   = 5
	maxPick                   = 21
	worthSending      float32 = 0.012 // of the best likelihood, the least that is picked
	standOut          float32 = 2     // and on clear evidence, that many times the median one
	likely            float32 = 0.05  // a tool this likely is sent even past the allowance
	confident         float32 = 0.3   // the likelihood from which a tool counts as clearly asked for
	allowanceShare    float32 = 0.125 // of a catalog's bytes, for the tools picked or already called
	allowanceMinBytes         = 8000
)
