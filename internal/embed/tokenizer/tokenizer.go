// Package tokenizer turns text into a model's token ids, as the Hugging Face
// tokenizers library does from the same tokenizer.json. It has two pipelines:
// BERT's WordPiece, and SentencePiece's Unigram.
package tokenizer

import (
	"slices"
	"strings"
)

// maxBytesPerToken bounds the work on text that yields few tokens, such as
// blanks or one endless word. Prose takes about five.
const maxBytesPerToken = 64

// Tokenizer is safe for concurrent use.
type Tokenizer struct {
	// split appends the tokens of a stretch of text that ends between words.
	split func(ids []int32, text string) []int32

	first, last int32  // the special tokens around every text
	kinds       []kind // by token id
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
	text = Head(text, limit)
	ids := []int32{t.first}
	for text != "" && len(ids) < limit-1 {
		end := strings.IndexByte(text[1:], ' ') + 1
		if end == 0 {
			end = len(text)
		}
		ids, text = t.split(ids, text[:end]), text[end:]
	}
	if len(ids) >= limit {
		ids = slices.Clone(ids[:limit-1]) // do not hold on to a long tail
	}
	return append(ids, t.last)
}
