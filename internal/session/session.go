// Package session owns what toolsift remembers of a conversation: how a request
// is recognised as its next step, which tools it has, and what the upstream has
// stored of it. Clients send no id for this. A conversation is found by the
// hashes of its messages, or by the id of the reply that a request continues.
//
// A conversation's records are kept under the caller who began it. A request
// with another credential reaches them only by a proof that it holds that very
// conversation, such as the signature of its reasoning.
//
// What goes to the state store holds hashes, sizes and the upstream's ids. The
// text of messages stays in memory.
package session

import (
	"cmp"
	"math/rand/v2"
	"time"

	"toolsift/internal/state"
	"toolsift/rewrite"
)

// maxAge is how long a conversation can rest and still be resumed.
const maxAge = 60 * 24 * time.Hour

// Conversation is what is known of one after a request. Each request stores a
// new value and changes no earlier one, so a client that branches or retries
// disturbs nothing.
type Conversation struct {
	ID uint64
	// At is when the request came, and HistoryBytes is the size of its messages.
	At           time.Time
	HistoryBytes int
	// Unfiltered is set once the upstream has refused a filtered request and
	// taken the client's own.
	Unfiltered bool
	// StaleReasoning is how many entries at the start of the history hold
	// reasoning that the upstream no longer accepts.
	StaleReasoning int
	Tools          Tools
	// Listing is the id under which the order of its tools and its search tool are saved, or 0.
	Listing uint64
	Group   Group `cbor:",omitzero"`
}

// Tools is the planner's record of a conversation. It knows a tool by its
// catalog.Key, which does not depend on the other tools.
type Tools struct {
	// Application is the id of the catalog that the conversation opened with,
	// and Catalog is that of its latest request.
	Application, Catalog uint64
	// Prompt identifies the application's record for the conversation's system
	// prompt. NewPrompt is set if that record began with this conversation.
	Prompt    uint64
	NewPrompt bool
	// Strategy is the one that the conversation follows, and SetByStrategy holds
	// what each strategy would have sent last.
	Strategy      int
	SetByStrategy []ToolSet
	// Sent is the planned set of the last round, and Prefix identifies the list
	// that the upstream got. They differ in shadow mode.
	Sent   ToolSet
	Prefix uint64
	// Called holds the tools that the model has called.
	Called []uint64
}

// ToolSet is all of a catalog's tools, or those with the given keys.
type ToolSet struct {
	All  bool
	Keys []uint64
}

func (c *Conversation) bytes() int {
	keys := len(c.Tools.Sent.Keys) + len(c.Tools.Called)
	for _, set := range c.Tools.SetByStrategy {
		keys += len(set.Keys)
	}
	return 300 + 8*keys
}

// Store remembers conversations. It is safe for concurrent use, and no caller
// sees a conversation that it does not hold.
type Store struct {
	steps     *state.Table[Conversation] // by a hash of the history
	replies   *state.Table[storedReply]  // by the id that the client knows
	entries   *state.Table[Entry]        // of journals, by a hash of the history or the id of a reply
	preambles *state.Table[Preamble]     // by their ids
	orphans   *state.Table[[]string]     // by upstream
	claims    *state.Table[claim]        // by a hash of a proof
	census    *state.Table[census]       // under one key
	openings  *state.Table[bool]         // by a hash of the words that have opened a conversation with a Group

	// These two hold text, so they are kept in memory whatever the store.
	links *state.Table[link]   // by the id of the reply
	notes *state.Table[string] // by the id of the note

	stepHasher *stepHasher
}

// NewStore returns the conversations that are kept in store.
func NewStore(store *state.Store) *Store {
	memory := state.Memory()
	return &Store{
		steps:     newTable(store, "conversations", 8<<20, (*Conversation).bytes),
		replies:   newTable(store, "replies", 4<<20, (*storedReply).bytes),
		entries:   newTable(store, "journal", 16<<20, (*Entry).bytes),
		preambles: newTable(store, "preambles", 4<<20, (*Preamble).bytes),
		orphans:   newTable(store, "orphans", 1<<20, func(ids *[]string) int { return 80 * len(*ids) }),
		claims:    newTable(store, "claims", 4<<20, (*claim).bytes),
		census:    newCensusTable(store),
		openings:  newTable(store, "openings", 8<<20, func(*bool) int { return 1 }),
		links:     newTable(memory, "links", 16<<20, func(l *link) int { return l.bytes }),
		notes:     newTable(memory, "notes", 1<<20, func(note *string) int { return len(*note) }),

		stepHasher: newStepHasher(rememberedSteps),
	}
}

