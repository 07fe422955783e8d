package ledger

import (
	"time"

	"toolsift/routing"
)

// What providers document of their prompt caches. See
// https://platform.claude.com/docs/en/build-with-claude/prompt-caching and
// https://developers.openai.com/api/docs/guides/prompt-caching.
const (
	// A provider caches no prefix below some number of tokens, which lies between
	// the model's CacheTerms.MinTokens and this.
	highestMinTokens = 4096
	// Most have this least length, and a gateway may keep to it for a model that allows less.
	usualMinTokens = 1024
	// A provider keeps an unused prefix for some time, which lies between these two.
	shortestTTL, longestTTL = 5 * time.Minute, 24 * time.Hour
)

// How usage reports become beliefs about a cache.
const (
	// beliefTTL is how long a belief stands without new evidence. toolsift stops
	// repeating prompts once it believes that there is no cache, so it would
	// otherwise never notice that one has been switched on.
	beliefTTL = time.Hour
	// beliefMemory is the share of the earlier hits and misses that each new one
	// leaves. About five observations count, so a change is followed quickly.
	beliefMemory = 0.8
	// beliefPriorWeight is how many observations the first assumption, that there
	// is a cache, is worth. One miss outweighs it.
	beliefPriorWeight = 0.25
	// minHitRate is the rate at or below which hits are too rare to plan for.
	minHitRate = 0.25
	// maxUnreported is how many replies in a row must lack cache figures before
	// the cache counts as gone. One odd reply must not cost every open
	// conversation its tools.
	maxUnreported = 3
	// estimateMargin allows for error in a size that was converted from bytes to
	// tokens, and for pauses that vary.
	estimateMargin = 1.25
	// maxPrefixes is how many tool lists are remembered as sent. Lists that are
	// worth sharing are repeated often, so they stay among the latest few.
	maxPrefixes = 16
)

// How bytes are converted to tokens.
const (
	// defaultTokensPerByte holds for English and JSON, until a usage report says more.
	defaultTokensPerByte = 1.0 / routing.BytesPerToken
	// A report outside these bounds is mistaken, or counts something that is not text.
	minTokensPerByte, maxTokensPerByte = 0.001, 2
	// ratioMemory is the share of the mean ratio that each new prompt leaves.
	ratioMemory = 0.8
	// fitMemory is about how many prompts the regression remembers. It needs more
	// than the mean does, because it depends on their differences.
	fitMemory = 50
	// fitNoise is the share of a prompt below which a change of size is lost
	// among differences of wording.
	fitNoise = 0.03
)
