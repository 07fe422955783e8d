package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"toolsift/rewrite/internal/rawjson"
)

// HiddenTurn is an Answer in a form that the upstream takes back.
type HiddenTurn struct {
	*Turn
	Results []string // one for each call
	// Remark is a message to the model with the results that have no place of their own.
	Remark string
}

// StandInText returns words for a turn that an upstream would refuse as it is: an empty
// one, or one with reasoning that nothing follows.
func (t HiddenTurn) StandInText() string {
	return cmp.Or(t.Thought, strings.TrimSpace(t.Text), "I will call a tool.")
}

// HiddenTurns returns the turns that a codec appends to the history. takesText reports
// whether the result of a call can hold text, and is nil if that of every call can.
func (r *Request) HiddenTurns(hidden []Answer, takesText func(Call) bool) []HiddenTurn {
	if len(hidden) == 0 {
		return nil
	}
	ids := r.callIDs() // Some upstreams number their calls anew in each round.
	turns := make([]HiddenTurn, len(hidden))
	for i, answer := range hidden {
		turns[i] = r.replay(answer, ids, takesText)
	}
	return turns
}

// callIDs returns the ids of the calls in the history.
func (r *Request) callIDs() idSet {
	ids := idSet{}
	for _, m := range r.Messages {
		for _, call := range m.Calls {
			ids[call.ID] = true
		}
	}
	return ids
}

// replay leaves out the calls of unknown types, since nobody knows what would answer them.
func (r *Request) replay(a Answer, ids idSet, takesText func(Call) bool) HiddenTurn {
	var calls []Call
	var results, remarks []string
	for i, call := range a.Turn.Calls {
		if call.Unknown || takesText != nil && !takesText(call) {
			remarks = append(remarks, "Result of your call of "+call.Name+": "+a.Results[i])
		}
		if call.Unknown {
			continue
		}
		if call.ID != "" {
			call.ID = ids.claim(call.ID)
		}
		calls, results = append(calls, r.replayable(call)), append(results, a.Results[i])
	}
	if len(a.Turn.Calls) == 0 {
		remarks = a.Results
	}
	turn := a.Turn.WithCalls(calls)
	turn.Unsaid = false // The model has said it, whether or not the client hears.
	return HiddenTurn{turn, results, strings.Join(remarks, "\n\n")}
}

// replayable returns a call as the history of a hidden round can hold it.
// Upstreams refuse arguments that do not parse and names that no tool could
// have, which are the very things that a hidden round corrects:
// https://github.com/vllm-project/vllm/issues/43995.
func (r *Request) replayable(c Call) Call {
	if !c.FreeText && !rawjson.IsObject(c.Arguments) {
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
