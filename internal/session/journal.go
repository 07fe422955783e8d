package session

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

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
	// NamespaceFlips is that of rewrite.LateTools.
	NamespaceFlips []int
	// Hour is where the census counts the conversation, or 0. Save sets it.
	Hour int64
	// FirstReply holds hashes of the proofs and the text of a conversation's first
	// reply, in the entry that is stored without that reply's mark.
	FirstReply []uint64
	// After is a hash of the latest reasoning before the step, in such an entry too.
	// It is 0 if that is not known.
	After uint64

	// Closed is set if the conversation goes on without late tools. Only
	// DropsMismatched then has a meaning.
	Closed bool
	// DropsMismatched is set if the upstream holds reasoning that it must be told to ignore.
	DropsMismatched bool
}

// shapes reports whether the upstream's prompt differs from the client's own.
func (e *Entry) shapes() bool { return !e.Closed && !e.Opening.All }

// Insertion is the tools that were loaded ahead of one of a request's Steps.
type Insertion struct {
	Step  int
	Tools []uint64
}

func (e *Entry) bytes() int {
	keys := len(e.Opening.Keys) + len(e.Held) + len(e.Pending) + len(e.NamespaceFlips) + len(e.FirstReply)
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
	owner   owner
	shadow  bool
	// scope opens every key.
	scope string
	// histories has the hash of the history before each step, and context that of
	// the rest of the request.
	histories []string
	context   string
	// marked is set if Previous was stored under a reply's mark, and so is durable.
	marked bool
	// sameWords is set if all that ties Previous to the request is its first
	// message, which any number of conversations may share.
	sameWords bool
}

// OpenJournal finds the latest entry of the request's conversation. catalog
// identifies the request's tools. Shadow mode has entries of its own, since the
// upstream never gets their insertions.
func (s *Session) OpenJournal(catalog uint64, shadow bool) *Journal {
	s.journaled = true
	j := s.newJournal(s.owner, catalog, shadow)
	j.find()
	return j
}

// find looks for the latest entry, and reports whether there is one.
func (j *Journal) find() bool {
	first := max(len(j.histories)-maxSteps, 0)
	likely := max(len(j.histories)-likelySteps, first)
	if previous := j.session.request.Previous; !j.findAmong(likely, len(j.histories)) && !j.findAmong(first, likely) && previous != "" {
		j.Previous, j.Found = await(j.session.store.entries, j.owner.caller, j.replyKey(previous))
	}
	return j.Found
}

// followsReply reports whether Previous is the entry of a reply that the request holds.
func (j *Journal) followsReply() bool { return j.Found && !j.sameWords }

// Shaped reports whether the request continues a conversation that has late
// tools. One that merely begins with the same words does not.
func (j *Journal) Shaped() bool { return j.followsReply() && j.Previous.shapes() }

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

// newJournal returns a journal that has found nothing yet. Some applications
// stamp their system prompt anew on every request, so that counts only as context.
func (s *Session) newJournal(owner owner, catalog uint64, shadow bool) *Journal {
	r := s.request
	j := &Journal{session: s, owner: owner, shadow: shadow, scope: s.Scope.Upstream + "\x00" + owner.model + "\x00"}
	if shadow {
		j.scope += "shadow\x00"
	}
	j.histories = s.store.stepHasher.hash(owner.caller, r)
	context := sha256.New()
	_, _ = context.Write(binary.LittleEndian.AppendUint64(nil, catalog))
	for _, m := range r.Messages[:r.Steps[0].Messages] {
		if m.Role == rewrite.System {
			writeText(context, m.Text)
		}
	}
	j.context = string(context.Sum(nil))
	return j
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
	// Reasoning is worth waiting out a stall for. An entry that a longer outage hides is treated as lost.
	getAll := s.store.entries.GetAll
	if j.HasReasoning() {
		getAll = s.store.entries.AwaitAll
	}
	found, _ := getAll(j.owner.caller, keys)
	for step := end - 1; step >= first; step-- {
		entry, marked := found[keys[2*(step-first)]]
		ok := marked
		if !ok {
			entry, ok = found[keys[2*(step-first)+1]]
			ok = ok && j.follows(entry, step)
		}
		repeats := step == len(j.histories)-1
		// A credit shows that the request repeats the one that got it.
		opens := !marked && step == 0 && s.request.Previous == "" && s.refused == nil
		if !ok || opens && repeats && time.Since(entry.OpenedAt) > retryWindow {
			continue
		}
		j.sameWords = opens && !j.holdsFirstReply(entry)
		entry.FirstReply, entry.After = nil, 0
		j.Previous, j.Found, j.Repeats, j.marked = entry, true, repeats, marked
		return true
	}
	return false
}

