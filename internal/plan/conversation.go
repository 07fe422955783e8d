package plan

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"toolsift/rewrite"
)

// conversation is what the planner knows of one after a request. It is a
// value, so a client that branches or retries disturbs nothing.
type conversation struct {
	id      uint64
	at      time.Time
	history int // bytes of its messages
	style   style
	lanes   [styles]set // what each style sent last
	sent    set         // what the upstream really got last
	swollen bool        // a last search made sent as large as it could be
	habit   uint64      // id of the one for its system prompt
	novel   bool        // that habit began with this conversation

	refused  bool // see Plan.StopFiltering
	unsigned int  // see Plan.Unsigned
}

type conversationKey struct {
	app  appKey
	hash uint64
}

// history is a request's messages, as the planner needs them.
type history struct {
	bytes   int
	system  string // the opening system prompt
	opaque  bool   // its size in tokens is not that of its text
	opening bool   // the model has not spoken yet
	// earlier holds the keys under which a previous step may be found, oldest first.
	earlier []uint64
	// exact and spoken are the hashes of all messages, with and without the
	// system's, which some applications stamp anew on every request.
	exact, spoken uint64
}

// messageBytes is about what a message's framing weighs.
const messageBytes = 32

func (p *Planner) read(messages []rewrite.Message) history {
	h := history{opening: true}
	for i, m := range messages {
		h.bytes += messageBytes + len(m.Text)
		h.opaque = h.opaque || m.Opaque
		for _, call := range m.Calls {
			h.bytes += 2*messageBytes + len(call.Name) + len(call.Arguments)
		}
		digest := p.digest(m)
		if m.Role == rewrite.Assistant {
			// Many conversations open with the same words. The model's reply
			// tells them apart, if the client gives it back as it was.
			h.earlier, h.opening = append(h.earlier, h.exact, p.chain(h.spoken, digest)), false
		}
		if h.exact = p.chain(h.exact+1, digest); m.Role != rewrite.System {
			h.spoken = p.chain(h.spoken, digest)
		} else if i == 0 {
			h.system = m.Text
		}
	}
	return h
}

func (p *Planner) digest(m rewrite.Message) uint64 {
	if len(m.Calls) > 0 {
		return p.chain(maphash.String(p.seed, m.Calls[0].ID), maphash.String(p.seed, m.Calls[0].Name))
	}
	return maphash.String(p.seed, strings.TrimSpace(m.Text))
}

func (p *Planner) chain(hash, next uint64) uint64 {
	return maphash.Comparable(p.seed, [2]uint64{hash, next})
}

// recall finds the latest step of the conversation that the planner has seen.
func (p *Planner) recall(app appKey, h history) (conversation, bool) {
	const farthest = 32 // keys to try; a replica sees only some of the steps
	for _, hash := range slices.Backward(h.earlier[max(len(h.earlier)-farthest, 0):]) {
		if c, ok := p.conversations.Get(conversationKey{app, hash}); ok {
			return *c, true
		}
	}
	return conversation{id: p.chain(h.exact, uint64(time.Now().UnixNano()))}, false
}

func (p *Planner) remember(app appKey, h history, reply rewrite.Message, c conversation) {
	bytes := 200 + (len(c.lanes)+1)*4*len(c.sent.words) // half of it for each key
	p.conversations.Put(conversationKey{app, h.exact}, &c, bytes)
	p.conversations.Put(conversationKey{app, p.chain(h.spoken, p.digest(reply))}, &c, bytes)
}
