package exchange

import (
	"slices"

	"toolsift/internal/guard"
	"toolsift/rewrite"
)

// repeats reports whether the model has made the same call in one of the hidden
// turns. If the call needs a guess, it was then told how the call would be read.
func repeats(hidden []rewrite.Answer, call rewrite.Call) bool {
	spelling := func(arguments string) string {
		if canonical, err := guard.Canonical(arguments); err == nil {
			return canonical
		}
		return arguments
	}
	arguments := spelling(call.Arguments)
	return slices.ContainsFunc(hidden, func(answer rewrite.Answer) bool {
		return slices.ContainsFunc(answer.Turn.Calls, func(earlier rewrite.Call) bool {
			wasTold := textFaults(earlier) == nil // Otherwise its arguments were not looked at.
			return wasTold && earlier.Namespace == call.Namespace && earlier.Name == call.Name && spelling(earlier.Arguments) == arguments
		})
	})
}
