package status

import (
	"cmp"

	"toolsift/internal/model/money"
)

// cost is a sum of costs, with the estimated saving.
type cost struct {
	money.Entry
	Net float64 `json:"saved"`
}

func newCosts(entries []money.Entry) []cost {
	costs := make([]cost, len(entries))
	for i, e := range entries {
		costs[i] = cost{e, e.Saved()}
	}
	return costs
}

// costRow is what one model on one upstream has cost for one tenant.
type costRow struct {
	Model, Upstream, Tenant string
	Requests                int
	Without, Saved, Share   string
	Tone                    string
}

func newCostRows(costs []cost) []costRow {
	var rows []costRow
	for _, e := range costs {
		rows = append(rows, costRow{
			Model: cmp.Or(e.Model, none), Upstream: e.Upstream, Tenant: e.Tenant, Requests: e.Requests,
			Without: money.Format(e.Without, e.Currency), Saved: money.Format(e.Saved(), e.Currency),
			Share: share(e.Saved(), e.Without), Tone: tone(e.Saved()),
		})
	}
	return rows
}
