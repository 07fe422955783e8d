package telemetry

import (
	"cmp"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"toolsift/internal/telemetry/control"

	"toolsift/rewrite/protocols"
)

// Metrics counts requests for Prometheus. Every label takes its values from a
// bounded set.
type Metrics struct {
	registry   *prometheus.Registry
	byUpstream map[string]*requestMetrics
	money      *prometheus.CounterVec
}

// requestMetrics count the requests of one upstream.
type requestMetrics struct {
	requests, plans, hiddenRounds, recoveries           *prometheus.CounterVec
	degraded                                            *prometheus.CounterVec
	calls, firstTries, faults, mends                    *prometheus.CounterVec
	tools, billed, inputTokens, cost                    *prometheus.CounterVec
	notAnalyzed                                         *prometheus.CounterVec
	duration                                            *prometheus.HistogramVec
	invalidHistory, reasoningLost, earlierReasoningLost prometheus.Counter
	saved                                               prometheus.Gauge
}

// Gauges are read when the metrics are.
type Gauges struct {
	IndexPending, InFlightRequests, InFlightBytes, OpenShaped func() float64
	StateErr                                                  func() error
	Comparison                                                func() *control.Comparison
}

// NewMetrics returns metrics in a registry of their own, for the upstreams of these
// names. If any name is not empty, the counts of requests have the label upstream.
func NewMetrics(upstreams []string, gauges Gauges) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	prefixed := prometheus.WrapRegistererWithPrefix("toolsift_", registry)
	factory := promauto.With(prefixed)
	gauge := func(name, help string, read func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
	}
	gauge("index_pending", "Model loads and tool embeddings that are outstanding.", gauges.IndexPending)
	gauge("in_flight_requests", "Requests being served.", gauges.InFlightRequests)
	gauge("in_flight_bytes", "Bytes of requests that count against limits.in_flight_bytes.", gauges.InFlightBytes)
	gauge("shaped_conversations", "Conversations with late tools that had a request in the last day. They need toolsift to keep their reasoning.", gauges.OpenShaped)
	gauge("state_failing", "1 while the state store fails, and state is kept in memory only.", func() float64 {
		if gauges.StateErr() != nil {
			return 1
		}
		return 0
	})

	prefixed.MustRegister(comparisonCollector(gauges.Comparison))

	m := &Metrics{registry: registry, byUpstream: map[string]*requestMetrics{}}
	m.money = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "cost_total", Help: "Cost with and without toolsift, in money, for models with a known price. The one that did not happen is an estimate.",
	}, []string{"upstream", "model", "tenant", "currency", "toolsift"})
	if cmp.Or(upstreams...) == "" {
		m.byUpstream[""] = newRequestMetrics(prefixed)
		return m
	}
	// A request whose path names no upstream is counted under the empty name.
	for _, name := range append([]string{""}, upstreams...) {
		if m.byUpstream[name] == nil {
			m.byUpstream[name] = newRequestMetrics(prometheus.WrapRegistererWith(prometheus.Labels{"upstream": name}, prefixed))
		}
	}
	return m
}

