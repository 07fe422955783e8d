package status

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"time"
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

// page is what the template shows.
type page struct {
	Style    template.CSS
	Shadow   bool
	Start    string
	Requests string
	Notices  []string
	Figures  []figure // none before the first request
	Chart    *chart   // nil without usage
	Table    table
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
	_ = layout.Execute(w, newPage(b.snapshot(), r.URL.Query())) // it fails only if the reader has left
}

func newPage(s snapshot, query url.Values) page {
	p := page{
		Style:    template.CSS(style),
		Shadow:   s.shadow,
		Start:    s.start.UTC().Format(time.DateTime),
		Requests: counted(s.totals.requests, "request"),
		Notices:  s.totals.degraded.notices(),
		Table:    newTable(s.tools, s.others, query),
	}
	switch {
	case s.totals.requests == 0:
	case s.shadow:
		p.Figures = s.totals.shadowFigures()
	default:
		p.Figures = s.totals.figures()
	}
	if s.totals.without > 0 {
		p.Chart = new(newChart(s.timeline, s.start))
	}
	return p
}
