package status

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// maxRows is how many tools the page shows, from the top of the chosen order.
const maxRows = 200

const ascending, descending = "ascending", "descending"

type column struct {
	title   string
	order   string // when it is first chosen
	compare func(a, b toolRow) int
}

var columns = []column{
	{"Tool", ascending, func(a, b toolRow) int { return strings.Compare(a.Name, b.Name) }},
	{"Offered", descending, func(a, b toolRow) int { return cmp.Compare(a.Offered, b.Offered) }},
	{"Called", descending, func(a, b toolRow) int { return cmp.Compare(a.Called, b.Called) }},
	{"Missed", descending, func(a, b toolRow) int { return cmp.Compare(a.Missed, b.Missed) }},
	{"Invalid", descending, func(a, b toolRow) int { return cmp.Compare(a.Invalid, b.Invalid) }},
}

var byName, byCalls = columns[0], columns[2]

// table is the per-tool figures in some order.
type table struct {
	Headings []heading
	Rows     []toolRow
	Total    int         // tools, shown or not
	Others   *toolCounts // nil while every tool has a row of its own
}

type heading struct {
	Title string
	Order string // empty unless the table is sorted by it
	Link  string
}

// newTable sorts the tools as the query's sort and order say, or else by calls.
func newTable(tools []toolRow, others toolCounts, query url.Values) table {
	rows := slices.Clone(tools)
	chosen := byCalls
	if i := slices.IndexFunc(columns, func(c column) bool { return strings.EqualFold(c.title, query.Get("sort")) }); i >= 0 {
		chosen = columns[i]
	}
	order := chosen.order
	if asked := strings.ToLower(query.Get("order")); asked == ascending || asked == descending {
		order = asked
	}
	sign, reverse := 1, descending
	if order == descending {
		sign, reverse = -1, ascending
	}
	slices.SortFunc(rows, func(a, b toolRow) int { return cmp.Or(sign*chosen.compare(a, b), byName.compare(a, b)) })

	t := table{Rows: rows[:min(len(rows), maxRows)], Total: len(rows)}
	if others != (toolCounts{}) {
		t.Others = &others
	}
	for _, c := range columns {
		h, next := heading{Title: c.title}, c.order
		if c.title == chosen.title {
			h.Order, next = order, reverse
		}
		h.Link = "?sort=" + strings.ToLower(c.title) + "&order=" + next + "#tools"
		t.Headings = append(t.Headings, h)
	}
	return t
}
