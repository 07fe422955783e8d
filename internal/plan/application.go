package plan

import (
	"slices"

	"toolsift/internal/plan/ledger"
)

// application is what is known of one caller's use of one catalog, on one model
// of one upstream. It is plain data, and its zero value knows nothing.
type application struct {
	// Tools holds the keys of the catalog's tools, by which an added one is known.
	Tools []uint64
	Cache ledger.Cache
	// ControlCache is what the control group's usage reports have shown. It shapes no choice.
	ControlCache ledger.Cache `cbor:",omitzero"`

	// Strategy is the one in which conversations open.
	Strategy strategy
	// Inputs holds what each strategy would have sent, and Growths how often it
	// would have changed a conversation's set. They are indexed by strategy.
	Inputs  [strategies]ledger.Input
	Growths [strategies]float64
	// These count the same traffic. HistoryBytes is summed over its steps.
	Conversations, Steps, HistoryBytes float64

	// Prompts has a usage record for each system prompt, the latest used last.
	Prompts []promptUsage
	// General is the usage of the conversations whose system prompt was new.
	General usage
	// LastPrompt is the hash of the latest request's system prompt.
	LastPrompt uint64
	// ShowsInsertions is set once the model has called a tool that was loaded late.
	ShowsInsertions bool
	// LateLoss is how much more the latest steps with late tools have cost than the
	// client's own requests would have, in tokens of ordinary input. It is never negative.
	LateLoss float64
}

// promptUsage is the usage of the conversations under one system prompt.
type promptUsage struct {
	ID     uint64
	Hash   uint64 // of the prompt's latest wording
	Sketch sketch // of its first wording
	Usage  usage
}

func (a *application) bytes() int {
	total := 1024 + 8*len(a.Tools) + 32*(len(a.Cache.Sent)+len(a.ControlCache.Sent)) + a.General.bytes()
	for i := range a.Prompts {
		total += 8*len(a.Prompts[i].Sketch) + a.Prompts[i].Usage.bytes()
	}
	return total
}

// countStep counts a step, and fades the past if it opens a conversation.
func (a *application) countStep(opens bool, historyBytes int) {
	if opens {
		for s := range strategies {
			a.Inputs[s] = a.Inputs[s].Times(decayPerConversation)
			a.Growths[s] *= decayPerConversation
		}
		a.Conversations = decayPerConversation*a.Conversations + 1
		a.Steps *= decayPerConversation
		a.HistoryBytes *= decayPerConversation
	}
	a.Steps++
	a.HistoryBytes += float64(historyBytes)
}

// remainingSteps is the expected number of steps that follow this one.
func (a *application) remainingSteps() float64 { return (a.Steps + priorSteps) / (a.Conversations + 1) }

// growthRate is how often a conversation's set is expected to grow under a strategy.
func (a *application) growthRate(s strategy) float64 { return a.Growths[s] / (a.Conversations + 1) }

// findPrompt returns the position in Prompts of the record for a step, or -1.
// isNew says that no earlier conversation has had that system prompt.
func (a *application) findPrompt(s *step) (at int, isNew bool) {
	previous := s.Session.Previous.Tools
	at = slices.IndexFunc(a.Prompts, func(p promptUsage) bool {
		if s.Session.Continues {
			return p.ID == previous.Prompt
		}
		return p.Hash == s.prompt
	})
	if at >= 0 {
		return at, previous.NewPrompt
	}
	best := minResemblance
	for i := range a.Prompts {
		if r := a.Prompts[i].Sketch.resemblance(s.sketch()); r >= best {
			at, best = i, r
		}
	}
	return at, at < 0
}

// usageFor returns the usage record that shapes a step's tools.
func (a *application) usageFor(s *step) *usage {
	at, isNew := a.findPrompt(s)
	if isNew {
		return &a.General
	}
	return &a.Prompts[at].Usage
}

// touchPrompt returns the record for a step's system prompt, which it adds if
// need be, and marks it as the latest used.
func (a *application) touchPrompt(s *step) (record *promptUsage, isNew bool) {
	at, isNew := a.findPrompt(s)
	var latest promptUsage
	if at < 0 {
		latest = promptUsage{ID: s.Session.Conversation.ID, Hash: s.prompt, Sketch: s.sketch()}
	} else {
		latest = a.Prompts[at]
		a.Prompts = slices.Delete(a.Prompts, at, at+1)
	}
	a.Prompts = append(a.Prompts[max(len(a.Prompts)-maxPrompts+1, 0):], latest)
	return &a.Prompts[len(a.Prompts)-1], isNew
}
