// Package ledger owns the model of a provider's prompt cache, which it learns
// from usage reports, and the account of what a request was billed and what it
// would have cost without toolsift. It knows a tool list only by its size and an
// id, and chooses nothing.
package ledger

import (
	"cmp"
	"slices"
	"time"

	"toolsift/internal/model"
	"toolsift/rewrite"
)

// Cache is what one application's usage reports have shown of the provider's
// prompt cache. A provider that reports on a cache is believed to have one until
// its reports show otherwise. It is plain data, and its zero value knows nothing.
type Cache struct {
	Tokens TokenFit
	// Reported is set while usage has cache figures, and Unreported counts the
	// replies in a row that had none.
	Reported   bool
	Unreported int
	// BillsWrites is set if writing to the cache has a price of its own.
	BillsWrites bool
	// HourShare is the share of the latest writes that had the dearer price of a long life.
	HourShare float64
	// UncachedTokens is the longest prefix that was too short to be cached.
	UncachedTokens int
	// StatedTTL is how long the vendor says that an unused prefix lasts. TTL is how
	// long one was seen to last, which outranks that.
	StatedTTL, TTL time.Duration
	// Within is the belief that a conversation reuses its own prefix, and Across
	// that it reuses another's.
	Within, Across Belief
	// Sent holds the tool lists that the upstream really got, the latest last.
	Sent []Sending
	// LastRequest is when the application's latest request came. Without
	// toolsift, that one would have put the whole tool list in the cache.
	LastRequest time.Time
}

// Prefix is a tool list, as the opening of a prompt.
type Prefix struct {
	ID    uint64 // equal for equal lists
	Bytes int
}

// Sending says when a Prefix was last sent.
type Sending struct {
	ID uint64
	At time.Time
}

// Round is one upstream request that was answered.
type Round struct {
	Prefix Prefix
	// InsertedBytes is the part of Prefix.Bytes that lies inside the conversation,
	// and so does not open the prompt.
	InsertedBytes int
	Usage         rewrite.Usage
}

// Step is what the ledger needs to know of a client's request, besides its tools.
type Step struct {
	Now  time.Time
	Spec model.Spec
	// HistoryBytes is the size of the messages, and SystemBytes that of the
	// system prompt among them, if the provider has seen it in another conversation.
	HistoryBytes, SystemBytes int
	// TextOnly is set if HistoryBytes accounts for all of the prompt but its tools.
	TextOnly bool
	// Opening is set if the model has not spoken yet.
	Opening bool
	// Breakpoints is set if the client marks what the provider should cache.
	Breakpoints bool
	// Previous is zero unless the conversation has an earlier prompt that this one may repeat.
	Previous PreviousStep
}

// PreviousStep describes the last prompt of a conversation's previous request.
type PreviousStep struct {
	At           time.Time
	Prefix       uint64
	HistoryBytes int
}

// Belief is the rate at which repeated prefixes were read from the cache.
type Belief struct {
	Hits Rate
	At   time.Time // of the latest evidence
}

func (b *Belief) observe(hit bool, now time.Time) {
	b.Hits.Observe(hit, beliefMemory)
	b.At = later(b.At, now)
}

// hitChance returns the chance of a hit, as far as it is worth planning for.
func (b Belief) hitChance(now time.Time) float64 {
	if now.Sub(b.At) > beliefTTL {
		return 1
	}
	chance := b.Hits.Ratio(1, beliefPriorWeight)
	if chance <= minHitRate {
		return 0
	}
	return chance
}

// Warm reports whether the provider is believed to still have what it was sent at the given time.
func (c *Cache) Warm(sent, now time.Time) bool { return now.Sub(sent) < c.ttl() }

func (c *Cache) ttl() time.Duration { return max(cmp.Or(c.TTL, c.StatedTTL), shortestTTL) }

// surelyWarm reports whether any provider that cached a prompt would still have
// it. Only then is a miss evidence against there being a cache.
func surelyWarm(sent, now time.Time) bool { return now.Sub(sent) < shortestTTL }

// LastSent returns when the upstream last got a prefix, or the zero time.
func (c *Cache) LastSent(prefix uint64) time.Time {
	for _, s := range c.Sent {
		if s.ID == prefix {
			return s.At
		}
	}
	return time.Time{}
}

// Record notes that a request is over, and which prefix its last round had.
// Requests end in another order than they began, so no time moves backwards.
func (c *Cache) Record(prefix uint64, now time.Time) {
	latest := Sending{prefix, later(c.LastSent(prefix), now)}
	c.Sent = slices.DeleteFunc(c.Sent, func(s Sending) bool { return s.ID == prefix })
	c.Sent = append(c.Sent[max(len(c.Sent)-maxPrefixes+1, 0):], latest)
	c.LastRequest = later(c.LastRequest, now)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
