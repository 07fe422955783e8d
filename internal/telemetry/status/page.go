package status

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"toolsift/internal/model/money"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	stylesheet string

	// A browser hashes the style after it has turned a checkout's CRLF into LF.
	style       = strings.ReplaceAll(stylesheet, "\r\n", "\n")
	styleDigest = sha256.Sum256([]byte(style))

	// policy allows the page its own style, and nothing else.
	policy = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleDigest[:]) +
		"'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

	layout = template.Must(template.New("page").Funcs(template.FuncMap{"whole": whole, "visible": visible}).Parse(markup))
)

const noticeLifetime = time.Hour

// page is what the template shows.
type page struct {
	Style     template.CSS
	Shadow    bool
	Start     string
	Requests  string
	Notices   []string
	Shaped    string   // empty if no conversation with late tools is open
	Unmatched []string // These restrictions protect nothing.
	Figures   []figure // none before the first request
	Chart     *chart   // nil without usage
	Costs     []costRow
	Table     table
}

// ServeHTTP serves the page at /.
func (b *Board) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/" {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "text/html; charset=utf-8")
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	p := newPage(b.snapshot(), b.shadow, r.URL.Query())
	if b.OpenShaped != nil {
		if open := b.OpenShaped(); open > 0 {
			p.Shaped = counted(open, "conversation")
		}
	}
	if b.Unmatched != nil {
		p.Unmatched = b.Unmatched()
	}
	_ = layout.Execute(w, p) // it fails only if the reader has left
}

func newPage(h history, shadow bool, query url.Values) page {
	p := page{Style: template.CSS(style), Shadow: shadow}
	if h.Totals.Counts.Requests == 0 {
		return p
	}
	p.Start = h.Start.UTC().Format(time.DateTime)
	p.Requests = counted(h.Totals.Counts.Requests, "request")
	// The sums last for months, and a notice should go once its cause has.
	if time.Since(h.DegradedAt) < noticeLifetime {
		p.Notices = h.Totals.Counts.Degraded.notices()
	}
	p.Notices = append(p.Notices, h.LeftOut.notices()...)
	p.Figures = h.Totals.figures(shadow)
	p.Costs = newCostRows(h.Totals.Costs)
	p.Table = newTable(h.Tools, h.OtherTools, query)

	// Currencies cannot share an axis, so the chart has the one with the most requests.
	if totals := h.Totals.Costs.Totals(); len(totals) > 0 {
		busiest := slices.MaxFunc(totals, func(a, b money.Entry) int { return a.Requests - b.Requests })
		line := h.Timelines[busiest.Currency]
		line.add(time.Since(h.Start), 0) // That makes it reach the present.
		p.Chart = new(newChart(line, h.Start, busiest.Currency))
	}
	return p
}
