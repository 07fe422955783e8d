package rewrite

// Proofs returns the values that the reply's Step.Proofs may have in a later history.
// A proof is a value that the upstream made up for one reply and that the client gives
// back. Only someone who got that reply can have it.
func (r *Reply) Proofs() []string {
	var all []string
	for i, round := range r.draft.Rounds {
		// The client gets no signed reasoning but the first round's.
		if len(round.Turns) > 0 && (i == 0 || !r.draft.Source.Signed) {
			all = append(all, round.Turns[0].Reasoning.Proofs[:]...)
		}
	}
	return all
}

// Credit returns the token with which the client may retry the reply on another
// model, if there is one. repeatable is false if hidden turns led to it, since no
// retry has those.
func (r *Reply) Credit() (token string, repeatable bool) {
	rounds := r.draft.Rounds
	if len(rounds) == 0 {
		return "", false
	}
	return rounds[len(rounds)-1].Credit, len(rounds) == 1
}
