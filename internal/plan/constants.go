package plan

// When a conversation's set is good enough.
const (
	// tolerance is the share of the picks' likelihood that a set may lack before
	// it grows. Growing rewrites the whole prompt, and a miss costs only a search.
	tolerance = 0.4
	// openingTolerance is the same for a conversation that opens. It has no
	// cache to lose, so it asks for more.
	openingTolerance = 0.1
	// rareShare is the share of the picks' likelihood that must lie outside what an
	// application calls, for a request to count as rare. Picks with less than
	// leastLikelihood in all point to nothing much.
	rareShare, leastLikelihood = 0.3, 0.6
	// unlikely is the likelihood below which a pick is not added to a working
	// set, since it would be carried fifty times for each call. A tool that is
	// picked only as another's helper counts as this likely.
	unlikely = 0.02
	// forcedPicks is how many tools are sent if a call is demanded and the
	// ranker picks none. The model could otherwise only search.
	forcedPicks = 5
	// untriedPicks is how many tools a correction adds at least.
	untriedPicks = 5
	// maxCatalogChange is how many tools may join or leave the client's list while
	// its conversation goes on. An agent's own search adds a few; many more mean
	// that another agent has taken over the history.
	maxCatalogChange = 16
)

// When the tools that an application calls make a working set.
const (
	// maxWorkingTools bounds a working set, as routing.token_budget does. More
	// tools cost more to carry than ranking each request does.
	maxWorkingTools = 32
	// minCoverage is the share of calls that the set must have foreseen. Below
	// it, the past says less than the ranker.
	minCoverage = 0.5
	// coverageMemory is the share of that record that each call leaves, so that
	// about ten calls count, and an application that moves on is soon followed.
	coverageMemory = 0.9
)

// What a miss counts as, and which tools are sent to prevent one.
const (
	// missShare is the part of a conversation's bill for the whole catalog that a
	// miss counts as. Two points of recall are thus worth one of the direct bill.
	missShare = 0.5
	// missBytes is the least that it counts as, in bytes of ordinary input. A hidden
	// round is a small part of that: the user also waits for it.
	missBytes = 32_000
	// generalChance is how often a conversation is taken to need a general tool
	// unasked. That counts as much as priorConversations real ones.
	generalChance      = 0.05
	priorConversations = 8
)

// What a conversation with late tools opens with, and what it adds.
const (
	// unforeseenShare is the share of calls whose tool no ranking asks for in time.
	unforeseenShare = 0.15
	// unavoidableMisses is how often a conversation needs a tool that neither the
	// ranker nor the past points to. Only the whole catalog prevents those.
	unavoidableMisses = 0.1
	// maxCalledChance keeps the past from making any tool free to load.
	maxCalledChance = 0.9
	// routineShare is the share of conversations above which a tool is expected
	// in every one. Counting rarer tools too makes the whole catalog look cheap.
	routineShare = 0.5
	// openingReuse is how many more conversations are expected to share a new opening,
	// for each that the application has lately had. A young one still changes.
	openingReuse = 0.1
	// lossMemory is the share of an application's loss that each conversation with
	// every tool leaves. Filtering is thus tried again, at a small part of the bill.
	lossMemory = 0.999
	// maxAdditions bounds the tools that a step adds of its own accord. Each is a
	// block, and Anthropic's cache looks back only 20 blocks from a breakpoint:
	// https://platform.claude.com/docs/en/build-with-claude/prompt-caching.
	maxAdditions = 12
)

// What usage shows of the tools that reached the model.
const (
	// probeBytes of inserted tools stand out from the hidden turn before them.
	probeBytes = 3000
	// No tokenizer makes fewer or more tokens than these of a byte of tools and text.
	leastTokensPerByte, mostTokensPerByte = 0.08, 0.6
)

// How strategies are compared.
const (
	// decayPerConversation is what an application's figures are multiplied by when a
	// conversation opens, so that they speak of about the last fifty.
	decayPerConversation = 0.98
	// switchMargin discounts the bill of the strategy in use. A change of
	// strategy writes a new prefix, so a narrow lead is not followed.
	switchMargin = 0.97
	// everythingMargin discounts the bill of sending every tool. A narrow saving
	// is not worth the risk of a miss.
	everythingMargin = 0.94
	// priorSteps is how many steps a conversation is expected to take until some
	// have been seen: a call and an answer, twice.
	priorSteps = 4
)

// What is remembered of an application. These bound its record, which is
// written on every request.
const (
	// maxPrompts is how many system prompts have a usage record of their own.
	maxPrompts = 16
	// maxConversations is how many conversations a usage record holds. A tool
	// that none of them called is forgotten.
	maxConversations = 64
	// maxToolsUsed is how many tools it holds of each.
	maxToolsUsed = 64
	// maxSharedSets is how many cached sets it offers to the next conversation.
	maxSharedSets = 16
)

// When two system prompts count as the same.
const (
	// sketchSize hashes estimate a resemblance to within about 0.06.
	sketchSize = 64
	// sketchBytes is how much of a prompt is read. Its opening says what it is for.
	sketchBytes = 16 << 10
	// minResemblance lets dates, names and paths differ, but not the instructions.
	minResemblance = 0.6
)
