package session

import (
	"slices"
	"strings"
	"unique"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"toolsift/rewrite"
)

// maxLinkBytes bounds the text that is kept of one request, so that it does not
// displace many other chains.
const maxLinkBytes = 1 << 20

// minSharedBytes is the length from which a text is cheaper to look up than to copy.
const minSharedBytes = 1 << 10

// History is a request's conversation, as far as it is known.
type History struct {
	Messages []rewrite.Message
	Inline   []rewrite.Tool
	// Partial is set if the upstream holds messages that toolsift does not.
	Partial bool
	// Edit lets the upstream continue from what it has stored.
	Edit rewrite.Edit
}

// storedReply is what a request needs in order to continue a reply by its id,
// even once the text of the chain is lost.
type storedReply struct {
	// UpstreamID is the id of its last round, which may not be the one that the client knows.
	UpstreamID string
	// Unanswered are its calls that the client never saw.
	Unanswered []storedCall
	// Unasked are the ids of its calls that the upstream has only as text.
	Unasked []string
	// HistoryBytes is the size of the chain up to and including it.
	HistoryBytes int
	// NeedsText is set if the chain cannot be planned from Conversation alone:
	// it declares tools among its messages, or it began unseen.
	NeedsText    bool
	Model        string
	Conversation Conversation
}

// storedCall holds what chooses the form of a call's result.
type storedCall struct {
	ID, Name                   string
	FreeText, Builtin, Unknown bool
	// Type is the type that the arguments of a built-in tool name. No more of them is stored.
	Type string
}

func newStoredCall(c rewrite.Call) storedCall {
	stored := storedCall{ID: strings.Clone(c.ID), Name: strings.Clone(c.Name), FreeText: c.FreeText, Builtin: c.Builtin, Unknown: c.Unknown}
	if c.Builtin {
		stored.Type = strings.Clone(gjson.Get(c.Arguments, "type").Str)
	}
	return stored
}

func (c storedCall) call() rewrite.Call {
	call := rewrite.Call{ID: c.ID, Name: c.Name, FreeText: c.FreeText, Builtin: c.Builtin, Unknown: c.Unknown}
	if c.Builtin {
		call.Arguments, _ = sjson.Set("{}", "type", c.Type) // The path is valid.
	}
	return call
}

func (r *storedReply) bytes() int {
	total := 128 + len(r.UpstreamID) + len(r.Model) + r.Conversation.bytes() + 32*len(r.Unasked)
	for _, c := range r.Unanswered {
		total += 64 + len(c.ID) + len(c.Name) + len(c.Type)
	}
	return total
}

// link is the text of one request of a chain, and of its reply.
type link struct {
	previous string
	messages []rewrite.Message
	inline   []rewrite.Tool
	bytes    int
	// shared keeps its long texts known, so that a request which repeats them copies none again.
	shared []unique.Handle[string]
}

// continuesReply reports whether the stored reply says all that planning needs.
func (s *Session) continuesReply() bool {
	return s.reply != nil && s.reply.Model == s.model() && (!s.History.Partial || !s.reply.NeedsText)
}

// MayHaveUnseenTools reports whether the request continues a stored chain whose
// text is lost, and of which no record says that it declares no tools.
func (s *Session) MayHaveUnseenTools() bool {
	return s.History.Partial && s.request.Previous != "" && (s.reply == nil || s.reply.NeedsText)
}

// recallChain completes the history of a request that continues a stored reply.
func (s *Session) recallChain() {
	r, h := s.request, &s.History
	if r.Previous == "" || r.UpstreamHistory {
		return
	}
	if reply, ok := await(s.store.replies, s.owner.caller, s.key(r.Previous)); ok {
		s.reply = &reply
		h.Edit.Previous = reply.UpstreamID
		h.Edit.ResultsWithoutCall = slices.Clone(reply.Unasked)
		for _, call := range reply.Unanswered {
			h.Edit.CallsWithoutResult = append(h.Edit.CallsWithoutResult, call.call())
		}
	}

	chain, complete := s.linksBefore(r.Previous)
	instructions, rest := h.Messages[:r.Instructions], h.Messages[r.Instructions:]
	h.Messages, h.Inline, h.Partial = slices.Clone(instructions), nil, !complete
	for _, l := range slices.Backward(chain) {
		h.Messages = append(h.Messages, l.messages...)
		h.Inline = append(h.Inline, l.inline...)
	}
	h.Messages = append(h.Messages, rest...)
	h.Inline = append(h.Inline, r.Inline...)
}

