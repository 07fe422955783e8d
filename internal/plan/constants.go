package plan

// When a conversation's set is good enough.
const (
	// tolerance is the share of the picks' likelihood that a set may lack before
	// it grows. Growing rewrites the whole prompt, and a miss costs only a search.
	tolerance = 0.4
	// openingTolerance is the same for a conversation that opens. It has no
	// cache to lose, so it asks for more.
	openingTolerance = 0.15
	// unlikely is the likelihood below which a pick is not added to a working
	// set, since it would be carried fifty times for each call. A tool that is
	// picked only as another's helper counts as this likely.
	unlikely = 0.02
	// forcedPicks is how many tools are sent if a call is demanded and the
	// ranker picks none. The model could otherwise only search.
	forcedPicks = 5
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
	// bytesPerToken converts routing.token_budget as the ranker does.
	bytesPerToken = 4
)

// How strategies are compared.
const (
	// memory is what an application's figures are multiplied by when a
	// conversation opens, so that they speak of about the last fifty.
	memory = 0.98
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
