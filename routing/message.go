package routing

import (
	"regexp"
	"slices"

	"toolsift/routing/terms"
)

// These limits say how much of a user message is matched part by part. Embedding takes most of a
// request's time, in proportion to the text.
const (
	maxSentences  = 8
	maxEmbedded   = 1000 // This many bytes of all sentences together are embedded.
	maxClauses    = 16
	minPieceTerms = 2 // A sentence or clause with fewer terms is no request.
)

// readRequest returns the part of a user message that is matched against the tools.
func readRequest(text string) string { return terms.WithoutFolders(terms.Ends(text, maxText)) }

// sentencesOf returns the pieces of text to embed: its sentences if several may
// each ask for something, or else the whole.
func sentencesOf(text string) []string {
	sentences := requestsAmong(terms.Sentences(text), maxSentences)
	if len(sentences) < 2 {
		sentences = []string{text}
	}
	size := 0
	for _, sentence := range sentences {
		size += len(sentence)
	}
	for i := 0; i < len(sentences) && size > maxEmbedded; i++ {
		sentences[i] = terms.Ends(sentences[i], maxEmbedded/max(len(sentences), 2))
	}
	return sentences
}

var clauseBreak = regexp.MustCompile(`[,.?!;] |[\n，。？！；]| and | then `)

// clausesOf cuts text wherever a new request may start.
func clausesOf(text string) []string { return requestsAmong(clauseBreak.Split(text, -1), maxClauses) }

// requestsAmong keeps the pieces that say something: of more than n, the first and the last.
func requestsAmong(pieces []string, n int) []string {
	pieces = slices.DeleteFunc(pieces, func(piece string) bool { return len(terms.Of(piece)) < minPieceTerms })
	if len(pieces) > n {
		pieces = slices.Delete(pieces, n/2, len(pieces)-n/2)
	}
	return pieces
}

var correction = regexp.MustCompile(`(?i)^\W*(no[,.!]|nope\b|wrong\b|incorrect\b)` +
	`|\b(that|this|it)(['’]?s| is| was) (wrong|incorrect|not (right|correct|it\b))` +
	`|\bnot what i\b|\bwrong (tool|one|answer|result)|\bi meant\b|\byou misunderstood` +
	`|不对|不對|错了|錯了|不是这|不是這|不是我要|我的意思是|違います|間違`)

// IsCorrection reports whether text opens by rejecting the previous answer.
func IsCorrection(text string) bool { return correction.MatchString(terms.Head(text, 120)) }
