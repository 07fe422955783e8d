// Package model owns what is known of a model before any request: from its name,
// from the list of prices and from the operator.
package model

import (
	"cmp"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"toolsift/internal/model/money"
	"toolsift/internal/text/glob"
)

// Spec is what holds for one model. Prices are multiples of the
// price of an ordinary input token.
type Spec struct {
	Limits
	Size Size
	// Price is that of an ordinary input token in money, if it is known.
	Price money.Price

	CacheReadPrice      float64
	CacheWritePrice     float64
	CacheWriteHourPrice float64 // It is the price of a write that lasts for CacheTerms.LongTTL.
	OutputPrice         float64
	Surcharge           money.Surcharge
	CacheTerms          CacheTerms
	SignedReasoning     bool   // its reasoning is signed over the tool set
	Cache               string // a value of Rule.Cache; empty if unknown
	LateTools           LateTools
	FailsLateTools      bool // the upstream has refused or dropped them
}

// CacheTerms are what a vendor says of its prompt cache.
type CacheTerms struct {
	// MinTokens is the shortest prefix that may be cached.
	MinTokens int
	// TTL is how long an unused prefix lasts, and LongTTL the same after a dearer write.
	TTL, LongTTL time.Duration
}

// LateTools is a glob of the names of the protocols on which a model takes tools inside a conversation.
type LateTools string

// On reports whether the model takes them on the protocol of that name.
func (l LateTools) On(protocol string) bool { return glob.Match(string(l), protocol) }

// Lookup returns the spec of a model. Each field comes from the first rule that
// matches and states it, or else from the name and the list of prices.
func Lookup(model string, rules []Rule) Spec {
	t := specOfName(model)
	listed := t.Price.Model
	for _, m := range slices.Backward(rules) {
		if glob.Match(m.Match, model) {
			if m.InputPrice != nil {
				t.Price = money.Price{Model: cmp.Or(listed, m.Match), PerMillion: *m.InputPrice, Currency: strings.ToUpper(cmp.Or(m.Currency, money.Dollars))}
			}
			if m.Small != nil {
				t.Size = statedSize(*m.Small)
			}
			assign(&t.CacheWriteHourPrice, m.CacheWriteHourPrice)
			assign(&t.CacheReadPrice, m.CacheReadPrice)
			assign(&t.CacheWritePrice, m.CacheWritePrice)
			assign(&t.OutputPrice, m.OutputPrice)
			assign(&t.MaxTools, m.MaxTools)
			assign(&t.ContextWindow, m.ContextWindow)
			assign(&t.SignedReasoning, m.SignedReasoning)
			assign(&t.Cache, m.Cache)
			if m.LateTools != nil {
				t.LateTools = ""
				if *m.LateTools {
					t.LateTools = "*"
				}
			}
		}
	}
	return t
}

// namedSpecs has the specs of the names in use, since reading a name takes several regular expressions.
var namedSpecs, _ = lru.New[string, Spec](256) // Only a size of zero is refused.

// specOfName returns what a model's name and the list of prices say of it.
func specOfName(model string) Spec {
	const longestKept = 256
	if known, ok := namedSpecs.Get(model); ok {
		return known
	}
	model = strings.Clone(model)
	name := parseModelName(model)
	t := Spec{
		Size:           sizeOfName(model),
		CacheReadPrice: 0.1, CacheWritePrice: 1.25, OutputPrice: 4, SignedReasoning: name.signsReasoning(),
		LateTools: name.lateTools(),
	}
	t.CacheTerms, t.CacheWriteHourPrice = name.cacheTerms()
	if list, ok := money.Listed(model); ok {
		t.Price = money.Price{Model: list.Model, PerMillion: list.Input, Currency: money.Dollars}
		t.CacheReadPrice = list.CacheRead / list.Input
		t.CacheWritePrice = list.CacheWrite / list.Input
		t.OutputPrice, t.Surcharge = list.Output/list.Input, list.Surcharge
	} else if sibling, ok := money.Sibling(model); ok {
		t.CacheReadPrice = sibling.CacheRead / sibling.Input
		t.CacheWritePrice = sibling.CacheWrite / sibling.Input
	}
	if len(model) <= longestKept {
		namedSpecs.Add(model, t)
	}
	return t
}

func assign[T any](to, from *T) {
	if from != nil {
		*to = *from
	}
}
