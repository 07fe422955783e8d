package splice

import (
	"strings"

	"toolsift/rewrite/internal/rawjson"
)

// Arguments joins the fragments of a call's arguments. Each fragment
// should continue the one before it, but two habits break that rule:
//
//   - A first fragment of {} is a placeholder: https://github.com/openai/openai-agents-js/issues/712.
//   - Each fragment repeats all before it: https://github.com/NousResearch/hermes-agent/issues/35718.
//
// In both the arguments start again. That reading is used only if the plain
// one does not give a JSON object, so a valid call is never changed.
type Arguments struct {
	joined  strings.Builder
	restart int  // where in joined the arguments last started again
	trimmed bool // the text before an earlier restart was dropped
}

// maxRepeatedBytes bounds the text that is kept from before a restart, which
// would otherwise grow with the square of the arguments' length.
const maxRepeatedBytes = 64 << 10

// Add appends a fragment, and returns the number of bytes that it freed.
func (a *Arguments) Add(fragment string, freeText bool) (freed int) {
	current := a.Current()
	repeats := current != "" && (current == "{}" || strings.HasPrefix(fragment, current))
	if repeats && !freeText && strings.HasPrefix(fragment, "{") {
		if a.restart > maxRepeatedBytes {
			freed, a.trimmed = a.joined.Len(), true
			a.joined.Reset()
		}
		a.restart = a.joined.Len()
	}
	a.joined.WriteString(fragment)
	return freed
}

// Current returns the text since the last restart.
func (a *Arguments) Current() string { return a.joined.String()[a.restart:] }

// Value returns the arguments that the model meant.
func (a *Arguments) Value() string {
	if a.restart > 0 && !rawjson.IsObject(a.joined.String()) && rawjson.IsObject(a.Current()) {
		return a.Current()
	}
	return a.joined.String()
}

// JoinTo reports whether a client that joins the fragments gets these arguments.
func (a *Arguments) JoinTo(arguments string) bool {
	return !a.trimmed && a.joined.String() == arguments
}
