package status

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"net/http"
	"strings"
)

var (
	//go:embed *.html
	markup embed.FS
	//go:embed page.css
	stylesheet string

	// A browser hashes the style after it has turned a checkout's CRLF into LF.
	style       = strings.ReplaceAll(stylesheet, "\r\n", "\n")
	styleDigest = sha256.Sum256([]byte(style))

	// policy allows a page its own style, and nothing else.
	policy = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleDigest[:]) +
		"'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

	layouts = template.Must(template.New("").Funcs(template.FuncMap{
		"style": func() template.CSS { return template.CSS(style) },
		"whole": whole, "counted": counted, "visible": visible, "moment": moment,
	}).ParseFS(markup, "*.html"))
)

// ServeHTTP serves the status page at /, its figures at /status.json, and a request's page at /requests/ID.
func (b *Board) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	switch id, isRequest := strings.CutPrefix(r.URL.Path, "/requests/"); {
	case isRequest:
		b.serveRequest(w, id)
	case r.URL.Path == "/":
		render(w, http.StatusOK, "page.html", newPage(b.status(), r.URL.Query()))
	case r.URL.Path == "/status.json":
		header.Set("Content-Type", "application/json")
		out := json.NewEncoder(w)
		out.SetIndent("", "  ")
		if err := out.Encode(b.status()); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	default:
		http.NotFound(w, r)
	}
}

func render(w http.ResponseWriter, code int, layout string, page any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_ = layouts.ExecuteTemplate(w, layout, page) // It fails only if the reader has left.
}
