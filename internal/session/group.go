package session

import (
	"math/rand/v2"

	"toolsift/rewrite"
)

// Group is a conversation's place in the comparison with the control group. It is
// zero for a conversation that takes no part.
type Group struct {
	// Lot is the number that the conversation drew, and identifies it in the comparison.
	Lot uint64
	// Share is the chance that it had of joining the control group.
	Share   float64
	Control bool
}

// Assign puts a conversation that has just opened into the control group with this
// chance, and otherwise into the other. Its later steps keep that Group.
func (s *Session) Assign(share float64) {
	if s.Continues || s.Conversation.Group != (Group{}) {
		return
	}
	if s.lot == 0 { // A request may be planned twice.
		s.lot = s.drawLot()
	}
	s.Conversation.Group = Group{Lot: s.lot, Share: share, Control: float64(s.lot>>11) < share*(1<<53)}
}

// drawLot returns a hash of the words that the conversation opens with, so that it draws
// the same where its steps are unknown: on another model, on a replica with a store of
// its own, or after a loss. Words that have opened a conversation before draw at random.
func (s *Session) drawLot() uint64 {
	lot := s.hashes.salt
	for _, m := range s.History.Messages {
		if m.Role == rewrite.Assistant {
			break
		}
		if m.Role != rewrite.System {
			lot = extend(lot, s.hashes.digest(m))
		}
	}
	var repeated bool
	s.store.openings.Update(s.owner.caller, s.stepKey(lot), func(seen *bool) { repeated, *seen = *seen, true })
	if repeated {
		return rand.Uint64()
	}
	return lot
}
