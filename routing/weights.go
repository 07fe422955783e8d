package routing

// These figures serve every catalog and every model. They were chosen on the data
// of docs/benchmarks.md. A similarity is a cosine on the scale of vector.Calibration.

// These weights turn the layers' scores for one text into logits, and so into shares that sum to 1.
const (
	// A synonym counts this much, where the user's own word counts 1.
	synonymWeight float32 = 0.5
	// A keyword score is multiplied by this, and divided by the root of the best score.
	keywordGain float32 = 2.6
	// This replaces keywordGain for a text that has no vector.
	keywordAlone float32 = 3.6
	// A similarity is multiplied by this.
	similarityGain float32 = 9
)

// An Avoid rule matches from the keyword score ruleMatch on, which one word that few
// tools have reaches. It then moves redirectedShare of its tool's share.
const (
	ruleMatch       float32 = 0.5
	redirectedShare float32 = 0.6
)

// These logits make one tool a sibling of another: for having all of its words,
// for a similarity of 1, and for belonging to the same product.
const (
	siblingKeywordGain    float32 = 2
	siblingSimilarityGain float32 = 9
	siblingGroupGain      float32 = 3
)

// A tool's vector blends those of its name, of its whole definition, and of the operator's examples.
const (
	nameWeight  float32 = 0.25
	wholeWeight float32 = 0.6
	usesWeight  float32 = 0.6
)

// These weights say how much each source of evidence counts. The latest user message counts 1.
const (
	// This part of a user message's weight goes to its sentences and clauses.
	intentWeight float32 = 0.6
	// This part goes to the siblings of its best tools.
	siblingWeight float32 = 0.25
	// The user message before the latest has earlierWeight, and each older one earlierDecay times less.
	earlierWeight float32 = 0.1
	earlierDecay  float32 = 0.7
	// The assistant's last words often say what it is about to do.
	assistantWeight float32 = 0.15
	// The tools last called share this weight with their siblings.
	calledWeight float32 = 0.3
	// A tool result is mostly data, but one that reports a failure often says what to do.
	resultWeight  float32 = 0.03
	failureWeight float32 = 0.3
	systemWeight  float32 = 0.02
	// This weight stands for the chance that no tool is needed.
	doubtWeight float32 = 0.05
)

// A text's fit to a catalog is its best similarity plus keywordFit times its best keyword score.
const (
	keywordFit float32 = 0.1
	// The best similarity among fewer tools than this counts for more.
	usualCatalog = 128
	// This stands in for the similarity of a text that has no vector.
	assumedSimilarity float32 = 0.245
	// Below this fit, no tool matches.
	noFit float32 = 0.27
	// A tool matches all the same if it has leaderMargin times the share of the tool leaderRivals places behind.
	leaderMargin float32 = 2
	leaderRivals int     = 3
	// A text is small talk if it is this near to some, and fits no tool as well.
	smallTalkFit float32 = 0.6
	// From this fit on, a text has its full weight.
	fullFit float32 = 0.6
)

// These figures say which tools are general.
const (
	// A tool must fit a chore this well, and have this share of the best tool's fit.
	choreFit   float32 = 0.53
	rivalShare float32 = 0.8
	// This stands in for the similarity where there are no vectors.
	choreSimilarity float32 = 0.38
	// Servers overlap, and nothing shows which of their twins a model will take.
	toolsPerChore = 3
	// This many general tools of a product each gain fallbackWeight of the product's likelihood.
	maxFallbacks           = 7
	fallbackWeight float32 = 0.015
	// More tools of one product than this are not all general.
	maxGeneralInProduct = 16
)

// These weights pass likelihood along the links between tools.
const (
	// A prerequisite gains this share of the likelihood of the tool that needs it.
	prerequisiteWeight float32 = 0.3
	// The tools that take what the last call yielded share this likelihood.
	consumerWeight float32 = 0.1
	// Where nothing shows that two tools belong together, a link counts this much
	// if they resemble each other no more than any two do.
	strangerShare float32 = 0.3
	// Learnt chances of being called with a tool, or after it, are multiplied by these.
	withWeight float32 = 0.4
	nextWeight float32 = 0.2
	// No link raises a tool past this likelihood.
	maxRaised float32 = 0.25
)

// These weights say how what was learnt from a caller changes a ranking.
const (
	// A tool gains learntGain logits for each unit by which the cosine of the
	// request and the tool's usual request passes learntFloor.
	learntGain  float32 = 10
	learntFloor float32 = 0.1
	// It also gains this many times the logarithm of its calls.
	priorGain float32 = 0.5
	// A tool that the request's words miss starts from this much of an even share.
	unseenShare float32 = 0.1
	// At most this share of the likelihood moves.
	learntShare float32 = 0.6
	// A request that is this close to a tool's usual one is never without a match.
	familiar float32 = 0.35
	// A new request that fits the catalog fully takes this share off nextWeight.
	newRequestDiscount float32 = 0.8
	// Experience is half way to 1 after this many lessons. At 1 it raises
	// worthSending by the share experiencedWorth, and cuts the allowance by experiencedSaving.
	halfExperience    float32 = 30
	experiencedWorth  float32 = 0.7
	experiencedSaving float32 = 0.17
)

// These figures say where an adaptive pick ends.
const (
	minPick = 5
	maxPick = 19
	// A tool needs this share of the best likelihood.
	worthSending float32 = 0.007
	// On clear evidence it also needs this many times the median likelihood.
	standOut float32 = 2
	// A tool this likely is sent even past the allowance.
	likely float32 = 0.05
	// A tool this likely counts as clearly asked for.
	confident float32 = 0.3
	// The allowance for the tools picked or already called is this share of a catalog's bytes.
	allowanceShare    float32 = 0.16
	allowanceMinBytes int     = 8000
)
