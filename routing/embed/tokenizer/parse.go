package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// spec is the part of tokenizer.json that both pipelines have.
type spec struct {
	Added []struct {
		Content string `json:"content"`
		Special bool   `json:"special"`
	} `json:"added_tokens"`
	Normalizer    step `json:"normalizer"`
	PreTokenizer  step `json:"pre_tokenizer"`
	PostProcessor struct {
		Single []struct {
			SpecialToken struct{ ID string }
		} `json:"single"`
	} `json:"post_processor"`
	Model struct {
		Type         string          `json:"type"`
		Vocabulary   json.RawMessage `json:"vocab"`
		UnknownToken string          `json:"unk_token"`
		UnknownID    int32           `json:"unk_id"`
		Prefix       string          `json:"continuing_subword_prefix"`
		MaxWordRunes int             `json:"max_input_chars_per_word"`
		ByteFallback bool            `json:"byte_fallback"`
	} `json:"model"`
}

// step is a normalizer or a pre-tokenizer.
type step struct {
	Type          string `json:"type"`
	Normalizers   []step `json:"normalizers"`
	PreTokenizers []step `json:"pretokenizers"`

	Clean        bool  `json:"clean_text"`
	SplitHan     bool  `json:"handle_chinese_chars"`
	StripAccents *bool `json:"strip_accents"`
	Lowercase    bool  `json:"lowercase"`

	Charsmap []byte `json:"precompiled_charsmap"`

	Pattern struct{ Regex string } `json:"pattern"`
	Content string                 `json:"content"`

	Replacement   string `json:"replacement"`
	PrefixSpace   bool   `json:"add_prefix_space"`
	PrependScheme string `json:"prepend_scheme"`
	Split         *bool  `json:"split"`
}

// String describes a step closely enough to tell the supported pipelines apart.
func (s step) String() string {
	switch s.Type {
	case "Sequence":
		return fmt.Sprint(slices.Concat(s.Normalizers, s.PreTokenizers))
	case "Replace":
		return fmt.Sprintf("Replace(%q, %q)", s.Pattern.Regex, s.Content)
	default:
		return strconv.Quote(s.Type)
	}
}

// Parse reads a tokenizer.json. It refuses a pipeline that it would not follow
// exactly.
func Parse(data []byte) (*Tokenizer, error) {
	var s spec
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, err
	}
	for _, added := range s.Added {
		if !added.Special {
			return nil, fmt.Errorf("added tokens such as %q are not supported", added.Content)
		}
	}
	if len(s.Normalizer.PreTokenizers) > 0 || len(s.PreTokenizer.Normalizers) > 0 {
		return nil, errors.New("a sequence mixes normalizers and pre-tokenizers")
	}
	pipeline := fmt.Sprintf("%v %v %q", s.Normalizer, s.PreTokenizer, s.Model.Type)
	switch pipeline {
	case `"BertNormalizer" "BertPreTokenizer" "WordPiece"`:
		return parseWordPiece(&s)
	case `"Precompiled" ["WhitespaceSplit" "Metaspace"] "Unigram"`:
		return parseUnigram(&s, s.Normalizer, s.PreTokenizer.PreTokenizers[1], strings.FieldsSeq)
	case `["Precompiled" Replace(" {2,}", " ")] "Metaspace" "Unigram"`:
		return parseUnigram(&s, s.Normalizer.Normalizers[0], s.PreTokenizer, mergeSpaces)
	default:
		return nil, fmt.Errorf("the pipeline %s is not supported", pipeline)
	}
}

// assemble completes a tokenizer from a pipeline and its vocabulary.
func (s *spec) assemble(p pipeline, v *vocabulary, unknown int32) (*Tokenizer, error) {
	if unknown < 0 || int(unknown) >= v.size() {
		return nil, errors.New("the unknown token is not in the vocabulary")
	}
	if template := s.PostProcessor.Single; len(template) == 3 {
		first, hasFirst := v.id(template[0].SpecialToken.ID)
		last, hasLast := v.id(template[2].SpecialToken.ID)
		if hasFirst && hasLast {
			return &Tokenizer{pipeline: p, first: first, last: last, kinds: classify(v, unknown)}, nil
		}
	}
	return nil, errors.New("the post-processor must be a template with one special token on each side of a text")
}
