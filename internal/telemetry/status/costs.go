package status

import (
	"cmp"

	"toolsift/internal/model/money"
)

// costRow is what one model on one upstream has cost for one tenant.
type costRow struct {
	Model, Upstream, Tenant string
	Requests                int
	Without, Saved, Share   string
	Tone                    string
}

func newCostRows(costs money.Accounts) []costRow {
	var rows []costRow
	for _, e := range costs.Entries() {
		rows = append(rows, costRow{
			Model: cmp.Or(e.Model, none), Upstream: e.Upstream, Tenant: e.Tenant, Requests: e.Requests,
			Without: money.Format(e.Without, e.Currency), Saved: money.Format(e.Saved(), e.Currency),
			Share: share(e.Saved(), e.Without), Tone: tone(e.Saved()),
		})
	}
	return rows
}
