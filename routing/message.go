package routing

import (
	"regexp"
	"slices"

	"toolsift/internal/terms"
)

// intentsOf returns the sentences of text that may each ask for a tool of their
// own, or nothing if there is only one. Of many, it keeps the first and the last.
func intentsOf(text string) []string {
	intents := slices.DeleteFunc(terms.Sentences(text), func(sentence string) bool { return len(terms.Of(sentence)) < minIntentTerms })
	if len(intents) < 2 {
		return nil
	}
	if len(intents) > maxIntents {
		intents = slices.Delete(intents, maxIntents/2, len(intents)-maxIntents/2)
	}
	for i, intent := range intents {
		intents[i] = terms.Head(intent, maxQueryText/3)
	}
	return intents
}

var correction = regexp.MustCompile(`(?i)^\W*(no[,.!]|nope\b|wrong\b|incorrect\b)` +
	`|\b(that|this|it)(['’]?s| is| was) (wrong|incorrect|not (right|correct|it\b))` +
	`|\bnot what i\b|\bwrong (tool|one|answer|result)|\bi meant\b|\byou misunderstood` +
	`|不对|不對|错了|錯了|不是这|不是這|不是我要|我的意思是|違います|間違`)

// isCorrection reports whether text opens by rejecting the previous answer.
func isCorrection(text string) bool { return correction.MatchString(terms.Head(text, 120)) }
