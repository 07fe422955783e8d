package session

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	"toolsift/rewrite"
)

const (
	// A conversation's entry is nearly always under one of its latest steps, so
	// those are asked for first.
	likelySteps = 2
	// maxSteps bounds the search for an older entry, which an edited history needs.
	maxSteps = 256
	// retryWindow is how long a request that repeats a conversation's first one
	// counts as its retry. Later it opens a conversation of its own, or an
	// application that always begins with the same words would never learn.
	retryWindow = 10 * time.Minute
)

// Entry says where a conversation got each of its tools, so that every later
// request can give the upstream the same prompt again. It knows a tool by its
// catalog.Key. Each step stores a whole Entry and changes no earlier one.
type Entry struct {
	// Opening holds the tools that the model has seen from the start, since OpenedAt.
	Opening  ToolSet
	OpenedAt time.Time
	// Preamble is the id of the text that toolsift added to the opening.
	Preamble uint64
	// Insertions are in the order of their steps.
	Insertions []Insertion
	// Held are the tools that were inserted where only the upstream has the history.
	Held []uint64
	// Pending are the tools that a hidden round loaded. The client's history lacks
	// that round, so the next step inserts them again.
	Pending []uint64
	// Undeferred is set if the upstream bills the deferred tools all the same.
	Undeferred bool

	// Closed is set if the conversation goes on without late tools. Only
	// DropsMismatched then has a meaning.
	Closed bool
	// DropsMismatched is set if the upstream holds reasoning that it must be told to ignore.
	DropsMismatched bool
}

// Insertion is the tools that were loaded ahead of one of a request's Steps.
type Insertion struct {
	Step  int
	Tools []uint64
}

func (e *Entry) bytes() int {
	keys := len(e.Opening.Keys) + len(e.Held) + len(e.Pending)
	for _, insertion := range e.Insertions {
		keys += 4 + len(insertion.Tools)
	}
	return 160 + 8*keys
}

// Journal is one request's view of its conversation's entries.
//
// An entry is stored under a hash of the history before a step together with the
// mark of the reply, since two conversations can have the same history and
// different tools. It is also stored without the mark, for a retry and for a
// reply that the client does not give back as it was.
type Journal struct {
	// Previous is the latest entry of the history, if Found is set.
	Previous Entry
	Found    bool
	// Repeats is set if Previous is that of the very step that the request asks
	// for: the request is a retry, or continues a paused turn.
	Repeats bool

	session *Session
	// scope opens every key.
	scope string
	// histories has the hash of the history before each step, and context that of
	// the rest of the request.
	histories []string
	context   string
	// marked is set if Previous was stored under a reply's mark, and so is durable.
	marked bool
}

// OpenJournal finds the latest entry of the request's conversation. catalog
// identifies the request's tools. Shadow mode has entries of its own, since the
// upstream never gets their insertions.
func (s *Session) OpenJournal(catalog uint64, shadow bool) *Journal {
	j := &Journal{session: s}
	j.hash(catalog, shadow)
	first := max(len(j.histories)-maxSteps, 0)
	likely := max(len(j.histories)-likelySteps, first)
	if !j.findAmong(likely, len(j.histories)) && !j.findAmong(first, likely) && s.request.Previous != "" {
		j.Previous, j.Found = s.store.entries.Get(s.Scope.Caller, j.replyKey(s.request.Previous))
	}
	return j
}

// Step returns the step that the request asks for, and its place in the request's Steps.
func (j *Journal) Step() (rewrite.Step, int) {
	steps := j.session.request.Steps
	return steps[len(steps)-1], len(steps) - 1
}

// Paused reports whether the request continues a turn that the upstream has begun.
func (j *Journal) Paused() bool {
	step, _ := j.Step()
	return j.Repeats && step.Messages < len(j.session.request.Messages)
}

// HasReasoning reports whether the conversation holds reasoning, or may hold
// some where only the upstream has its history.
func (j *Journal) HasReasoning() bool {
	r := j.session.request
	return r.Previous != "" || slices.ContainsFunc(r.Steps, func(step rewrite.Step) bool { return step.Reasons })
}

// hash chains the parsed history, so that a client may write it another way
// each time, move its cache breakpoints and leave out reasoning. Some
// applications stamp their system prompt anew on every request, so that counts
// only as context.
func (j *Journal) hash(catalog uint64, shadow bool) {
	s, r := j.session, j.session.request
	history, context := sha256.New(), sha256.New()
	j.scope = s.Scope.Upstream + "\x00" + r.Model + "\x00"
	if shadow {
		j.scope += "shadow\x00"
	}
	writeText(history, s.Scope.Caller)
	writeText(history, r.Previous)
	_, _ = context.Write(binary.LittleEndian.AppendUint64(nil, catalog))
	for _, m := range r.Messages[:r.Steps[0].Messages] {
		if m.Role == rewrite.System {
			writeText(context, m.Text)
		}
	}
	j.context = string(context.Sum(nil))

	hashed := 0
	for _, step := range r.Steps {
		for _, m := range r.Messages[hashed:step.Messages] {
			writeMessage(history, m)
		}
		hashed = step.Messages
		writeText(history, "step")
		j.histories = append(j.histories, string(history.Sum(nil)))
	}
}

