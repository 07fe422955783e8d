// Package money owns what tokens cost: a dated table of list prices, and the sums
// by model, upstream and tenant that the status page and the report show.
package money

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
)

// ListPrice is what a vendor asks for a model, in US dollars for a million tokens.
type ListPrice struct {
	Model                                string
	Input, Output, CacheRead, CacheWrite float64
	Surcharge                            Surcharge
}

// Surcharge is what a long prompt multiplies a request's prices by. The zero value is none.
type Surcharge struct {
	// AboveTokens is the longest prompt that has the ordinary prices.
	AboveTokens   float64
	Input, Output float64
}

// At returns the multiples of the prices of input, cached or not, and of output,
// for a prompt of so many tokens.
func (s Surcharge) At(promptTokens float64) (input, output float64) {
	if s.AboveTokens == 0 || promptTokens <= s.AboveTokens {
		return 1, 1
	}
	return s.Input, s.Output
}

//go:embed prices.txt
var priceTable string

var listPrices = readPrices(priceTable)

func readPrices(table string) map[string]ListPrice {
	prices := map[string]ListPrice{}
	for line := range strings.Lines(table) {
		columns := strings.Fields(line)
		if len(columns) == 0 || strings.HasPrefix(line, "#") {
			continue
		}
		if columns[4] == "-" {
			columns[4] = columns[1] // A write then costs what other input does.
		}
		var p ListPrice
		fields := []any{&p.Model, &p.Input, &p.Output, &p.CacheRead, &p.CacheWrite, &p.Surcharge.AboveTokens, &p.Surcharge.Input, &p.Surcharge.Output}
		if _, err := fmt.Sscan(strings.Join(columns, " "), fields[:len(columns)]...); err != nil {
			panic(fmt.Sprintf("prices.txt: %q: %v", line, err))
		}
		prices[strings.ReplaceAll(p.Model, ".", "-")] = p
	}
	return prices
}

// decoratedName matches a model's name, in which dots have become dashes, among
// what gateways and clouds add to it: a path or a region before it, and a date, a
// version or a context length after it.
var decoratedName = regexp.MustCompile(`^(?:.*/)?(?:(?:[a-z]+-){0,2}(?:anthropic|openai)-)?(.+?)` +
	`(?:-latest|-preview(?:-[\d-]+)?|[-@]\d{8}|-\d{4}-\d\d-\d\d)?(?:-v\d+(?::\d+k?)*)?(?:\[1m\])?$`)

// dotlessVersion matches a version as a deployment's name spells it, as in "gpt-41".
var dotlessVersion = regexp.MustCompile(`^(\D+-\d)(\d)\b`)

// Listed returns the list price of a model, in any provider's spelling of its
// name. A name that only resembles a listed one, such as a variant's, has none.
func Listed(model string) (ListPrice, bool) {
	p, ok := listPrices[plainName(model)]
	return p, ok
}

// plainName returns a model's name as the keys of listPrices spell it.
func plainName(model string) string {
	const longestName = 256
	name := strings.ReplaceAll(strings.ToLower(model[:min(len(model), longestName)]), ".", "-")
	if _, ok := listPrices[name]; ok {
		return name
	}
	if match := decoratedName.FindStringSubmatch(name); match != nil {
		name = match[1]
	}
	return dotlessVersion.ReplaceAllString(name, "$1-$2")
}
