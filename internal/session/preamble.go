package session

import "encoding/binary"

// Preamble is the text that toolsift adds to a conversation's opening. It comes
// from the client's tools and from the operator's skills, never from a message.
// Keeping it lets a conversation outlive a change of skills, settings or version.
type Preamble struct {
	FinderName, FinderDescription string
	Instruction                   string
	// Guidance is added to the descriptions of tools, by their qualified names.
	Guidance map[string]string
	// Tools are the keys of the catalog that it was written for.
	Tools []uint64
	// Source is a hash of what those tools said of themselves. It is 0 if that is not known.
	Source uint64
	// Listed has the keys of all the client's tools, in the order in which they are sent.
	Listed []uint64
}

func (p *Preamble) bytes() int {
	total := 128 + len(p.FinderDescription) + len(p.Instruction) + 8*(len(p.Tools)+len(p.Listed))
	for name, text := range p.Guidance {
		total += 64 + len(name) + len(text)
	}
	return total
}

// Preamble returns the one that Previous names. It quotes descriptions, and two
// users of one key can have the same history, so the request must show that the
// text is its own: by a proof, or by having the tools that it was written from.
// source returns the Source of the request's tools with the given keys.
func (j *Journal) Preamble(source func(tools []uint64) uint64) (Preamble, bool) {
	p, found := await(j.session.store.preambles, j.owner.caller, preambleKey(j.Previous.Preamble))
	proven := j.followsReply() && (j.owner.proven || p.Source == 0)
	if !found || !proven && p.Source != source(p.Tools) {
		return Preamble{}, false
	}
	return p, true
}

// SavePreamble stores under id what build returns, unless that id is known. It
// waits for the store as Save does, since an entry is of no use without its preamble.
func (j *Journal) SavePreamble(id uint64, build func() Preamble) {
	preambles := j.session.store.preambles
	if _, known := preambles.Get(j.owner.caller, preambleKey(id)); !known {
		_ = preambles.Commit(j.owner.caller, preambleKey(id), build()) // The store logs its own failure.
	}
}

func preambleKey(id uint64) string { return string(binary.LittleEndian.AppendUint64(nil, id)) }
