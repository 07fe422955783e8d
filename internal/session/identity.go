package session

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"toolsift/rewrite"
)

const (
	// The previous step is nearly always under one of the latest two hashes, so
	// those are asked for first.
	likelyHashes = 2
	// maxHashes bounds the search for an older step. That is needed when a client
	// edits its history, or when replicas that share no store take turns.
	maxHashes = 32
)

// historyHashes are the keys by which a conversation's steps are found.
type historyHashes struct {
	salt uint64
	// exact is the hash of all messages. spoken leaves out the system's, which
	// some applications stamp anew on every request.
	exact, spoken uint64
	// earlier holds the hashes under which a previous step may be stored, oldest first.
	earlier []uint64
	// replies counts the messages of the model.
	replies int
}

// Salt returns the seed for any hash of the caller's text that is stored. It
// derives from the caller's credential and is not stored itself, so a reader of
// the store cannot test guesses at the text.
func (s *Session) Salt() uint64 { return saltOf(s.Scope.Caller) }

func saltOf(caller string) uint64 { return xxh3.HashString("salt\x00" + caller) }

func hashHistory(messages []rewrite.Message, salt uint64) historyHashes {
	h := historyHashes{salt: salt}
	for _, m := range messages {
		digest := h.digest(m)
		if m.Role == rewrite.Assistant {
			// Many conversations open with the same words. The model's reply
			// tells them apart, if the client gives it back as it was.
			h.earlier = append(h.earlier, h.exact, extend(h.spoken, digest))
			h.replies++
		}
		if m.Mark != 0 {
			// Without ids, conversations that differ only in their system prompts may get the same reply.
			h.earlier = append(h.earlier, extend(h.exact, digest))
		}
		h.exact = extend(h.exact+1, digest) // The 1 keeps the two chains apart.
		if m.Role != rewrite.System {
			h.spoken = extend(h.spoken, digest)
		}
	}
	return h
}

// withReply returns the hashes that a request will have among its earlier ones if it follows reply.
func (h historyHashes) withReply(reply rewrite.Message) []uint64 {
	digest := h.digest(reply)
	if reply.Mark != 0 {
		return []uint64{h.exact, extend(h.spoken, digest), extend(h.exact, digest)}
	}
	return []uint64{h.exact, extend(h.spoken, digest)}
}

// digest hashes the part of a message that clients give back unchanged.
func (h historyHashes) digest(m rewrite.Message) uint64 {
	if m.Mark != 0 {
		return extend(h.salt, m.Mark)
	}
	if len(m.Calls) > 0 {
		return extend(xxh3.HashStringSeed(m.Calls[0].ID, h.salt), xxh3.HashString(m.Calls[0].Name))
	}
	return xxh3.HashStringSeed(strings.TrimSpace(m.Text), h.salt)
}

func extend(hash, next uint64) uint64 {
	var bytes [8]byte
	binary.LittleEndian.PutUint64(bytes[:], next)
	return xxh3.HashSeed(bytes[:], hash)
}

func (s *Session) stepKey(hash uint64) string {
	return s.Scope.Upstream + "\x00" + s.model() + "\x00" + strconv.FormatUint(hash, 16)
}

// earlierSteps yields the stored steps that the request may follow, the latest first.
func (s *Session) earlierSteps(yield func(Conversation) bool) {
	if s.refused != nil && !yield(*s.refused) {
		return
	}
	if s.continuesReply() && !yield(s.reply.Conversation) {
		return
	}
	if s.History.Partial {
		return // The hashes of a part of a history identify nothing.
	}
	hashes := slices.Clone(s.hashes.earlier[max(len(s.hashes.earlier)-maxHashes, 0):])
	slices.Reverse(hashes)
	likely := min(likelyHashes, len(hashes))
	// A step that is in memory spares a read of the store. After the first reply, though, any
	// hash but the latest may lead to another conversation that opened with the same words.
	trusted := likely
	if s.hashes.replies == 1 {
		trusted = 1
	}
	for _, hash := range hashes[:trusted] {
		if step, ok := s.store.steps.Peek(s.owner.caller, s.stepKey(hash)); ok && !yield(step) {
			return
		}
	}
	for _, batch := range [][]uint64{hashes[:likely], hashes[likely:]} {
		for _, step := range s.stepsAt(batch) {
			if !yield(step) {
				return
			}
		}
	}
}

// stepsAt returns the steps that are stored under hashes, in their order.
func (s *Session) stepsAt(hashes []uint64) []Conversation {
	if len(hashes) == 0 {
		return nil
	}
	keys := make([]string, len(hashes))
	for i, hash := range hashes {
		keys[i] = s.stepKey(hash)
	}
	// A step that a failing store hides only costs tokens.
	found, _ := s.store.steps.GetAll(s.owner.caller, keys)
	var steps []Conversation
	for _, key := range keys {
		if step, ok := found[key]; ok {
			steps = append(steps, step)
		}
	}
	return steps
}
