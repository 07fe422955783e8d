package money

import (
	"cmp"
	"slices"
	"strings"
)

// Together these bound Accounts, whose model names come from clients.
const (
	maxAccounts   = 500
	maxModelBytes = 100
)

// otherModels names the account that takes what finds no room.
const otherModels = "(others)"

// Account is one model on one upstream for one tenant.
type Account struct {
	Model    string `json:"model"`
	Upstream string `json:"upstream,omitempty"`
	Tenant   string `json:"tenant,omitempty"`
	// Currency is empty if the model's price is unknown. Its sums then count in
	// ordinary input tokens.
	Currency string `json:"currency,omitempty"`
}

// Sum is what some requests cost with toolsift and without it. One of the two is
// an estimate.
type Sum struct {
	Requests int     `json:"requests"`
	With     float64 `json:"cost"`
	Without  float64 `json:"cost_without"`
}

// Saved returns the estimated saving, which may be negative.
func (s Sum) Saved() float64 { return s.Without - s.With }

func (s Sum) plus(t Sum) Sum {
	return Sum{s.Requests + t.Requests, s.With + t.With, s.Without + t.Without}
}

// Entry is an account with its sum.
type Entry struct {
	Account
	Sum
}

// NewEntry returns the entry of one request, whose costs are in ordinary input
// tokens. It keeps no string of the request.
func NewEntry(model, upstream, tenant string, price Price, with, without float64) Entry {
	model = strings.Clone(strings.ToValidUTF8(model[:min(len(model), maxModelBytes)], ""))
	return Entry{Account{model, upstream, tenant, price.Currency}, Sum{1, price.Of(with), price.Of(without)}}
}

// Accounts sums entries. It is plain data, and its zero value is empty.
type Accounts map[Account]Sum

// Add adds an entry, unless the upstream reported no usage for it.
func (a *Accounts) Add(e Entry) {
	if e.With == 0 && e.Without == 0 {
		return
	}
	if *a == nil {
		*a = Accounts{}
	}
	if _, known := (*a)[e.Account]; !known && len(*a) >= maxAccounts {
		e.Account = Account{Model: otherModels, Currency: e.Currency}
	}
	(*a)[e.Account] = (*a)[e.Account].plus(e.Sum)
}

// Entries returns the accounts by currency, with tokens last, and the dearest first.
func (a Accounts) Entries() []Entry {
	entries := make([]Entry, 0, len(a))
	for account, sum := range a {
		entries = append(entries, Entry{account, sum})
	}
	slices.SortFunc(entries, func(x, y Entry) int {
		return cmp.Or(cmp.Compare(y.Currency, x.Currency), cmp.Compare(y.Without, x.Without),
			cmp.Compare(x.Model, y.Model), cmp.Compare(x.Upstream, y.Upstream), cmp.Compare(x.Tenant, y.Tenant))
	})
	return entries
}

// Totals returns one entry for each currency, in the order of Entries.
func (a Accounts) Totals() []Entry {
	totals := Accounts{}
	for _, e := range a.Entries() {
		totals.Add(Entry{Account{Currency: e.Currency}, e.Sum})
	}
	return totals.Entries()
}
