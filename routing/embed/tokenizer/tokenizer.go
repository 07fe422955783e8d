// Package tokenizer turns text into a model's token ids, as the Hugging Face
// tokenizers library does from the same tokenizer.json. It has two pipelines:
// BERT's WordPiece, and SentencePiece's Unigram.
package tokenizer

import (
	"iter"
	"slices"
	"strings"
)

// maxBytesPerToken bounds the work on text that yields few tokens, such as
// blanks or one endless word. Prose takes about five.
const maxBytesPerToken = 64

// pipeline is the part of tokenizing in which WordPiece and Unigram differ.
type pipeline interface {
	// words normalizes text, and cuts it into the pieces that no token crosses.
	words(text string) iter.Seq[string]

	// appendTokens appends the tokens of one word to ids.
	appendTokens(ids []int32, word string) []int32
}

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	pipeline    pipeline
	first, last int32  // The special tokens around every text.
	kinds       []kind // The kind of each token, by id.
}

// Size returns the number of tokens in the vocabulary. Every id is below it.
func (t *Tokenizer) Size() int { return len(t.kinds) }

// Head returns as much of text as Encode looks at for limit tokens.
func Head(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit*maxBytesPerToken)], "")
}

// Encode returns at most limit tokens from the start of text, counting the two
// special tokens around them. limit is at least 2. Text that spells a special
// token is plain text, and bytes that are not UTF-8 are dropped.
func (t *Tokenizer) Encode(text string, limit int) []int32 {
	ids := []int32{t.first}
	for word := range t.pipeline.words(Head(text, limit)) {
		ids = t.pipeline.appendTokens(ids, word)
		if len(ids) >= limit-1 {
			// The copy frees the tokens of a long word that lie past the limit.
			ids = slices.Clone(ids[:limit-1])
			break
		}
	}
	return append(ids, t.last)
}
