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
}

//go:embed prices.txt
var priceTable string

var listPrices = readPrices(priceTable)

func readPrices(table string) map[string]ListPrice {
	prices := map[string]ListPrice{}
	for line := range strings.Lines(table) {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		line, writesAreFree := strings.CutSuffix(line, " -")
		var p ListPrice
		fields := []any{&p.Model, &p.Input, &p.Output, &p.CacheRead, &p.CacheWrite}
		if writesAreFree {
			fields = fields[:len(fields)-1]
		}
		if _, err := fmt.Sscan(line, fields...); err != nil {
			panic(fmt.Sprintf("prices.txt: %q: %v", line, err))
		}
		if writesAreFree {
			p.CacheWrite = p.Input
		}
		prices[strings.ReplaceAll(p.Model, ".", "-")] = p
	}
	return prices
}

// decoratedName matches a model's name, in which dots have become dashes, among
// what gateways and clouds add to it: a path or a region before it, and a date, a
// version or a context length after it.
var decoratedName = regexp.MustCompile(`^(?:.*/)?(?:(?:[a-z]+-)?(?:anthropic|openai)-)?(.+?)` +
	`(?:-latest|-preview(?:-[\d-]+)?|[-@]\d{8}|-\d{4}-\d\d-\d\d)?(?:-v\d+(?::\d+)?)?(?:\[1m\])?$`)

// Listed returns the list price of a model, in any provider's spelling of its
// name. A name that only resembles a listed one, such as a variant's, has none.
func Listed(model string) (ListPrice, bool) {
	const longestName = 256
	name := strings.ReplaceAll(strings.ToLower(model[:min(len(model), longestName)]), ".", "-")
	if p, ok := listPrices[name]; ok {
		return p, true
	}
	match := decoratedName.FindStringSubmatch(name)
	if match == nil {
		return ListPrice{}, false
	}
	p, ok := listPrices[match[1]]
	return p, ok
}