// follows reports whether the history before a step may be the one that entry was
// saved with. Other reasoning among the same words is another conversation.
func (j *Journal) follows(entry Entry, step int) bool {
	after, reasons := j.reasoningBefore(step)
	return !reasons || entry.After == 0 || entry.After == after
}

// reasoningBefore returns the Entry.After of a step, and whether any reasoning precedes it.
func (j *Journal) reasoningBefore(step int) (after uint64, reasons bool) {
	salt := saltOf(j.owner.caller)
	for _, earlier := range slices.Backward(j.session.request.Steps[:step]) {
		if earlier.Reasons {
			return xxh3.HashStringSeed(cmp.Or(earlier.Proofs[:]...), salt), true
		}
	}
	return salt, false
}

// holdsFirstReply reports whether the history's first turn is the reply that
// entry was saved with. Its text decides only if it has no reasoning.
func (j *Journal) holdsFirstReply(entry Entry) bool {
	r := j.session.request
	step := r.Steps[0]
	signs := step.Proofs[:]
	if !step.Reasons && step.Messages < len(r.Messages) {
		signs = []string{r.Messages[step.Messages].Text}
	}
	return slices.ContainsFunc(j.hashSigns(signs), func(h uint64) bool { return slices.Contains(entry.FirstReply, h) })
}

func (j *Journal) hashSigns(signs []string) []uint64 {
	var hashes []uint64
	for _, sign := range signs {
		if sign = strings.TrimSpace(sign); sign != "" {
			hashes = append(hashes, xxh3.HashStringSeed(sign, saltOf(j.owner.caller)))
		}
	}
	return hashes
}

// Save stores the entry of the request's step, and returns once a restart would
// find it. mark is that of the reply, if it has one. The session is saved first.
func (j *Journal) Save(entry Entry, mark string) {
	s := j.session
	entries, caller := s.store.entries, j.owner.caller
	entry.Hour = j.hourOf(entry)
	var countedAt int64
	if j.followsReply() {
		countedAt = j.Previous.Hour
	}
	s.store.moveInCensus(countedAt, entry.Hour)

	_, step := j.Step()
	key, unmarked := j.unmarkedKey(step), entry
	unmarked.After, _ = j.reasoningBefore(step)
	if step == 0 {
		unmarked.FirstReply = j.hashSigns(append(slices.Clip(s.saved.Proofs), s.saved.Message.Text))
	}
	unchanged := j.marked && reflect.DeepEqual(entry, j.Previous)
	if mark == "" {
		entry = unmarked
	} else {
		entries.Put(caller, key, unmarked)
		key = j.markedKey(step, mark)
	}
	if unchanged {
		// If this copy is lost, the earlier step's is found.
		entries.Put(caller, key, entry)
		return
	}
	_ = entries.Commit(caller, key, entry) // The store logs its own failure.
}

// SaveStored stores the entry for the requests that continue a reply by one of its ids.
func (j *Journal) SaveStored(entry Entry, ids []string) {
	entry.Hour = j.hourOf(entry)
	for _, id := range slices.Compact(slices.Clone(ids)) {
		_ = j.session.store.entries.Commit(j.owner.caller, j.replyKey(id), entry) // The store logs its own failure.
	}
}

// hourOf returns the Hour of an entry that the request saves.
func (j *Journal) hourOf(entry Entry) int64 {
	if j.shadow || !entry.shapes() {
		return 0
	}
	return hourOf(j.session.Conversation.At)
}
