// Package thread owns what toolsift remembers of replies that the upstream has
// stored, for requests that continue one by its id and carry no history.
package thread

import (
	"slices"
	"strings"

	"toolsift/internal/lru"
	"toolsift/rewrite"
)

const (
	memoryBytes = 16 << 20
	// Of a longer request only the ids are kept, so that it does not displace other callers' chains.
	longestLink = 1 << 20
)

// Memory is safe for concurrent use. No caller sees another's replies.
type Memory struct {
	links   *lru.Cache[key, *link]
	orphans *lru.Cache[key, struct{}]
	notes   *lru.Cache[key, string]
}

type key struct{ caller, id string }

// link is one request and its reply.
type link struct {
	previous   string
	upstream   string // the reply's id there
	unanswered []rewrite.Call
	messages   []rewrite.Message
	inline     []rewrite.Tool
	partial    bool // messages and inline were too long to keep
}

// History is a request's conversation, as far as it is known.
type History struct {
	Messages []rewrite.Message
	Inline   []rewrite.Tool
	// Partial is set if the upstream holds messages that toolsift does not.
	Partial bool
	// Edit lets the upstream continue from what it has stored.
	Edit rewrite.Edit
}

// New returns an empty Memory.
func New() *Memory {
	return &Memory{lru.New[key, *link](memoryBytes), lru.New[key, struct{}](memoryBytes / 16), lru.New[key, string](memoryBytes / 16)}
}

// Recall returns the history of a request.
func (m *Memory) Recall(caller string, r *rewrite.Request) History {
	h := History{Messages: r.Messages, Inline: r.Inline, Partial: r.Shared}
	m.recallItems(caller, r, &h)
	var chain []*link
	// An upstream that reuses ids can close the chain into a ring.
	for id, seen := r.Previous, map[string]bool{}; id != "" && !h.Partial; {
		l, ok := m.links.Get(key{caller, id})
		if h.Partial = !ok || seen[id]; !h.Partial {
			chain, seen[id], id, h.Partial = append(chain, l), true, l.previous, l.partial
		}
	}
	if len(chain) == 0 {
		return h
	}
	h.Edit.Previous, h.Edit.Unanswered = chain[0].upstream, chain[0].unanswered
	instructions, rest := h.Messages[:r.Instructions], h.Messages[r.Instructions:]
	h.Messages, h.Inline = slices.Clone(instructions), slices.Clone(r.Inline)
	for _, l := range slices.Backward(chain) {
		h.Messages, h.Inline = append(h.Messages, l.messages...), append(h.Inline, l.inline...)
	}
	h.Messages = append(h.Messages, rest...)
	return h
}

// recallItems finds the items of a history that the upstream would not take back.
func (m *Memory) recallItems(caller string, r *rewrite.Request, h *History) {
	h.Edit.DropItems = map[string]bool{}
	for _, id := range r.ItemIDs {
		if _, orphaned := m.orphans.Get(key{caller, id}); orphaned {
			h.Edit.DropItems[id] = true
		}
	}
	for i, message := range r.Messages {
		if message.NoteID == "" {
			continue
		}
		if h.Edit.Notes == nil {
			h.Edit.Notes, h.Messages = map[string]string{}, slices.Clone(r.Messages)
		}
		h.Messages[i].Text, _ = m.notes.Get(key{caller, message.NoteID})
		h.Edit.Notes[message.NoteID] = h.Messages[i].Text
	}
}

// Remember notes the reply to r, which the client saw as said, and which ended in note.
func (m *Memory) Remember(caller string, r *rewrite.Request, t rewrite.Thread, said rewrite.Message, note string) {
	for _, id := range t.Orphans {
		m.orphans.Put(key{caller, strings.Clone(id)}, struct{}{}, len(id))
	}
	if len(t.IDs) == 0 {
		return
	}
	if t.NoteID != "" {
		m.notes.Put(key{caller, t.NoteID}, note, len(note))
	}
	// Everything is copied, or it would keep the whole request alive.
	bytes := 0
	keep := func(text string) string {
		bytes += len(text) + 32
		return strings.Clone(text)
	}
	l := &link{previous: keep(r.Previous), upstream: keep(t.IDs[len(t.IDs)-1])}
	for _, call := range t.Unanswered {
		// These choose the form of the call's result.
		kept := rewrite.Call{ID: keep(call.ID), Name: keep(call.Name), FreeText: call.FreeText, Builtin: call.Builtin, Unknown: call.Unknown}
		if call.Builtin {
			kept.Arguments = keep(call.Arguments)
		}
		l.unanswered = append(l.unanswered, kept)
	}
	ids := bytes
	for _, message := range append(slices.Clip(r.Messages[r.Instructions:]), said) {
		kept := rewrite.Message{Role: message.Role, Text: keep(message.Text), Opaque: message.Opaque}
		for _, c := range message.Calls {
			kept.Calls = append(kept.Calls, rewrite.Call{
				ID: keep(c.ID), Name: keep(c.Name), Namespace: keep(c.Namespace), Arguments: keep(c.Arguments), FreeText: c.FreeText,
			})
		}
		l.messages = append(l.messages, kept)
	}
	for _, tool := range r.Inline {
		l.inline = append(l.inline, rewrite.Tool{Name: keep(tool.Name), Namespace: keep(tool.Namespace), Schema: keep(tool.Schema), Opaque: tool.Opaque})
	}
	if bytes > longestLink {
		l.messages, l.inline, l.partial, bytes = nil, nil, true, ids
	}
	for _, id := range t.IDs {
		m.links.Put(key{caller, strings.Clone(id)}, l, bytes)
	}
}
