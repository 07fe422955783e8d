package routing

import (
	"slices"

	"toolsift/routing/internal/vector"
	"toolsift/routing/terms"
)

// smallTalk holds messages that ask for nothing. A multilingual model finds their
// like in any language.
var smallTalk = []string{
	"Hello!", "Good morning", "Good evening, how are you?", "Thank you very much", "Goodbye, have a nice day", "Who are you?", "Are you there?",
}

// isSmallTalk reports whether a message has only words that say nothing, or is
// nearer to small talk than to any tool. Its vector may be nil.
func (m matcher) isSmallTalk(text string, message []float32, fit float32) bool {
	if message == nil {
		return terms.ScriptsOf(text) != 0 && len(terms.Of(text)) == 0
	}
	return slices.ContainsFunc(m.space.smallTalk, func(phrase []float32) bool {
		return vector.Dot(message, phrase) > max(smallTalkFit, fit)
	})
}