// linksBefore returns the chain that ends in the reply id, the latest link
// first, and whether it reaches back to the start.
func (s *Session) linksBefore(id string) (chain []link, complete bool) {
	seen := map[string]bool{} // An upstream that reuses ids can close the chain into a ring.
	for id != "" {
		l, ok := s.store.links.Get(s.owner.caller, s.key(id))
		if !ok || seen[id] {
			return chain, false
		}
		seen[id] = true
		chain = append(chain, l)
		id = l.previous
	}
	return chain, true
}

// saveChain lets a later request continue reply by its id.
func (s *Session) saveChain(reply Reply) {
	thread, r := reply.Thread, s.request
	if len(thread.IDs) == 0 {
		return
	}
	if thread.NoteID != "" {
		s.store.notes.Put(s.owner.caller, s.key(thread.NoteID), reply.Note)
	}
	inheritsNeed := s.reply != nil && s.reply.NeedsText
	stored := storedReply{
		UpstreamID:   strings.Clone(thread.IDs[len(thread.IDs)-1]),
		Unasked:      thread.ResultsWithoutCall,
		HistoryBytes: s.Outline.Bytes - sizeOf(r.Messages[:r.Instructions]...) + sizeOf(reply.Message),
		NeedsText:    len(s.History.Inline) > 0 || s.History.Partial && (inheritsNeed || !s.Continues),
		Model:        strings.Clone(s.model()),
		Conversation: s.Conversation,
	}
	for _, call := range thread.CallsWithoutResult {
		stored.Unanswered = append(stored.Unanswered, newStoredCall(call))
	}
	text := newLink(r, reply.Message)
	for _, id := range thread.IDs {
		s.store.replies.Put(s.owner.caller, s.key(id), stored)
		if text.bytes <= maxLinkBytes {
			s.store.links.Put(s.owner.caller, s.key(id), text)
		}
	}
}

// newLink copies every string, since one that pointed into the request would keep all of it alive.
func newLink(r *rewrite.Request, reply rewrite.Message) link {
	if bytes := sizeOf(r.Messages[r.Instructions:]...); bytes > maxLinkBytes {
		return link{bytes: bytes} // It will not be kept, so nothing is copied.
	}
	var l link
	keep := func(text string) string {
		l.bytes += len(text) + 32
		switch {
		case l.bytes > maxLinkBytes:
			return "" // The link will not be kept.
		case len(text) < minSharedBytes:
			return strings.Clone(text)
		}
		shared := unique.Make(text)
		l.shared = append(l.shared, shared)
		return shared.Value()
	}
	l.previous = keep(r.Previous)
	for _, message := range append(slices.Clip(r.Messages[r.Instructions:]), reply) {
		kept := rewrite.Message{Role: message.Role, Text: keep(message.Text), Opaque: message.Opaque}
		for _, c := range message.Calls {
			kept.Calls = append(kept.Calls, rewrite.Call{
				ID: keep(c.ID), Name: keep(c.Name), Namespace: keep(c.Namespace), Arguments: keep(c.Arguments), FreeText: c.FreeText,
			})
		}
		l.messages = append(l.messages, kept)
	}
	for _, tool := range r.Inline {
		l.inline = append(l.inline, rewrite.Tool{
			Name: keep(tool.Name), Namespace: keep(tool.Namespace), Schema: keep(tool.Schema), Opaque: tool.Opaque, Withdrawn: tool.Withdrawn,
		})
	}
	return l
}
