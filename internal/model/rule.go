package model

import (
	"errors"
	"fmt"
	"regexp"

	"toolsift/internal/text/glob"
)

// Rule is what the operator says of the models whose names match a glob.
// A nil field says nothing.
type Rule struct {
	Match               string   `yaml:"match"`
	InputPrice          *float64 `yaml:"input_price" min:"0" max:"1000000000"`
	Currency            string   `yaml:"currency"`
	CacheReadPrice      *float64 `yaml:"cache_read_price" min:"0" max:"1"`
	CacheWritePrice     *float64 `yaml:"cache_write_price" min:"0" max:"100"`
	CacheWriteHourPrice *float64 `yaml:"cache_write_hour_price" min:"0" max:"100"`
	OutputPrice         *float64 `yaml:"output_price" min:"0" max:"1000"`
	MaxTools            *int     `yaml:"max_tools" min:"1" max:"1000000"`
	ContextWindow       *int     `yaml:"context_window" min:"256" max:"1000000000"`
	Small               *bool    `yaml:"small"`
	SignedReasoning     *bool    `yaml:"signed_reasoning"`
	LateTools           *bool    `yaml:"late_tools"`
	Cache               *string  `yaml:"cache" oneof:"none conversation shared"`
}

// Values of Rule.Cache, which says how an upstream caches prompts if its usage does not.
const (
	NoCache           = "none"
	ConversationCache = "conversation" // A conversation reuses its own prompts.
	SharedCache       = "shared"       // It also reuses those of other conversations.
)

var currencyCode = regexp.MustCompile(`^[A-Za-z]{3}$`)

// Validate reports what makes the entry unusable.
func (r Rule) Validate() error {
	if err := glob.Check(r.Match); err != nil {
		return fmt.Errorf("match: %w", err)
	}
	switch {
	case r.Currency == "":
	case r.InputPrice == nil:
		return errors.New("currency needs an input_price in the same entry; list prices are in USD")
	case !currencyCode.MatchString(r.Currency):
		return fmt.Errorf("currency: %q is not a three-letter code such as EUR", r.Currency)
	}
	return nil
}
