package rewrite

import (
	"slices"

	"github.com/tidwall/gjson"
)

// Round is one reply of the upstream.
type Round struct {
	Turns []*Turn // one for each choice
	Usage Usage
	// Fingerprint is the system_fingerprint of a Chat reply, by which some servers name themselves.
	Fingerprint string

	body      string // the reply object
	usage     string // the usage object
	container string // the id of the container in which server tools ran code
	// lostReasoning is what a stream has reported outside body.
	lostReasoning bool
}

// newRound starts a round from its reply object.
func newRound(body string) *Round {
	round := &Round{body: body}
	if usage := gjson.Get(body, "usage"); usage.IsObject() {
		round.usage = usage.Raw
	}
	return round
}

// Turn is what the model produced for one choice. Its exported fields may be
// changed, and then say what the client gets.
type Turn struct {
	Choice int
	Text   string // read only
	Calls  []Call // may be mended or removed, but not reordered, and added only by Add
	// Cut is set if output stopped short, at a token limit or a filter.
	Cut bool
	// Note is text of toolsift's own, to end the turn with.
	Note string
	// Doubt, which is read only, is set if the model should be asked whether it meant a call.
	Doubt Doubt

	thought  string // the markup of a call that was OnlyThought
	unsaid   bool   // the client does not get Text
	textLeft bool   // the client has Text already
	hosted   bool   // the upstream ran a tool in it

	round *Round
	asked []Call // Calls as they arrived
	cut   bool   // Cut as it arrived
	// callsComplete is what CallsComplete reports.
	callsComplete bool
	// parts are the JSON of all that the turn holds, in order: content blocks,
	// output items, or a choice and its message.
	parts []string
}

// CallsComplete reports whether the upstream vouches that no call was cut off.
// Otherwise the last one may be, if output ended at a limit, even though its
// arguments parse.
func (t *Turn) CallsComplete() bool { return t.callsComplete }

// RanHostedTool reports whether the upstream itself ran a tool during the turn.
func (t *Turn) RanHostedTool() bool { return t.hosted }

// addPart appends a content block or an output item, and reads it if it is a call.
func (t *Turn) addPart(part gjson.Result, class partClass, readCall func(gjson.Result) Call) {
	t.parts = append(t.parts, part.Raw)
	switch {
	case class.isCall():
		call := readCall(part)
		call.slot = len(t.parts) - 1
		t.Calls = append(t.Calls, call)
	case class == hostedCall:
		// The token limit holds for each step between hosted calls, and not for
		// their sum. So only the upstream's word tells whether output was cut.
		t.hosted, t.callsComplete = true, t.callsComplete || !t.Cut
	}
}

// add appends t, which is complete, to the round. It gives each call an id of its
// own, and removes the empty entries that some gateways add, which are no calls.
func (r *Round) add(t *Turn) {
	ids := idSet{}
	for i, call := range t.Calls {
		t.Calls[i].ID = ids.claim(call.ID)
	}
	t.round, t.asked, t.cut = r, slices.Clone(t.Calls), t.Cut
	hasNamed := slices.ContainsFunc(t.Calls, func(c Call) bool { return c.Name != "" })
	t.Calls = slices.DeleteFunc(t.Calls, func(c Call) bool {
		return c.Name == "" && (c.Arguments == "" || c.Arguments == "{}" && hasNamed)
	})
	r.Turns = append(r.Turns, t)
}

// edited reports whether the client gets anything but what the model produced.
func (t *Turn) edited() bool {
	return t.Note != "" || t.unsaid || t.Cut != t.cut || !slices.Equal(t.Calls, t.asked)
}

// rewritten is like edited, and also true if write would change a call that
// was not mended, such as one that arrived without an id.
func (t *Turn) rewritten(write func(Call) string) bool {
	return t.edited() || slices.ContainsFunc(t.Calls, func(c Call) bool { return write(c) != c.wire })
}

// callAt returns the call that the client gets for the part at slot, if any.
func (t *Turn) callAt(slot int) (Call, bool) { return findSlot(t.Calls, slot) }

// hadCallAt reports whether the part at slot arrived as a call.
func (t *Turn) hadCallAt(slot int) bool {
	_, found := findSlot(t.asked, slot)
	return found
}

// withheld returns the calls that arrived, and that the client does not get.
func (t *Turn) withheld() []Call {
	return slices.DeleteFunc(slices.Clone(t.asked), func(c Call) bool {
		_, kept := t.callAt(c.slot)
		return kept
	})
}

// withCalls returns a copy of t in which the client gets these calls.
func (t *Turn) withCalls(calls []Call) *Turn {
	edited := *t
	edited.Calls = calls
	return &edited
}

func findSlot(calls []Call, slot int) (Call, bool) {
	i, found := slices.BinarySearchFunc(calls, slot, func(c Call, slot int) int { return c.slot - slot })
	if !found {
		return Call{}, false
	}
	return calls[i], true
}
