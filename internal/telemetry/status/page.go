package status

import "net/url"

// page is a status, laid out for page.html.
type page struct {
	status
	Shadow   bool
	Figures  []figure // There are none before the first request.
	Chart    *chart
	CostRows []costRow
	Table    table
}

func newPage(s status, query url.Values) page {
	p := page{status: s, Shadow: s.Mode == modeName(true)}
	if s.Counts.Requests == 0 {
		return p
	}
	p.Figures = s.Counts.figures(s.Savings, p.Shadow)
	p.CostRows = newCostRows(s.Costs)
	p.Table = newTable(s.Tools, s.OtherTools, query)
	if s.Timeline != nil {
		p.Chart = new(newChart(*s.Timeline, s.Since))
	}
	return p
}
