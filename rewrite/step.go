package rewrite

// Step is a place in a history where the model takes a turn. Steps keep their
// numbers when a client leaves out reasoning or moves its cache breakpoints.
type Step struct {
	// Messages counts the request's Messages that precede the turn.
	Messages int
	// Mark tells the turn from other replies to the same history: it is the id of
	// its first call, or else the signature of its first reasoning. It may be empty.
	Mark string
	// Reasons is set if the turn holds reasoning.
	Reasons bool
	// Proofs are the signature and the id of its first reasoning. Either may be empty.
	Proofs [2]string
	// TakesTools is set if tools can be inserted ahead of the turn.
	TakesTools bool

	// Entry is the place of the turn's first entry in the history.
	Entry int

	hasCalls bool
}

// Opens reports whether the request holds nothing of an earlier reply. It is false without Steps.
func (r *Request) Opens() bool {
	return len(r.Steps) == 1 && r.Steps[0].Entry == r.Entries && r.Previous == "" && r.Credit == ""
}

// Reasoning is how a piece of the model's reasoning can be recognised.
type Reasoning struct {
	Exists bool
	// Mark and Proofs are those of a Step that opens with it.
	Mark   string
	Proofs [2]string
}

// NextEntry must be called ahead of each entry of a history whose Steps are wanted, and
// once after the last with byModel set. byModel says that the model wrote the entry.
func (r *RequestReader) NextEntry(byModel bool) {
	if byModel && !r.inTurn {
		r.Steps = append(r.Steps, Step{Messages: len(r.Messages), TakesTools: true, Entry: r.Entries})
	}
	r.inTurn = byModel
}

// NoteCall takes the id of a call in the entry that is being read.
func (r *RequestReader) NoteCall(id string) {
	if step := r.step(); !step.hasCalls {
		step.Mark, step.hasCalls = id, true
	}
}

// NoteReasoning takes reasoning in the entry that is being read.
func (r *RequestReader) NoteReasoning(reasoning Reasoning) {
	step := r.step()
	if step.Reasons {
		return
	}
	step.Reasons, step.Proofs = true, reasoning.Proofs
	if !step.hasCalls {
		step.Mark = reasoning.Mark
	}
}

func (r *RequestReader) step() *Step {
	if !r.inTurn {
		return &Step{}
	}
	return &r.Steps[len(r.Steps)-1]
}

// Mark returns the Step.Mark that the reply will have in a later history, if
// the client gets t as its last turn.
func (r *Reply) Mark(t *Turn) string {
	if len(t.Calls) > 0 {
		return t.Calls[0].ID
	}
	return r.draft.Rounds[0].Turns[0].Reasoning.Mark
}
