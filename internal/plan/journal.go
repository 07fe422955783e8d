package plan

import (
	"slices"

	"toolsift/internal/session"
	"toolsift/rewrite"
)

// Reply is what a journal needs to know of the reply that the client gets.
type Reply struct {
	// Mark is the rewrite.Step's that the reply will have. StoredAs holds the ids
	// by which a request can continue it.
	Mark     string
	StoredAs []string
	// Called holds the tools that the model called, and Calls the calls that the client gets.
	Called []int
	Calls  []rewrite.Call
	// DropsMismatched is set if the upstream had to be told to ignore some reasoning.
	DropsMismatched bool
}

// SaveJournal records where the conversation has its tools, and returns once a
// restart would find that.
func (p *Plan) SaveJournal(reply Reply) {
	j, l := p.step.Journal, p.layout
	if j == nil {
		return
	}
	// Conversations with the same words share the entries that have no mark. One of the
	// control group must neither be taken for another, nor close another's late tools.
	needsEntry := j.Found
	if inControl(p.step.Request) {
		needsEntry = reply.Mark != "" || j.Shaped()
	}
	if l == nil && !needsEntry && !reply.DropsMismatched {
		return
	}
	entry, stored := session.Entry{Closed: true}, session.Entry{Closed: true}
	if l != nil {
		if slices.ContainsFunc(reply.Called, func(tool int) bool { return slices.Contains(l.pending, tool) }) {
			l.pending = nil // The search has served its purpose, and a called tool is required anyway.
		}
		if !j.Found || j.Previous.Preamble != l.Preamble.id {
			j.SavePreamble(l.Preamble.id, func() session.Preamble { return l.Preamble.stored(l.lists) })
		}
		l.noteNamespaces(reply.Calls)
		entry, stored = l.entry(), l.storedEntry()
	}
	entry.DropsMismatched, stored.DropsMismatched = reply.DropsMismatched, reply.DropsMismatched
	j.Save(entry, reply.Mark)
	j.SaveStored(stored, reply.StoredAs)
}

// UnbindsReasoning reports whether the conversation has reasoning that is bound to
// a prompt with late tools, and the next round does not extend that prompt.
func (p *Plan) UnbindsReasoning() bool {
	return HasBoundReasoning(p.step.Request) && (p.layout == nil || p.layout.broken)
}

// HasBoundReasoning reports whether a request has reasoning that is bound to a prompt with late tools.
func HasBoundReasoning(r Request) bool {
	j := r.Journal
	return j != nil && j.Shaped() && r.Spec.SignedReasoning && j.HasReasoning()
}

// HasUnknownReasoning reports whether the request has signed reasoning from a
// conversation of which nothing is remembered. That is either new to toolsift, or
// had late tools and has lost its journal.
func (p *Plan) HasUnknownReasoning() bool {
	s := p.step
	return s.Journal != nil && !s.Journal.Found && !s.Session.Continues && s.Spec.SignedReasoning && s.Journal.HasReasoning()
}

// DroppedMismatched reports whether the conversation's previous request told the
// upstream to ignore stale reasoning, as every later one must.
func (p *Plan) DroppedMismatched() bool {
	return p.step.Journal != nil && p.step.Journal.Previous.DropsMismatched
}