func newTable[V any](store *state.Store, name string, maxBytes int, size func(*V) int) *state.Table[V] {
	return state.NewTable(store, state.Schema[V]{Name: name, Version: 1, MaxAge: maxAge, MaxBytes: maxBytes, Size: size})
}

// await returns a record that a conversation cannot do without, and waits out a stall of the store for it.
func await[V any](table *state.Table[V], caller, key string) (V, bool) {
	values, _ := table.AwaitAll(caller, []string{key}) // The store logs its own failure.
	value, found := values[key]
	return value, found
}

// Scope says whose conversations a request can continue.
type Scope struct {
	Caller   string // the tenant, or a digest of the credential
	Upstream string // its name
	// Tenant is the name of the caller's tenant. No conversation passes from one to another.
	Tenant string
	// Group, if set, is the Caller of the same request without its keys in unusual
	// places. Conversations that have no claims may be kept under it.
	Group string
}

// Session is one request's view of its conversation. It belongs to that
// request's goroutine.
type Session struct {
	Scope   Scope
	History History
	// Outline is set by Resume.
	Outline Outline
	// Previous is the conversation before this request, if Continues is set.
	Previous  Conversation
	Continues bool
	// Conversation starts as a copy of Previous, and is what Save stores.
	Conversation Conversation

	store   *Store
	request *rewrite.Request
	owner   owner
	// refused is the conversation after the refusal that the request retries on another model.
	refused *Conversation
	// journaled is set once the conversation's journal has been opened.
	journaled bool
	saved     Reply        // what Save was given
	reply     *storedReply // the one that the request continues, if it is known
	hashes    historyHashes
	lot       uint64 // what Assign has drawn, or 0
}

// Open returns the session of a request, with its History.
func (s *Store) Open(scope Scope, r *rewrite.Request) *Session {
	session := &Session{Scope: scope, store: s, request: r}
	session.History = History{Messages: r.Messages, Inline: r.Inline, Partial: r.UpstreamHistory}
	session.findOwner()
	session.recallItems()
	session.recallChain()
	return session
}

// Resume finds the latest step of the conversation that accept agrees to go on
// from. If there is none, the request opens a new conversation.
func (s *Session) Resume(now time.Time, accept func(Conversation) bool) {
	s.Outline = s.outline()
	s.hashes = hashHistory(s.History.Messages, saltOf(s.owner.caller))
	s.Previous, s.Continues = Conversation{ID: rand.Uint64()}, false
	for step := range s.earlierSteps {
		if accept(step) {
			s.Previous, s.Continues = step, true
			break
		}
		s.Previous.Group = cmp.Or(s.Previous.Group, step.Group) // It outlasts a change of agent.
	}
	s.Conversation = s.Previous
	s.Conversation.At, s.Conversation.HistoryBytes = now, s.Outline.Bytes
}

// Reply is what the client got for a request.
type Reply struct {
	Message rewrite.Message
	// Note is the text of toolsift's own that Message ends in, if any.
	Note string
	// Thread is what the upstream has stored of it, if anything.
	Thread rewrite.Thread
	// Proofs are those of its reasoning.
	Proofs []string
	// Credit is its token for a retry on another model. Repeatable is set if that
	// retry can have the body that the token was given for.
	Credit     string
	Repeatable bool
}

// Save stores the conversation for the request that follows reply. If the
// client got none, a zero Reply lets its retry continue all the same.
func (s *Session) Save(reply Reply) {
	if s.request.OptionalIDs {
		reply.Message.Mark = rewrite.MarkCalls(reply.Message.Calls)
	}
	if !s.History.Partial {
		for _, hash := range s.hashes.withReply(reply.Message) {
			s.store.steps.Put(s.owner.caller, s.stepKey(hash), s.Conversation)
		}
	}
	s.SaveOrphans(reply.Thread.Orphans...)
	s.saveChain(reply)
	s.saveClaims(reply)
	s.saved = reply
}

// key returns the key of an id that the upstream gave.
func (s *Session) key(id string) string { return s.Scope.Upstream + "\x00" + id }
