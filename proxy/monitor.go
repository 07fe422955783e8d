package proxy

import (
	"io"
	"net/http"
	"sync/atomic"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fasthttp/fasthttpadaptor"

	"toolsift/internal/body"
	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/exchange"
	"toolsift/internal/state"
	"toolsift/internal/telemetry"
	"toolsift/internal/telemetry/control"
	"toolsift/internal/telemetry/status"
)

// monitor counts requests, and shows the counts on the admin listener.
type monitor struct {
	metrics  *telemetry.Metrics
	status   *status.Board
	study    *control.Study
	inFlight atomic.Int64
	draining atomic.Bool
	reloads  atomic.Pointer[telemetry.Reloads]
}

func newMonitor(settings config.Config, upstreams []string, catalogs *catalog.Store, exchanges *exchange.Service, budget *body.Budget, store *state.Store) *monitor {
	m := &monitor{status: status.New(settings.Mode == config.Shadow, store), study: control.NewStudy(store)}
	m.status.OpenShaped, m.status.Unmatched = exchanges.OpenShaped, catalogs.Unmatched
	m.status.Comparison = m.study.Comparison
	m.metrics = telemetry.NewMetrics(upstreams, telemetry.Gauges{
		IndexPending:     func() float64 { return float64(catalogs.Pending()) },
		OpenShaped:       func() float64 { return float64(exchanges.OpenShaped()) },
		Comparison:       m.study.Comparison,
		StateErr:         store.Err,
		InFlightRequests: func() float64 { return float64(m.inFlight.Load()) },
		InFlightBytes:    func() float64 { return float64(budget.Used()) },
	})
	m.reloads.Store(&telemetry.Reloads{})
	m.metrics.ShowReloads(m.readReloads)
	m.status.Reloads = m.readReloads
	return m
}

func (m *monitor) readReloads() telemetry.Reloads { return *m.reloads.Load() }

// noteReload changes what is shown of reloads. Its calls must not overlap.
func (m *monitor) noteReload(change func(*telemetry.Reloads)) {
	reloads := m.readReloads()
	change(&reloads)
	m.reloads.Store(&reloads)
}

// count adds a finished request to the metrics and the status page.
func (m *monitor) count(record *telemetry.Request) {
	m.metrics.Record(record)
	m.status.Record(record)
	if record.Group != nil {
		m.study.Add(*record.Group)
	}
}

// adminHandler serves the probes, the metrics and the status page. Neither
// probe depends on the upstream or the embedding model: a sidecar that is not
// ready takes its whole pod out of service.
func (m *monitor) adminHandler() fasthttp.RequestHandler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "ok\n")
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if m.draining.Load() {
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	routes.Handle("GET /metrics", m.metrics.Handler())
	routes.Handle("GET /", m.status)
	return fasthttpadaptor.NewFastHTTPHandler(routes)
}
