package rewrite

import "slices"

// Round is one reply of the upstream.
type Round struct {
	Turns []*Turn // one for each choice
	Usage Usage
	// Fingerprint is a value by which some servers name themselves.
	Fingerprint string
	// LostReasoning is set if the upstream says that it withheld earlier reasoning from
	// the model, because the prompt before that reasoning had changed.
	LostReasoning bool
	// MayHideLoss is set if that could have happened without a word.
	MayHideLoss bool

	// The rest is for codecs alone.

	Body     string // the reply object
	RawUsage string // the usage object
	Credit   string // what Reply.Credit returns
}

// Usage is what one round was billed, in tokens. It is zero if the upstream did not say.
type Usage struct {
	Input      int // all of it, cached or not
	CacheRead  int
	CacheWrite int
	Output     int // with the model's thinking
	// ReportsCache is set if the upstream reports on its cache, be it with zeros.
	ReportsCache bool
	// CacheWriteHour is the part of CacheWrite that is cached for an hour or more, at a higher price.
	CacheWriteHour int
}

// Turn is what the model produced for one choice. Its Calls, Cut and Note may be
// changed, and then say what the client gets.
type Turn struct {
	Choice int
	Text   string
	Calls  []Call // may be mended or removed, but not reordered, and added only by Add
	// Cut is set if output stopped short, at a token limit or a filter.
	Cut bool
	// Note is text of toolsift's own, to end the turn with.
	Note string
	// Doubt is set if the model should be asked whether it meant a call.
	Doubt Doubt
	// Rejection is what the upstream has said of a call that it left out as Unparsed.
	Rejection string
	// CallsComplete is set if the upstream vouches that no call was cut off. Otherwise
	// the last one may be, if output ended at a limit, even though its arguments parse.
	CallsComplete bool
	// RanHostedTool is set if the upstream itself ran a tool during the turn.
	RanHostedTool bool

	// The rest is for codecs alone.

	// Parts are the JSON of all that the turn holds, in order: content blocks,
	// output items, or a choice and its message.
	Parts     []string
	Reasoning Reasoning // the first among Parts
	Thought   string    // the markup of a call that was OnlyThought
	Unsaid    bool      // the client does not get Text
	TextLeft  bool      // the client has Text already

	Round  *Round
	Asked  []Call // Calls as they arrived
	WasCut bool   // Cut as it arrived
}

// GiveIDs gives each call an id of its own. It must precede Round.Add. A protocol
// with OptionalIDs does not call it, so that valid calls pass unchanged.
func (t *Turn) GiveIDs() {
	ids := idSet{}
	for i, call := range t.Calls {
		t.Calls[i].ID = ids.claim(call.ID)
	}
}

// Add appends t, which is complete, to the round. It removes the empty entries that
// some gateways add, which are no calls.
func (r *Round) Add(t *Turn) {
	t.Round, t.Asked, t.WasCut = r, slices.Clone(t.Calls), t.Cut
	hasNamed := slices.ContainsFunc(t.Calls, func(c Call) bool { return c.Name != "" })
	t.Calls = slices.DeleteFunc(t.Calls, func(c Call) bool {
		return c.Name == "" && (c.Arguments == "" || c.Arguments == "{}" && hasNamed)
	})
	r.Turns = append(r.Turns, t)
}

// Edited reports whether the client gets anything but what the model produced.
func (t *Turn) Edited() bool {
	return t.Note != "" || t.Unsaid || t.Cut != t.WasCut || !slices.Equal(t.Calls, t.Asked)
}

// Rewritten is like edited, and also true if write would change a call that
// was not mended, such as one that arrived without an id.
func (t *Turn) Rewritten(write func(Call) string) bool {
	return t.Edited() || slices.ContainsFunc(t.Calls, func(c Call) bool { return write(c) != c.Wire })
}

// CallAt returns the call that the client gets for the part at slot, if any.
func (t *Turn) CallAt(slot int) (Call, bool) { return findSlot(t.Calls, slot) }

// HadCallAt reports whether the part at slot arrived as a call.
func (t *Turn) HadCallAt(slot int) bool {
	_, found := findSlot(t.Asked, slot)
	return found
}

// withheld returns the calls that arrived, and that the client does not get.
func (t *Turn) withheld() []Call {
	return slices.DeleteFunc(slices.Clone(t.Asked), func(c Call) bool {
		_, kept := t.CallAt(c.Slot)
		return kept
	})
}

// WithCalls returns a copy of t in which the client gets these calls.
func (t *Turn) WithCalls(calls []Call) *Turn {
	edited := *t
	edited.Calls = calls
	return &edited
}

func findSlot(calls []Call, slot int) (Call, bool) {
	i, found := slices.BinarySearchFunc(calls, slot, func(c Call, slot int) int { return c.Slot - slot })
	if !found {
		return Call{}, false
	}
	return calls[i], true
}
