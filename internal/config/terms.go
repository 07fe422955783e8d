package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolsift/internal/model/money"
	"toolsift/internal/text/glob"
)

var currencyCode = regexp.MustCompile(`^[A-Za-z]{3}$`)

// Validate reports what makes the entry unusable.
func (m Model) Validate() error {
	if err := glob.Check(m.Match); err != nil {
		return fmt.Errorf("match: %w", err)
	}
	switch {
	case m.Currency == "":
	case m.InputPrice == nil:
		return errors.New("currency needs an input_price in the same entry; list prices are in USD")
	case !currencyCode.MatchString(m.Currency):
		return fmt.Errorf("currency: %q is not a three-letter code such as EUR", m.Currency)
	}
	return nil
}

// Terms returns the settings for a model. Each comes from the first entry of
// Models that matches and states it, or else from the list of prices.
func (c Config) Terms(model string) Terms {
	name := parseModelName(model)
	t := Terms{
		CacheReadPrice: 0.1, CacheWritePrice: 1.25, CacheWriteHourPrice: 2, OutputPrice: 4, SignedReasoning: name.signsReasoning(),
		LateTools: LateTools{Messages: name.takesLateToolsOnMessages(), Responses: name.takesLateToolsOnResponses()},
	}
	if list, ok := money.Listed(model); ok {
		t.Price = money.Price{Model: list.Model, PerMillion: list.Input, Currency: money.Dollars}
		t.CacheReadPrice = list.CacheRead / list.Input
		t.CacheWritePrice = list.CacheWrite / list.Input
		t.OutputPrice = list.Output / list.Input
	}
	listed := t.Price.Model
	for _, m := range slices.Backward(c.Models) {
		if glob.Match(m.Match, model) {
			if m.InputPrice != nil {
				t.Price = money.Price{Model: cmp.Or(listed, m.Match), PerMillion: *m.InputPrice, Currency: strings.ToUpper(cmp.Or(m.Currency, money.Dollars))}
			}
			assign(&t.CacheWriteHourPrice, m.CacheWriteHourPrice)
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
