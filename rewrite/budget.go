package rewrite

import "strings"

// maxParts bounds the choices, calls and blocks of a round, which cost memory
// and time even when they are empty.
const maxParts = 4096

// budget bounds the memory that a reply takes. The limit applies once to what
// is held back from the client, and once to the copy of what the client has.
type budget struct {
	limit int
	held  int // in the current round
	kept  int // in all rounds
}

// hold counts bytes that the client does not have yet. Past the limit the reply fails.
func (b *budget) hold(bytes int) error {
	b.held += bytes
	if b.held > b.limit {
		return brokenReply("the tool calls of this reply are longer than limits.held_bytes (%d)", b.limit)
	}
	return nil
}

// mayKeep counts bytes that only a hidden round would need again, and reports
// whether there is room for them. Past the limit the stream goes on without a copy.
func (b *budget) mayKeep(bytes int) bool {
	b.kept += bytes
	return b.kept <= b.limit
}

// keep adds more to text if there is room for it.
func (b *budget) keep(text *strings.Builder, more string) {
	if b.mayKeep(len(more)) {
		text.WriteString(more)
	}
}
