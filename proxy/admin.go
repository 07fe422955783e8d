package proxy

import (
	"io"
	"net/http"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"
)

// adminHandler serves the probes, the metrics and the status page. Neither
// probe depends on the upstream or the embedding model: a sidecar that is not
// ready takes its whole pod out of service.
func (s *server) adminHandler() fasthttp.RequestHandler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "ok\n")
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if s.draining.Load() {
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	routes.Handle("GET /metrics", s.metrics.Handler())
	routes.Handle("GET /", s.status)
	return fasthttpadaptor.NewFastHTTPHandler(routes)
}
