package money

import (
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Dollars is the currency of list prices.
const Dollars = "USD"

// Price turns a cost in ordinary input tokens into money. The zero value stands
// for a price that is unknown, and leaves the cost in tokens.
type Price struct {
	// Model names the entry of the price list or of the config that gave the
	// price, so a client cannot choose it.
	Model      string  `json:"model"`
	PerMillion float64 `json:"per_million"`
	Currency   string  `json:"currency"`
}

// Of returns a cost in the price's currency, or in tokens if the price is unknown.
func (p Price) Of(tokens float64) float64 {
	if p.Currency == "" {
		return tokens
	}
	return tokens * p.PerMillion / 1e6
}

// Format writes an amount as in "$1,200.50", "−0.0042 EUR" or, without a currency,
// "1,200 tokens". A small amount keeps two significant digits.
func Format(amount float64, currency string) string { return FormatDigits(amount, currency, 2) }

// FormatDigits is like Format, and a small amount keeps that many significant digits.
func FormatDigits(amount float64, currency string, digits int) string {
	size := math.Abs(amount)
	decimals := 2
	switch {
	case currency == "":
		decimals = 0
	case size > 0:
		decimals = max(decimals, min(digits-1-int(math.Floor(math.Log10(size))), 8))
	}
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(size, 'f', decimals, 64), ".")
	units, _ := strconv.ParseFloat(whole, 64) // It was written just above.
	number := strings.TrimSuffix(humanize.Commaf(units)+"."+fraction, ".")

	sign := ""
	if amount < 0 && strings.Trim(number, "0.") != "" {
		sign = "−"
	}
	switch currency {
	case "":
		return sign + number + " tokens"
	case Dollars:
		return sign + "$" + number
	}
	return sign + number + " " + currency
}
