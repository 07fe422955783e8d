package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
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
	Type  string `json:"type"`
	Steps []step `json:"pretokenizers"`

	Clean        bool  `json:"clean_text"`
	SplitHan     bool  `json:"handle_chinese_chars"`
	StripAccents *bool `json:"strip_accents"`
	Lowercase    bool  `json:"lowercase"`

	Charsmap []byte `json:"precompiled_charsmap"`

	Replacement   string `json:"replacement"`
	PrefixSpace   bool   `json:"add_prefix_space"`
	PrependScheme string `json:"prepend_scheme"`
}

func (s step) String() string {
	if len(s.Steps) == 0 {
		return strconv.Quote(s.Type)
	}
	return fmt.Sprint(s.Steps)
}

// vocabulary finds the id of a token.
type vocabulary struct {
	ids     map[string]int32
	unknown int32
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
	switch pipeline := fmt.Sprintf("%v %v %q", s.Normalizer, s.PreTokenizer, s.Model.Type); pipeline {
	case `"BertNormalizer" "BertPreTokenizer" "WordPiece"`:
		return parseWordPiece(&s)
	case `"Precompiled" ["WhitespaceSplit" "Metaspace"] "Unigram"`:
		return parseUnigram(&s)
	default:
		return nil, fmt.Errorf("the pipeline %s is not supported", pipeline)
	}
}

// assemble completes a tokenizer from a pipeline and its vocabulary.
func (s *spec) assemble(split func([]int32, string) []int32, tokens []string, v vocabulary) (*Tokenizer, error) {
	if v.unknown < 0 || int(v.unknown) >= len(tokens) {
		return nil, errors.New("the unknown token is not in the vocabulary")
	}
	if template := s.PostProcessor.Single; len(template) == 3 {
		first, hasFirst := v.ids[template[0].SpecialToken.ID]
		last, hasLast := v.ids[template[2].SpecialToken.ID]
		if hasFirst && hasLast {
			return &Tokenizer{split, first, last, classify(tokens, v.unknown)}, nil
		}
	}
	return nil, errors.New("the post-processor must be a template with one special token on each side of a text")
}
