package rewrite

import "strings"

// MaxParts bounds the choices, calls and blocks of a round, which cost memory
// and time even when they are empty.
const MaxParts = 4096

// Budget bounds the memory that a reply takes. The limit applies once to what
// is held back from the client, and once to the copy of what the client has.
type Budget struct {
	limit int
	held  int // in the current round
	kept  int // in all rounds
}

// Hold counts bytes that the client does not have yet. Past the limit the reply fails.
func (b *Budget) Hold(bytes int) error {
	b.held += bytes
	if b.held > b.limit {
		return BrokenReply("the tool calls of this reply are longer than limits.held_bytes (%d)", b.limit)
	}
	return nil
}

// MayKeep counts bytes that only a hidden round would need again, and reports
// whether there is room for them. Past the limit the stream goes on without a copy.
func (b *Budget) MayKeep(bytes int) bool {
	b.kept += bytes
	return b.kept <= b.limit
}

// Keep adds more to text if there is room for it.
func (b *Budget) Keep(text *strings.Builder, more string) {
	if b.MayKeep(len(more)) {
		text.WriteString(more)
	}
}
