package rewrite

import (
	"crypto/rand"
	"strconv"
	"strings"
)

// Call is a model's call of a tool that the application runs.
type Call struct {
	ID        string // empty if the protocol needs none
	Name      string
	Namespace string
	Arguments string
	FreeText  bool // Arguments is a custom tool's input, and need not be JSON
	// Builtin is set for a call in the provider's own format, such as a
	// shell_call. Name is then the Tool.Name of its declaration, and Arguments
	// is its action as a JSON object. Changes to either are ignored.
	Builtin bool
	// Unknown is set for something that looks like a call and has a type that
	// toolsift does not know. Name is then that type, and Arguments is the rest
	// of it. Changes to either are ignored.
	Unknown bool
	// FromText is set for a call that the model wrote as text.
	FromText bool
	// Broken is set if that text could not be read. Arguments is then all of it.
	Broken bool
	// Unverified is set if that text may be a reworded copy, or a copy of words that
	// toolsift cannot see, such as those in an image. The call must not be delivered.
	Unverified bool
	// CameWithNamespace is set if the upstream sent it with a namespace, which a mend may remove.
	CameWithNamespace bool
	// Flattened is set for a call of a function in the reply to a flattened request. That function may stand in for another kind of tool.
	Flattened bool

	// Slot and Wire are for codecs alone.
	Slot int    // its place among the turn's parts
	Wire string // its JSON, as the upstream sent it
}

// idSet holds the call ids that are taken. Some upstreams give a call no id, or
// two calls the same one, and then results cannot be told apart:
// https://github.com/HKUDS/nanobot/issues/4473.
type idSet map[string]bool

// claim takes and returns id if it is free, and otherwise a new one.
func (taken idSet) claim(id string) string {
	// Kimi K2 needs ids of the form functions.name:N, so only N is replaced:
	// https://huggingface.co/moonshotai/Kimi-K2-Instruct/blob/main/docs/tool_call_guidance.md.
	stem, _, numbered := strings.Cut(id, ":")
	for n := len(taken); id == "" || taken[id]; n++ {
		if numbered {
			id = stem + ":" + strconv.Itoa(n)
		} else {
			id = NewID()
		}
	}
	taken[id] = true
	return id
}

// NewID returns nine alphanumerics, the only form that Mistral accepts as a
// call's id: https://github.com/anomalyco/opencode/issues/1680.
func NewID() string { return rand.Text()[:9] }