func writeMessage(h hash.Hash, m rewrite.Message) {
	text := strings.TrimSpace(m.Text)
	// A message of reasoning alone disappears when the client leaves reasoning out.
	if m.Role == rewrite.System || text == "" && len(m.Calls) == 0 {
		return
	}
	writeText(h, text)
	for _, call := range m.Calls {
		writeText(h, call.ID)
		writeText(h, call.Name)
	}
}

func writeText(h hash.Hash, text string) {
	_, _ = h.Write(binary.AppendUvarint(nil, uint64(len(text))))
	_, _ = io.WriteString(h, text)
}

func (j *Journal) markedKey(step int, mark string) string {
	return j.scope + "mark\x00" + j.histories[step] + mark
}

func (j *Journal) unmarkedKey(step int) string {
	return j.scope + "step\x00" + j.histories[step] + j.context
}

func (j *Journal) replyKey(id string) string { return j.scope + "reply\x00" + id }

// findAmong looks for the latest entry of the steps from first up to end.
func (j *Journal) findAmong(first, end int) bool {
	s := j.session
	var keys []string
	for step := first; step < end; step++ {
		keys = append(keys, j.markedKey(step, s.request.Steps[step].Mark), j.unmarkedKey(step))
	}
	if len(keys) == 0 {
		return false
	}
	// An entry that a failing store hides is treated as lost.
	found, _ := s.store.entries.GetAll(s.Scope.Caller, keys)
	for step := end - 1; step >= first; step-- {
		entry, marked := found[keys[2*(step-first)]]
		ok := marked
		if !ok {
			entry, ok = found[keys[2*(step-first)+1]]
		}
		repeats := step == len(j.histories)-1
		opensAnew := repeats && !marked && step == 0 && s.request.Previous == "" && time.Since(entry.OpenedAt) > retryWindow
		if ok && !opensAnew {
			j.Previous, j.Found, j.Repeats, j.marked = entry, true, repeats, marked
			return true
		}
	}
	return false
}

// Save stores the entry of the request's step, and returns once a restart would
// find it. mark is that of the reply, if it has one.
func (j *Journal) Save(entry Entry, mark string) {
	entries, caller := j.session.store.entries, j.session.Scope.Caller
	_, step := j.Step()
	key := j.unmarkedKey(step)
	if mark != "" {
		entries.Put(caller, key, entry)
		key = j.markedKey(step, mark)
	}
	if j.marked && reflect.DeepEqual(entry, j.Previous) {
		// If this copy is lost, the earlier step's is found.
		entries.Put(caller, key, entry)
		return
	}
	_ = entries.Commit(caller, key, entry) // The store logs its own failure.
}

// SaveStored stores the entry for the requests that continue a reply by one of its ids.
func (j *Journal) SaveStored(entry Entry, ids []string) {
	for _, id := range slices.Compact(slices.Clone(ids)) {
		_ = j.session.store.entries.Commit(j.session.Scope.Caller, j.replyKey(id), entry) // The store logs its own failure.
	}
}

// Preamble is the text that toolsift adds to a conversation's opening. It comes
// from the names of tools and from the operator's skills, never from a prompt.
// Keeping it lets a conversation outlive a change of skills, settings or version.
type Preamble struct {
	FinderName, FinderDescription string
	Instruction                   string
	// Guidance is added to the descriptions of tools, by their qualified names.
	Guidance map[string]string
	// Tools are the keys of the catalog that it was written for.
	Tools []uint64
}

func (p *Preamble) bytes() int {
	total := 128 + len(p.FinderDescription) + len(p.Instruction) + 8*len(p.Tools)
	for name, text := range p.Guidance {
		total += 64 + len(name) + len(text)
	}
	return total
}

// Preamble returns the one that was saved under id.
func (j *Journal) Preamble(id uint64) (Preamble, bool) {
	return j.session.store.preambles.Get(j.session.Scope.Caller, preambleKey(id))
}

// SavePreamble stores under id what build returns, unless that id is known. It
// waits for the store as Save does, since an entry is of no use without its preamble.
func (j *Journal) SavePreamble(id uint64, build func() Preamble) {
	if _, known := j.Preamble(id); !known {
		_ = j.session.store.preambles.Commit(j.session.Scope.Caller, preambleKey(id), build()) // The store logs its own failure.
	}
}

func preambleKey(id uint64) string { return string(binary.LittleEndian.AppendUint64(nil, id)) }
