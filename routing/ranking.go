package routing

import (
	"fmt"
	"unsafe"
)

// Role is who wrote a message.
type Role uint8

// These are the roles of a conversation.
const (
	System Role = iota
	User
	Assistant
	Result // A Result is what a tool returned.
)

// Message is one message of a conversation. Nothing keeps a reference to it.
type Message struct {
	Role   Role
	Text   string
	Calls  []int // These are the catalog positions of the tools that the message calls.
	Opaque bool  // The message holds an image, audio or a file.
}

// Ranking is what a conversation needs next. Tools are catalog positions.
type Ranking struct {
	// Picked is what to send, best first, with required tools and the steps of
	// workflows, and one tool of a family. It is empty if Evidence is NoMatch.
	Picked []int
	// Confident is how many leading tools of Picked the latest turn clearly asks
	// for. They must be sent even if that forfeits a prompt cache.
	Confident int
	// Candidates are the likeliest tools, best first, without the members of a
	// family that another supersedes.
	Candidates []Candidate
	// Workflows are the positions of the workflows that matched.
	Workflows []int
	Evidence  Evidence
	// SmallTalk is set if Evidence is NoMatch because the user has asked for nothing yet.
	SmallTalk bool
	// Correction is set if the latest user message rejects the answer before it.
	Correction bool
	// Degraded says why the conversation was ranked with less than the router is set up to use.
	Degraded Degradation

	reasons []reason // It has an element for each tool.
	causes  map[int]cause
}

// Candidate returns a tool's scores, which are zero unless it is among the Candidates.
func (r Ranking) Candidate(tool int) Candidate {
	for _, c := range r.Candidates {
		if c.Tool == tool {
			return c
		}
	}
	return Candidate{Tool: tool}
}

// Bytes is about the memory that the ranking keeps alive. None of that is a catalog's or a conversation's.
func (r Ranking) Bytes() int {
	const perCause = 96
	return int(unsafe.Sizeof(Candidate{}))*cap(r.Candidates) + 8*cap(r.Picked) + cap(r.reasons) + perCause*len(r.causes)
}

// Degradation is a reason why keywords had to rank a message alone.
type Degradation string

// These are the kinds of degradation. Their values are fit for a metric's label.
const (
	NotDegraded Degradation = ""
	// Indexing means that the model was still loading, or still embedding the catalog.
	Indexing Degradation = "indexing"
	// ModelBusy means that the model did not answer within Options.Patience.
	ModelBusy Degradation = "model_busy"
	// ModelFailed means that the model could not be loaded, or returned an error.
	ModelFailed Degradation = "model_failed"
	// UnreadableText means that no model could read the user's script, and that
	// the tools are described in another.
	UnreadableText Degradation = "unreadable_text"
)

// Candidate is a tool, and how each layer scored it for the latest user message.
type Candidate struct {
	Tool       int
	Likelihood float32 // This is roughly the chance that the turn calls the tool.
	Keyword    Score   // This score is by tags and BM25F. One rare word in a description scores about 1.
	Embedding  Score   // This is a cosine similarity, calibrated so that all models have the same range.
}

// Score is one layer's opinion of a tool.
type Score struct {
	Value float32
	Rank  int // It counts from 1, and is 0 if the tool is not among the layer's candidates.
}

// String returns the value and the rank, as in "1.25 #3", or "-" for no score.
func (s Score) String() string {
	switch {
	case s.Value == 0:
		return "-"
	case s.Rank == 0:
		return fmt.Sprintf("%.2f", s.Value)
	}
	return fmt.Sprintf("%.2f #%d", s.Value, s.Rank)
}

// Evidence is how well a conversation shows which tools it needs.
type Evidence uint8

// These are the degrees of evidence.
const (
	Clear      Evidence = iota // A few tools stand out.
	Weak                       // Many tools might fit.
	NoMatch                    // The text is understood, and no tool fits.
	Unreadable                 // The ranker cannot tell what is asked, so it picks more.
)

func (e Evidence) String() string {
	return [...]string{"clear", "weak", "no_match", "unreadable"}[e]
}
