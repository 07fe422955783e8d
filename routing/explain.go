package routing

import (
	"context"
	"slices"

	"toolsift/routing/internal/bm25"
	"toolsift/routing/terms"
)

// reason is why a tool was picked or dropped.
type reason uint8

// The reasons to drop a tool come first, and then those to pick one.
const (
	unlikely reason = iota
	outranked
	overBudget
	superseded
	dissimilar
	pendingStep // This marks a step of a matched workflow until it is picked.

	asked
	named
	declared
	ranked
	minimum
	step
	mentioned
	required
	filler
)

func (r reason) picked() bool { return r >= asked }

func (r reason) String() string {
	return [...]string{
		unlikely:   "too unlikely",
		outranked:  "likelier tools took the places",
		overBudget: "over the token budget",
		superseded: "another of its family stands for it",
		dissimilar: "below the cascade's threshold",
		asked:      "clearly asked for",
		named:      "the user names it",
		declared:   "the request has one of its keywords",
		ranked:     "likely enough",
		minimum:    "among the few that are always picked",
		step:       "a step of a matched workflow",
		mentioned:  "a tool result or the last reply asks for it",
		required:   "required by a picked tool",
		filler:     "sent because the request cannot be read",
	}[r]
}

// Why says whether a tool was picked, and why. name gives the name of any tool.
// The zero Ranking says nothing.
func (r Ranking) Why(tool int, name func(tool int) string) (picked bool, why string) {
	if tool >= len(r.reasons) {
		return false, ""
	}
	switch reason, cause := r.reasons[tool], r.causes[tool]; {
	case r.Evidence == NoMatch:
		return reason.picked(), "nothing matches the request"
	case (reason == ranked || reason == minimum) && cause.gain > r.Candidate(tool).Likelihood/3:
		return true, cause.describe(name)
	default:
		return reason.picked(), reason.String()
	}
}

// Explanation is a Ranking that can account for each tool.
type Explanation struct {
	Ranking
	decision *decision
	query    bm25.Query
	terms    []terms.Term // These are the terms of the latest user message.
	words    []string     // Each term came from the word at the same position.
}

// Verdict accounts for one tool. Its matches are with the latest user message.
type Verdict struct {
	Candidate
	Picked   bool
	Reason   string
	Terms    []string // The tool has these words of the user.
	Synonyms []string // It has a synonym of these.
	Tags     []string // Each is written as "dimension:value".
	Avoided  []string // The tool's Avoid rules have these words of the user.
	Referred []string // Other tools' Avoid rules that point to it have these.
}

// Explain ranks exactly as Rank does.
func (c *Catalog) Explain(ctx context.Context, conversation []Message) *Explanation {
	d := c.decide(ctx, conversation)
	text := readRequest(d.text)
	e := &Explanation{Ranking: d.Ranking, decision: d, query: c.query(text)}
	terms.Each(text, func(term terms.Term, word string) {
		e.terms, e.words = append(e.terms, term), append(e.words, word)
	})
	return e
}

// Scores returns the scores of any tool, whether or not it is a candidate.
func (e *Explanation) Scores(tool int) Candidate { return e.decision.candidate(tool) }

// Verdict accounts for any tool of the catalog.
func (e *Explanation) Verdict(tool int) Verdict {
	c := e.decision.catalog
	own := c.entries[tool]
	v := Verdict{Candidate: e.Scores(tool), Terms: e.wordsIn(own.keywords)}
	v.Picked, v.Reason = e.Why(tool, func(other int) string { return c.entries[other].name })
	for i, term := range e.terms {
		if !own.keywords.Has(term) && slices.ContainsFunc(c.router.thesaurus.At(e.terms[i:]), own.keywords.Has) {
			v.Synonyms = appendNew(v.Synonyms, e.words[i])
		}
	}
	for _, t := range own.tagList {
		if list := t.terms(); slices.ContainsFunc(e.query, func(w bm25.Weighted) bool { return slices.Contains(list, w.Term) }) {
			v.Tags = appendNew(v.Tags, t.dimension+":"+t.value)
		}
	}
	for _, other := range c.entries {
		for _, rule := range other.avoid {
			if other == own {
				v.Avoided = appendNew(v.Avoided, e.wordsIn(rule.when)...)
			} else if rule.instead == own.name {
				v.Referred = appendNew(v.Referred, e.wordsIn(rule.when)...)
			}
		}
	}
	return v
}

func (e *Explanation) wordsIn(document bm25.Document) []string {
	var words []string
	for i, term := range e.terms {
		if document.Has(term) {
			words = appendNew(words, e.words[i])
		}
	}
	return words
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
