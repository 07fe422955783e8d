package config

import (
	"fmt"
	"slices"

	"toolsift/internal/glob"
)

// Validate reports what makes the entry unusable.
func (m Model) Validate() error {
	if err := glob.Check(m.Match); err != nil {
		return fmt.Errorf("match: %w", err)
	}
	return nil
}

// Terms returns the settings for a model. Each comes from the first entry of
// Models that matches and states it.
func (c Config) Terms(model string) Terms {
	name := parseModelName(model)
	t := Terms{
		CacheReadPrice: 0.1, CacheWritePrice: 1.25, OutputPrice: 4, SignedReasoning: name.signsReasoning(),
		LateTools: LateTools{Messages: name.takesLateToolsOnMessages(), Responses: name.takesLateToolsOnResponses()},
	}
	for _, m := range slices.Backward(c.Models) {
		if glob.Match(m.Match, model) {
			assign(&t.CacheReadPrice, m.CacheReadPrice)
			assign(&t.CacheWritePrice, m.CacheWritePrice)
			assign(&t.OutputPrice, m.OutputPrice)
			assign(&t.MaxTools, m.MaxTools)
			assign(&t.SignedReasoning, m.SignedReasoning)
			assign(&t.Cache, m.Cache)
			assign(&t.LateTools.Messages, m.LateTools)
			assign(&t.LateTools.Responses, m.LateTools)
		}
	}
	return t
}

func assign[T any](to, from *T) {
	if from != nil {
		*to = *from
	}
}
