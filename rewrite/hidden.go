package rewrite

import (
	"cmp"
	"slices"
	"strings"
)

// withHiddenTurns returns the history, a JSON array, with the hidden turns appended.
func (r *Request) withHiddenTurns(history string, e Edit) string {
	if len(e.Hidden) == 0 {
		return history
	}
	// Some upstreams number their calls anew in each round.
	ids := idSet{}
	for _, m := range r.Messages {
		for _, call := range m.Calls {
			ids[call.ID] = true
		}
	}
	var entries []string
	for i, answer := range e.Hidden {
		turn := r.replay(answer, ids)
		switch {
		case turn.Doubt == OnlyThought:
			// Upstreams refuse reasoning that nothing follows, so its call stands in for it.
			entries = append(entries, `{"role":"assistant","content":`+quote(turn.thought)+`}`, userMessage(turn.remark))
		case r.Protocol == Chat:
			entries = append(entries, r.chatEntries(turn)...)
		case r.Protocol == Responses:
			entries = append(entries, r.responsesEntries(turn)...)
		default:
			entries = append(entries, messagesEntries(turn)...)
		}
		entries = append(entries, r.insertionAfter(i, e)...)
	}
	if r.Protocol == Chat {
		return r.beforePrefix(history, entries, e.Hidden)
	}
	return extend(history, entries...)
}

// hiddenTurn is an Answer in a form that the upstream takes back.
type hiddenTurn struct {
	*Turn
	results []string // one for each call
	// remark is a message to the model with the results that have no place of their own.
	remark string
}

// replay leaves out the calls of unknown types, since nobody knows what would answer them.
func (r *Request) replay(a Answer, ids idSet) hiddenTurn {
	var calls []Call
	var results, remarks []string
	for i, call := range a.Turn.Calls {
		if call.Unknown || !strings.Contains(resultTemplate(call), "$text") {
			remarks = append(remarks, "Result of your call of "+call.Name+": "+a.Results[i])
		}
		if !call.Unknown {
			call.ID = ids.claim(call.ID)
			calls, results = append(calls, r.replayable(call)), append(results, a.Results[i])
		}
	}
	if len(a.Turn.Calls) == 0 {
		remarks = a.Results
	}
	turn := a.Turn.withCalls(calls)
	turn.unsaid = false // The model has said it, whether or not the client hears.
	return hiddenTurn{turn, results, strings.Join(remarks, "\n\n")}
}

// replayable returns a call as the history of a hidden round can hold it.
// Upstreams refuse arguments that do not parse and names that no tool could
// have, which are the very things that a hidden round corrects:
// https://github.com/vllm-project/vllm/issues/43995.
func (r *Request) replayable(c Call) Call {
	if !c.FreeText && !isObject(c.Arguments) {
		c.Arguments = "{}"
	}
	const longest = 64
	legal := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, c.Name[:min(len(c.Name), longest)])
	named := func(t Tool) bool { return t.Name == c.Name }
	if c.Name == "" || legal != c.Name && !slices.ContainsFunc(r.Toolset.Tools, named) && !slices.ContainsFunc(r.Inline, named) {
		c.Name = cmp.Or(legal, "unnamed")
	}
	return c
}

func userMessage(text string) string { return `{"role":"user","content":` + quote(text) + `}` }
