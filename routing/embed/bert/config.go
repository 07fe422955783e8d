package bert

import (
	"fmt"

	"toolsift/routing/internal/kernel"
)

// Config is the part of a model's config.json that shapes the network.
type Config struct {
	Type         string  `json:"model_type"`
	Activation   string  `json:"hidden_act"`
	PositionType string  `json:"position_embedding_type"`
	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Heads        int     `json:"num_attention_heads"`
	Layers       int     `json:"num_hidden_layers"`
	Positions    int     `json:"max_position_embeddings"`
	Segments     int     `json:"type_vocab_size"`
	Vocabulary   int     `json:"vocab_size"`
	PaddingID    int     `json:"pad_token_id"`
	Epsilon      float32 `json:"layer_norm_eps"`
}

// firstPosition returns the position embedding of a text's first token.
// XLM-RoBERTa differs from BERT only in counting on from its padding token's id.
func (c Config) firstPosition() int {
	if c.Type == "xlm-roberta" {
		return c.PaddingID + 1
	}
	return 0
}

// MaxTokens returns the length of the longest text that the network can read.
func (c Config) MaxTokens() int { return c.Positions - c.firstPosition() }

// Check says why this package cannot run the network, if so.
func (c Config) Check() error {
	switch {
	case c.Type != "bert" && c.Type != "xlm-roberta":
		return fmt.Errorf("the architecture is %q, and only \"bert\" and \"xlm-roberta\" are supported", c.Type)
	case c.Activation != "gelu":
		return fmt.Errorf("the activation is %q, and only \"gelu\" is supported", c.Activation)
	case c.PositionType != "" && c.PositionType != "absolute":
		return fmt.Errorf("position embeddings are %q, and only \"absolute\" is supported", c.PositionType)
	case min(c.Hidden, c.Intermediate, c.Heads, c.Layers, c.Positions, c.Segments, c.Vocabulary) <= 0 || c.Epsilon <= 0:
		return fmt.Errorf("a size is missing or not positive: %+v", c)
	case c.firstPosition() < 0 || c.MaxTokens() <= 0:
		return fmt.Errorf("the padding token's id %d leaves no positions", c.PaddingID)
	case c.Hidden%c.Heads != 0 || c.Hidden/c.Heads%kernel.TileCols != 0 || c.Intermediate%kernel.TileCols != 0:
		return fmt.Errorf("the size of an attention head and the intermediate size must be multiples of %d", kernel.TileCols)
	}
	return nil
}
