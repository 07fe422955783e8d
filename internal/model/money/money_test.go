package money

import (
	"fmt"
	"strings"
	"testing"
)

func TestAModelIsListedInAnySpelling(t *testing.T) {
	for name, want := range map[string]string{
		"claude-opus-5-5":                              "claude-opus-5-5",
		"anthropic/claude-opus-5.5":                    "claude-opus-5-5",
		"us.anthropic.claude-sonnet-5-5-20261001-v1:0": "claude-sonnet-5-5",
		"claude-haiku-4-5@20251001":                    "claude-haiku-4-5",
		"claude-fable-5-1[1m]":                         "claude-fable-5-1",
		"claude-sonnet-5-20260601":                     "claude-sonnet-5",
		"GPT-4o-mini-2024-07-18":                       "gpt-4o-mini",
		"models/gemini-3.1-pro-preview":                "gemini-3.1-pro",
		"deepseek/deepseek-v4-pro":                     "deepseek-v4-pro",
		"qwen-plus-latest":                             "qwen-plus",
		"dashscope/qwen3.7-max-2026-06-08":             "qwen3.7-max",
		"gpt-41-mini":                                  "gpt-4.1-mini",
		"claude-opus-56":                               "claude-opus-5-6",
		"gpt-5.5-pro":                                  "",
		"gpt-5.9":                                      "",
		"deepseek/deepseek-v4-pro:free":                "",
		"ft:gpt-4o:acme":                               "",
		"":                                             "",
	} {
		if got, _ := Listed(name); got.Model != want {
			t.Errorf("%q is listed as %q, want %q", name, got.Model, want)
		}
	}
}

func TestAnUnlistedModelHasASibling(t *testing.T) {
	for name, want := range map[string]string{
		"claude-fable-6":            "claude-fable-5-2",
		"anthropic/claude-opus-6.1": "claude-opus-5-6",
		"gpt-6.4-sol-2027-02-01":    "gpt-6.2-sol",
		"gpt-7":                     "gpt-6.3-astra",
		"gpt-5.5-pro":               "gpt-5.5",
		"deepseek-v5-pro":           "deepseek-v4-pro",
		"claude-3-5-sonnet":         "",
		"gpt-oss-20":                "",
		"qwen-3":                    "",
	} {
		if got, _ := Sibling(name); got.Model != want {
			t.Errorf("the sibling of %q is %q, want %q", name, got.Model, want)
		}
	}
}

func TestEveryListPriceIsPlausible(t *testing.T) {
	for _, p := range listPrices {
		if read := p.CacheRead / p.Input; !(read > 0.019 && read <= 0.5) || p.Output < p.Input || p.CacheWrite < p.Input || p.CacheWrite > 1.26*p.Input {
			t.Errorf("%+v", p)
		}
	}
}

func TestFormat(t *testing.T) {
	for _, test := range []struct {
		amount         float64
		currency, want string
	}{
		{1200.499, "USD", "$1,200.50"},
		{999.999, "USD", "$1,000.00"},
		{0, "USD", "$0.00"},
		{0.0421, "USD", "$0.042"},
		{-0.00421, "EUR", "−0.0042 EUR"},
		{-1e-15, "USD", "$0.00000000"},
		{-1200.4, "", "−1,200 tokens"},
		{-0.2, "", "0 tokens"},
	} {
		if got := Format(test.amount, test.currency); got != test.want {
			t.Errorf("%v is %q, want %q", test.amount, got, test.want)
		}
	}
}

func TestAccountsAreBoundedAndLoseNothing(t *testing.T) {
	var accounts Accounts
	for i := range 2 * maxAccounts {
		price := Price{PerMillion: 2, Currency: []string{Dollars, ""}[i%2]}
		accounts.Add(NewEntry(fmt.Sprint(i, strings.Repeat("m", 500)), "", "", price, 250_000, 1e6))
	}
	want := []Entry{{Account{Currency: Dollars}, Sum{500, 250, 1000}}, {Account{}, Sum{500, 125e6, 500e6}}}
	if got := accounts.Totals(); fmt.Sprint(got) != fmt.Sprint(want) || len(accounts) != maxAccounts+2 {
		t.Errorf("%d accounts sum to %v", len(accounts), got)
	}
}
