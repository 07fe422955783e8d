package proxy

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"toolsift/internal/body"
	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/exchange"
	"toolsift/internal/policy"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
	"toolsift/rewrite/protocols"
)

// handler takes each request from its beginning to its end, by one version of the settings.
type handler struct {
	settings config.Config
	logger   *slog.Logger
	// lifetime ends when open requests must be cut off.
	lifetime  context.Context
	upstreams upstream.Set
	policy    *policy.Policy
	catalogs  *catalog.Store
	exchanges *exchange.Service
	budget    *body.Budget
	monitor   *monitor
	observers []func(*telemetry.Request)
	// shadows queues the analysis of the requests that shadow mode has captured.
	shadows chan func()
	// open counts the requests that have begun and are not yet logged or queued.
	open *sync.WaitGroup
}

// handle serves one request. A streamed reply outlives the call.
func (h *handler) handle(fast *fasthttp.RequestCtx) {
	r := h.begin(fast)
	defer r.response.finish()
	defer func() {
		if value := recover(); value != nil {
			r.fail(exchange.Panic(h.logger, r.id, value))
		}
	}()

	_, query, _ := strings.Cut(r.target, "?")
	caller, err := identify(h.policy, r.header, query)
	r.caller = caller
	r.memory = h.budget.Claim(caller.id)
	r.record.Tenant = caller.tenantName()
	routeErr := r.route(h.upstreams)
	switch {
	case routeErr != nil:
		r.refuse(routeErr)
	case h.settings.Mode == config.Shadow:
		h.serveShadow(r, err)
	case err != nil:
		r.refuse(&rewrite.Error{Status: http.StatusForbidden, Code: "unknown_tenant", Message: err.Error()})
	case r.mayHaveTools():
		h.inspect(r)
	case r.knownRoute && r.upgrade() != "":
		// The frames of a WebSocket would carry whole requests past routing and policy.
		r.refuse(&rewrite.Error{Status: http.StatusUpgradeRequired, Code: "websocket_unsupported", Message: "toolsift serves this route over HTTP only"})
	case r.fetchesReply():
		h.fetch(r)
	default:
		h.passUnread(r)
	}
}

// passUnread relays a request that toolsift does not read, if policy allows that.
func (h *handler) passUnread(r *request) {
	if !h.catalogs.Restricts(r.caller.tenant) || h.policy.LetsPass(r.path) || r.upgrade() == "" && protocols.CarriesNoTools(r.method, r.path) {
		h.relayUnread(r)
		return
	}
	r.refuse(&rewrite.Error{Status: http.StatusForbidden, Code: "route_forbidden", Message: fmt.Sprintf(
		"a policy applies, and toolsift cannot check %s %.200q; to let it pass unchecked, add its path to policy.unchecked_routes", r.method, r.path)})
}

func (h *handler) begin(fast *fasthttp.RequestCtx) *request {
	h.open.Add(1)
	h.monitor.inFlight.Add(1)
	r := newRequest(h.lifetime, fast, h.policy.Header())
	r.response = &response{fast: fast, conn: r.conn, requestBody: r.body, ended: func() { h.end(r) }}
	return r
}

// end is the one place where a request ends. Its response calls it, once. All
// but the log line is done before a client has the last byte of a whole reply.
func (h *handler) end(r *request) {
	defer h.monitor.inFlight.Add(-1)
	r.body.finish()
	r.cancel(nil)
	r.record.Status = r.response.status
	r.record.Duration = time.Since(r.record.Start)
	if h.queueShadow(r) {
		h.open.Done()
		return
	}
	h.release(r)
	r.conn.afterResponse(func() {
		defer h.open.Done()
		h.report(r)
	})
}

// release gives back a request's memory, and counts the request.
func (h *handler) release(r *request) {
	defer h.recoverPanic(r)
	r.memory.ShrinkTo(0)
	h.monitor.count(&r.record)
}

// report writes a request's log line, and shows its record to the observers.
func (h *handler) report(r *request) {
	defer h.recoverPanic(r)
	r.record.Log(h.logger)
	for _, observe := range h.observers {
		observe(&r.record)
	}
}

// recoverPanic, when deferred, stops a panic that no client can be told of.
func (h *handler) recoverPanic(r *request) {
	if value := recover(); value != nil {
		exchange.Panic(h.logger, r.id, value).Note(&r.record)
	}
}
