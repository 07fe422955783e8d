package rewrite

import (
	"crypto/rand"
	"slices"

	"github.com/tidwall/gjson"
)

// Call is a model's call of a tool.
type Call struct {
	ID        string
	Name      string
	Namespace string
	Arguments string
	FreeText  bool // Arguments is a custom tool's input, and need not be JSON

	slot int    // its place among the turn's parts
	wire string // its JSON, as the upstream sent it
}

// Round is one reply of the upstream.
type Round struct {
	Turns []*Turn // one for each choice
	Usage Usage

	body  string // the reply object
	usage string // the usage object
}

// Turn is what the model produced for one choice. Its exported fields may be
// changed, and then say what the client gets.
type Turn struct {
	Choice int
	Text   string // read only
	Calls  []Call // may be mended or removed, but not added or reordered
	// Cut is set if output stopped short, at a token limit or a filter.
	Cut bool
	// Note is text of toolsift's own, to end the turn with.
	Note string

	round *Round
	asked []Call // Calls as they arrived
	cut   bool   // Cut as it arrived
	// parts are the JSON of all that the turn holds, in order: content blocks,
	// output items, or a choice and its message.
	parts []string
}

// add appends t, which is complete, to the round.
func (r *Round) add(t *Turn) {
	t.round, t.asked, t.cut = r, slices.Clone(t.Calls), t.Cut
	r.Turns = append(r.Turns, t)
}

// edited reports whether the client gets anything but what the model produced.
func (t *Turn) edited() bool {
	return t.Note != "" || t.Cut != t.cut || !slices.Equal(t.Calls, t.asked)
}

// callAt returns what has become of the call that arrived at slot.
func (t *Turn) callAt(slot int) (c Call, kept, mended bool) {
	bySlot := func(c Call, slot int) int { return c.slot - slot }
	i, kept := slices.BinarySearchFunc(t.Calls, slot, bySlot)
	if !kept {
		return Call{}, false, false
	}
	j, _ := slices.BinarySearchFunc(t.asked, slot, bySlot)
	return t.Calls[i], true, t.Calls[i] != t.asked[j]
}

// withName returns the JSON of a call with c's name, and its namespace at key.
func withName(call, key string, c Call) string {
	if c.Namespace != gjson.Get(call, key).Str {
		if call = remove(call, key); c.Namespace != "" {
			call = setString(call, key, c.Namespace)
		}
	}
	return setString(call, "name", c.Name)
}

// newID returns nine alphanumerics: the only form that every upstream accepts
// as a call's id.
func newID() string { return rand.Text()[:9] }

// argumentsOf reads arguments that are a string, as they should be, or the
// value itself.
func argumentsOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}
