package telemetry

import "toolsift/routing"

// Degradations lists the reasons why keywords may have to rank a request alone.
var Degradations = [...]routing.Degradation{routing.UnreadableText, routing.ModelFailed, routing.ModelBusy, routing.Indexing}

// Because ends a sentence with the cause of a degradation, and says what to do about it.
func Because(reason routing.Degradation) string {
	switch reason {
	case routing.UnreadableText:
		return "no model could read the user's language. Turn embeddings on with a multilingual model; toolsift model pull fetches the default one."
	case routing.ModelFailed:
		return "the embedding model failed. The log has the error."
	case routing.ModelBusy:
		return "the embedding model did not answer within embeddings.timeout. Raise that, or give toolsift more CPU."
	default:
		return "their tools were not yet embedded. That is usual for some seconds after a start or a new catalog. If it goes on for minutes, raise limits.cache_bytes."
	}
}
