package adapt

import (
	"maps"

	"toolsift/rewrite"
)

// maxGuesses bounds the single changes that are tried for a refusal which says neither what nor where.
const maxGuesses = 4

// Refusal is an upstream's error about the definitions in a request.
type Refusal struct {
	Message string
	// Suspects are the client's own definitions of the tools that it may be about.
	Suspects []Tool
	// Named is set if it names its tool, which is then the only suspect.
	Named bool
	// Optional is set if the request can do without that tool.
	Optional bool
	// History has the calls so far, whose names some backends check too.
	History []rewrite.Message
}

// Remedies returns the dialects to try in place of d, the mildest first. Each gives
// some suspect another form. A change that the message asks for is made to every
// tool that needs it, and one that is a guess only to the suspects.
func (d Dialect) Remedies(r Refusal) []Dialect {
	current := make([]Form, len(r.Suspects))
	for i, tool := range r.Suspects {
		current[i] = d.Adapt(tool)
	}
	// guess returns d with changes for the suspects that they would alter, if there are any.
	guess := func(changes Changes) (next Dialect, alters bool) {
		next, wide := d, d
		next.Tools, wide.Changes = map[uint64]Changes{}, d.Changes|changes
		maps.Copy(next.Tools, d.Tools)
		for i, tool := range r.Suspects {
			if wide.Adapt(tool).differsFrom(current[i]) {
				next.Tools[keyOf(tool)] |= changes
				alters = true
			}
		}
		return next, alters
	}

	var asked, guessed []Dialect
	for _, rule := range rules {
		if rule.words == nil || (d.Changes | d.Barred).Has(rule.change) {
			continue
		}
		next, alters := guess(rule.change)
		inHistory := !r.Named && Dialect{Changes: rule.change}.RenamesCalls(r.History)
		switch {
		case (alters || inHistory) && rule.words.MatchString(r.Message):
			next = d
			next.Changes |= rule.change
			asked = append(asked, next)
		case alters && !r.Named && portable.Has(rule.change) && len(guessed) < maxGuesses:
			guessed = append(guessed, next)
		}
	}
	for _, changes := range []Changes{portable, portable | Bare | ExtraFields} {
		if next, alters := guess(changes); alters {
			guessed = append(guessed, next)
		}
	}
	if next, alters := guess(LeaveOut); alters && r.Optional {
		guessed = append(guessed, next)
	}
	return append(asked, guessed...)
}

func (f Form) differsFrom(other Form) bool {
	return f.Tool != other.Tool || f.Made.Has(names) != other.Made.Has(names) || f.Made.Has(LeaveOut) != other.Made.Has(LeaveOut)
}
