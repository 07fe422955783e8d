package session

import (
	"crypto/sha256"
	"encoding"
	"encoding/binary"
	"hash"
	"hash/maphash"
	"iter"
	"slices"
	"strings"
	"unsafe"

	lru "github.com/hashicorp/golang-lru/v2"

	"toolsift/rewrite"
)

// hashSteps returns the hash of the history before each step.
func hashSteps(h hash.Hash, r *rewrite.Request) []string {
	histories := make([]string, 0, len(r.Steps))
	for texts := range stepTexts(r) {
		writeText(h, texts...)
		histories = append(histories, string(h.Sum(nil)))
	}
	return histories
}

// stepTexts yields, for each step, the texts that identify the history since the step before.
// The first begin with opening. They come from the parsed history, so that a client may write
// it another way each time, move its cache breakpoints and leave out reasoning.
func stepTexts(r *rewrite.Request, opening ...string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		texts, from := append(slices.Clone(opening), r.Previous), 0
		for _, step := range r.Steps {
			for _, m := range r.Messages[from:step.Messages] {
				text := strings.TrimSpace(m.Text)
				// A message of reasoning alone disappears when the client leaves reasoning out.
				if m.Role == rewrite.System || text == "" && len(m.Calls) == 0 {
					continue
				}
				texts = append(texts, text)
				for _, call := range m.Calls {
					texts = append(texts, call.ID, call.Name)
				}
			}
			if texts = append(texts, "step"); !yield(texts) {
				return
			}
			texts, from = texts[:0], step.Messages
		}
	}
}

func writeText(h hash.Hash, texts ...string) {
	for _, text := range texts {
		_, _ = h.Write(binary.AppendUvarint(nil, uint64(len(text))))
		_, _ = h.Write(unsafe.Slice(unsafe.StringData(text), len(text))) // A hash neither keeps nor changes it.
	}
}

// rememberedSteps bounds a stepHasher, at about 250 bytes each.
const rememberedSteps = 1 << 14

// stepHasher computes the hashes under which a journal is stored. They are SHA-256,
// which is slow for a long history, so it remembers each step by a faster hash whose
// seed never leaves the process.
type stepHasher struct {
	seed  maphash.Seed
	steps *lru.Cache[uint64, hashedStep]
}

// hashedStep is the hash of the history before a step, and the state to go on from.
type hashedStep struct {
	sum   string
	state []byte
}

func newStepHasher(steps int) *stepHasher {
	cache, _ := lru.New[uint64, hashedStep](steps) // Only a size of zero is refused.
	return &stepHasher{seed: maphash.MakeSeed(), steps: cache}
}

// hash returns what hashSteps does with a SHA-256 that has been given the caller.
func (s *stepHasher) hash(caller string, r *rewrite.Request) []string {
	type link struct {
		before uint64
		text   string
	}
	histories := make([]string, 0, len(r.Steps))
	var key uint64
	var latest hashedStep
	for texts := range stepTexts(r, caller) {
		for _, text := range texts {
			key = maphash.Comparable(s.seed, link{key, text})
		}
		next, known := s.steps.Get(key)
		if !known {
			next = latest.extend(texts)
			s.steps.Add(key, next)
		}
		histories, latest = append(histories, next.sum), next
	}
	return histories
}

// extend returns the step that follows s, which is zero at the start of a history.
func (s hashedStep) extend(texts []string) hashedStep {
	h := sha256.New()
	if s.state != nil {
		_ = h.(encoding.BinaryUnmarshaler).UnmarshalBinary(s.state) // It takes the state that it wrote.
	}
	writeText(h, texts...)
	state, _ := h.(encoding.BinaryMarshaler).MarshalBinary() // It never fails.
	return hashedStep{string(h.Sum(nil)), state}
}