func newRequestMetrics(registerer prometheus.Registerer) *requestMetrics {
	factory := promauto.With(registerer)
	counter := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vector := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values {
			vector.WithLabelValues(value)
		}
		return vector
	}
	m := &requestMetrics{
		requests:     factory.NewCounterVec(prometheus.CounterOpts{Name: "requests_total", Help: "Requests, by how they ended."}, []string{"protocol", "outcome"}),
		plans:        counter("plans_total", "Requests with tools, by the reason for the tools sent.", "reason", reasons...),
		hiddenRounds: counter("hidden_rounds_total", "Upstream requests that the client did not see.", "kind", "search", "repair"),
		degraded:     counter("degraded_rankings_total", "Requests that keywords had to rank alone, by the reason.", "reason"),
		recoveries:   counter("recoveries_total", "Upstream errors that another try was made for.", "kind", recoveries...),
		calls:        counter("calls_total", "Calls by the model, by the guard's verdict.", "verdict", "valid", "mended", "invalid", "unchecked"),
		firstTries:   counter("called_tools_total", "Tools that a request called, by whether its first round had them.", "first_try", "hit", "miss"),
		faults:       counter("faults_total", "Faults in calls.", "kind", faults...),
		mends:        counter("mends_total", "Local fixes of calls.", "kind", mends...),
		tools:        counter("tools_total", "Tool definitions received, and sent in first rounds.", "stage", "received", "sent"),
		billed:       counter("billed_tokens_total", "Tokens that the upstream reported, over all rounds.", "kind", "input", "cache_read", "cache_write", "output"),
		inputTokens:  counter("input_tokens_total", "Input with and without toolsift. The one that did not happen is an estimate.", "toolsift", "with", "without"),
		cost:         counter("cost_tokens_total", "Cost with and without toolsift, in ordinary input tokens. The one that did not happen is an estimate.", "toolsift", "with", "without"),
		notAnalyzed:  counter("shadow_skipped_total", "Requests that shadow mode relayed and could not analyze.", "reason", skips...),
		duration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "request_duration_seconds", Help: "Time to serve a request, the upstream's included.",
			Buckets: prometheus.ExponentialBuckets(0.005, 3, 11),
		}, []string{"protocol"}),
		invalidHistory: factory.NewCounter(prometheus.CounterOpts{
			Name: "invalid_history_calls_total", Help: "Invalid calls in incoming histories, counted in each request that has them.",
		}),
		reasoningLost: factory.NewCounter(prometheus.CounterOpts{
			Name: "reasoning_lost_total", Help: "Requests in which the model lacked earlier reasoning, because the prompt before it had changed.",
		}),
		earlierReasoningLost: factory.NewCounter(prometheus.CounterOpts{
			Name: "earlier_reasoning_lost_total", Help: "The part of reasoning_lost_total that is not the normal cost of a hidden round.",
		}),
		saved: factory.NewGauge(prometheus.GaugeOpts{
			Name: "saved_cost_estimate_tokens", Help: "Cost without toolsift less cost with it, since the start. It may fall, and be negative.",
		}),
	}
	for _, reason := range Degradations {
		m.degraded.WithLabelValues(string(reason))
	}
	names := []string{otherProtocol}
	for _, protocol := range protocols.All {
		names = append(names, protocol.String())
	}
	for _, protocol := range names {
		m.duration.WithLabelValues(protocol)
		for _, outcome := range outcomes {
			m.requests.WithLabelValues(protocol, outcome)
		}
	}
	return m
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Record counts a request.
func (m *Metrics) Record(r *Request) {
	m.byUpstream[r.Upstream].record(r)
	// Each of these labels comes from the config or the price list, so their number is bounded.
	if price := r.Price; price.Currency != "" && r.Bill.Without.Cost > 0 {
		m.money.WithLabelValues(r.Upstream, price.Model, r.Tenant, price.Currency, "with").Add(price.Of(max(r.Bill.With.Cost, 0)))
		m.money.WithLabelValues(r.Upstream, price.Model, r.Tenant, price.Currency, "without").Add(price.Of(r.Bill.Without.Cost))
	}
}

func (m *requestMetrics) record(r *Request) {
	add := func(counter *prometheus.CounterVec, label string, n float64) {
		if n > 0 {
			counter.WithLabelValues(label).Add(n)
		}
	}
	protocol := cmp.Or(r.Protocol, otherProtocol)
	m.requests.WithLabelValues(protocol, string(r.Outcome)).Inc()
	m.duration.WithLabelValues(protocol).Observe(r.Duration.Seconds())
	m.invalidHistory.Add(float64(r.InvalidHistory))
	if r.NotAnalyzed != "" {
		add(m.notAnalyzed, string(r.NotAnalyzed), 1)
	}
	if r.ReasoningLost != "" && r.ReasoningLost != ReasoningHidden {
		m.earlierReasoningLost.Inc()
	}
	if r.ReasoningLost != "" {
		m.reasoningLost.Inc()
	}
	if r.Reason == "" {
		return
	}
	add(m.plans, string(r.Reason), 1)
	add(m.tools, "received", float64(r.Received))
	add(m.tools, "sent", float64(r.Sent))
	add(m.hiddenRounds, "search", float64(r.Searches))
	add(m.hiddenRounds, "repair", float64(r.Repairs))
	add(m.firstTries, "miss", float64(len(r.Lacked)))
	if r.Degraded != "" {
		add(m.degraded, string(r.Degraded), 1)
	}
	for _, kind := range r.Recoveries {
		add(m.recoveries, kind, 1)
	}
	for _, call := range r.Calls {
		add(m.calls, call.verdict(), 1)
		if call.Tool != "" && !call.Repeat && !r.InControl() {
			add(m.firstTries, map[bool]string{false: "hit", true: "miss"}[call.Missed], 1)
		}
		for _, fault := range call.Faults {
			add(m.faults, string(fault.Kind), 1)
		}
		for _, mend := range call.Mends {
			add(m.mends, string(mend), 1)
		}
	}

	add(m.billed, "input", float64(r.Bill.Billed.Input))
	add(m.billed, "cache_read", float64(r.Bill.Billed.CacheRead))
	add(m.billed, "cache_write", float64(r.Bill.Billed.CacheWrite))
	add(m.billed, "output", float64(r.Bill.Billed.Output))
	add(m.inputTokens, "with", r.Bill.With.InputTokens)
	add(m.inputTokens, "without", r.Bill.Without.InputTokens)
	add(m.cost, "with", r.Bill.With.Cost)
	add(m.cost, "without", r.Bill.Without.Cost)
	m.saved.Add(r.Bill.Saved())
}

func (c Call) verdict() string {
	switch {
	case len(c.Faults) > 0:
		return "invalid"
	case c.Unchecked:
		return "unchecked"
	case len(c.Mends) > 0:
		return "mended"
	}
	return "valid"
}
