package rewrite

import (
	"strings"

	"github.com/tidwall/gjson"
)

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

	entry    int // the turn's first, in the history
	hasCalls bool
}

// Opens reports whether the request holds nothing of an earlier reply. It is false on Chat.
func (r *Request) Opens() bool {
	return len(r.Steps) == 1 && r.Steps[0].entry == r.Entries && r.Previous == "" && r.Credit() == ""
}

// stepReader finds the steps of a history while its entries are read.
type stepReader struct {
	request *Request
	inTurn  bool
}

// next is called ahead of each entry. byModel says that the model wrote it.
func (s *stepReader) next(byModel bool) {
	if byModel && !s.inTurn {
		r := s.request
		// On Messages an insertion must follow a message of the user.
		r.Steps = append(r.Steps, Step{Messages: len(r.Messages), TakesTools: r.Protocol == Responses || r.Entries > 0, entry: r.Entries})
	}
	s.inTurn = byModel
}

// end adds the step that the request asks for, unless it continues its last turn.
func (s *stepReader) end() { s.next(true) }

// noteCall and noteReasoning take a part of the entry that is being read.
func (s *stepReader) noteCall(id string) {
	if step := s.current(); !step.hasCalls {
		step.Mark, step.hasCalls = id, true
	}
}

func (s *stepReader) noteReasoning(part gjson.Result) {
	step := s.current()
	if !step.hasCalls && !step.Reasons {
		step.Mark = signatureOf(part)
	}
	if !step.Reasons {
		step.Proofs = proofsOf(part)
	}
	step.Reasons = true
}

func (s *stepReader) current() *Step {
	if !s.inTurn {
		return &Step{}
	}
	return &s.request.Steps[len(s.request.Steps)-1]
}

func signatureOf(reasoning gjson.Result) string {
	return firstOf(reasoning, "signature", "data", "encrypted_content", "id").Str
}

// writtenByModel reports whether an input item of Responses is part of a turn of the model.
func writtenByModel(item gjson.Result, kind string) bool {
	switch kind {
	case "message":
		return item.Get("role").Str == "assistant"
	case "reasoning", "item_reference", "compaction", "program", "mcp_list_tools", "mcp_approval_request":
		return true
	}
	return strings.HasSuffix(kind, "_call")
}

// Mark returns the Step.Mark that the reply will have in a later history, if
// the client gets t as its last turn.
func (r *Reply) Mark(t *Turn) string {
	if len(t.Calls) > 0 {
		return t.Calls[0].ID
	}
	return signatureOf(r.rounds[0].Turns[0].firstReasoning())
}

func (t *Turn) firstReasoning() gjson.Result {
	for _, part := range t.parts {
		if isThinking(part) || isReasoning(part) {
			return gjson.Parse(part)
		}
	}
	return gjson.Result{}
}
