package rewrite

import "strings"

// streamedArguments joins the fragments of a call's arguments. Each fragment
// should continue the one before it, but two habits break that rule:
//
//   - A first fragment of {} is a placeholder: https://github.com/openai/openai-agents-js/issues/712.
//   - Each fragment repeats all before it: https://github.com/NousResearch/hermes-agent/issues/35718.
//
// In both the arguments start again. That reading is used only if the plain
// one does not give a JSON object, so a valid call is never changed.
type streamedArguments struct {
	joined  strings.Builder
	restart int  // where in joined the arguments last started again
	trimmed bool // the text before an earlier restart was dropped
}

// maxRepeatedBytes bounds the text that is kept from before a restart, which
// would otherwise grow with the square of the arguments' length.
const maxRepeatedBytes = 64 << 10

// add appends a fragment, and returns the number of bytes that it freed.
func (a *streamedArguments) add(fragment string, freeText bool) (freed int) {
	current := a.current()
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

// current returns the text since the last restart.
func (a *streamedArguments) current() string { return a.joined.String()[a.restart:] }

// value returns the arguments that the model meant.
func (a *streamedArguments) value() string {
	if a.restart > 0 && !isObject(a.joined.String()) && isObject(a.current()) {
		return a.current()
	}
	return a.joined.String()
}

// joinTo reports whether a client that joins the fragments gets these arguments.
func (a *streamedArguments) joinTo(arguments string) bool {
	return !a.trimmed && a.joined.String() == arguments
}
