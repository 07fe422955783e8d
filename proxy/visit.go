package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"toolsift/internal/config"
	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

// visit is one client request, from its headers to the last byte of its reply.
// A streamed reply outlives the handler, and so does its visit.
type visit struct {
	*server
	ctx    context.Context // ends when the client leaves, or toolsift stops
	cancel context.CancelCauseFunc
	// http belongs to fasthttp again once the handler has returned.
	http     *fasthttp.RequestCtx
	conn     *clientConn
	body     *requestBody
	header   http.Header // the client's
	target   string      // its path and query
	protocol rewrite.Protocol
	claim    claim
	report   telemetry.Request
	shadow   *shadow // set if the request is only observed

	streaming bool // the reply's body ends the visit, not the handler
}

var errClientLeft = errors.New("the client left")

func (s *server) handle(request *fasthttp.RequestCtx) {
	v := s.begin(request)
	defer func() {
		if fault := recover(); fault != nil {
			v.refuse(v.panicked(fault))
		}
		if !v.streaming {
			v.letGo()
			v.conn.epilogue = v.log
		}
	}()

	endpoint, hasTools := rewrite.EndpointAt(string(request.Path()))
	v.protocol = endpoint.Protocol
	if hasTools {
		v.report.Protocol = endpoint.Protocol.String()
	}
	inspected := hasTools && request.IsPost()
	if s.settings.Mode == config.Shadow {
		v.observe(inspected && endpoint.Generates)
		return
	}

	switch tenant, err := v.identify(); {
	case err != nil:
		v.refuse(&rewrite.Error{Status: http.StatusForbidden, Code: "unknown_tenant", Message: err.Error()})
	case inspected:
		v.inspect(endpoint, tenant)
	case hasTools && v.upgrade() != "":
		// Frames would carry whole requests past routing and policy.
		v.refuse(&rewrite.Error{Status: http.StatusUpgradeRequired, Code: "websocket_unsupported", Message: "toolsift serves this route over HTTP only"})
	default:
		v.relay(v.passing())
	}
}

func (s *server) begin(request *fasthttp.RequestCtx) *visit {
	s.requests.Add(1)
	s.inFlight.Add(1)
	v := &visit{
		server: s,
		http:   request,
		conn:   request.Conn().(*clientConn),
		header: clientHeader(&request.Request.Header),
		target: string(request.RequestURI()),
		claim:  claim{budget: &s.budget},
	}
	v.ctx, v.cancel = context.WithCancelCause(s.lifetime)
	v.body = newRequestBody(request, v.conn, func() { v.cancel(errClientLeft) })
	path, _, _ := strings.Cut(v.target, "?") // the query may hold a key
	v.report = telemetry.Request{ID: rand.Text()[:16], Start: time.Now(), Method: string(request.Method()), Path: path}
	return v
}

// end releases all that the visit holds, and reports it.
func (v *visit) end() {
	v.letGo()
	v.log()
}

// letGo is the part of end that a client may rely on once it has its reply.
func (v *visit) letGo() {
	defer v.inFlight.Add(-1)
	defer v.survive()
	v.body.finish()
	v.cancel(nil)
	v.report.Duration = time.Since(v.report.Start)
	if v.shadow == nil || !v.shadow.submit() {
		v.shadow = nil
		v.count()
	}
}

func (v *visit) count() {
	v.claim.shrink(0)
	v.metrics.Record(&v.report)
	v.status.Record(&v.report)
}

func (v *visit) log() {
	defer v.requests.Done()
	defer v.survive()
	if v.shadow == nil { // or its study reports it
		v.report.Log(v.logger)
	}
}

// survive, deferred, stops a panic that no client can be told of.
func (v *visit) survive() {
	if fault := recover(); fault != nil {
		_ = v.panicked(fault)
	}
}

// refuse answers with an error of toolsift's own.
func (v *visit) refuse(e *rewrite.Error) {
	if v.report.Outcome == "" {
		v.report.Outcome = telemetry.Refused
	}
	v.report.Error = logged(e)
	header := http.Header{"Content-Type": {"application/json"}, requestIDHeader: {v.report.ID}}
	switch e.Status {
	case http.StatusUnprocessableEntity:
		header.Set("X-Should-Retry", "false")
	case http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	v.send(e.Status, header, v.protocol.ErrorBody(e))
}

// send answers with a whole body.
func (v *visit) send(status int, header http.Header, body string) {
	v.setHead(status, header)
	v.http.Response.SetBodyString(body)
}

// stream answers with a body that fasthttp reads after the handler has
// returned. An error from it breaks the connection. length may be -1.
func (v *visit) stream(status int, header http.Header, body io.ReadCloser, length int) {
	v.setHead(status, header)
	v.http.Response.ImmediateHeaderFlush = length < 0
	v.http.Response.SetBodyStream(body, length)
	v.streaming = true
}

func (v *visit) setHead(status int, header http.Header) {
	v.report.Status = status
	response := &v.http.Response
	response.SetStatusCode(status)
	v.setHeader(header)
	if !v.body.complete() {
		v.conn.unread.Store(true)
		response.SetConnectionClose()
	}
}

func (v *visit) setHeader(header http.Header) {
	for name, values := range header {
		v.http.Response.Header.Del(name)
		for _, value := range values {
			v.http.Response.Header.Add(name, value)
		}
	}
}

// panicked logs a panic, which ends this request and no other.
func (v *visit) panicked(fault any) *rewrite.Error {
	v.logger.Error("panic", "id", v.report.ID, "panic", fault, "stack", string(debug.Stack()))
	v.report.Outcome = telemetry.Panicked
	return &rewrite.Error{Status: http.StatusInternalServerError, Code: "internal_error", Message: "toolsift failed on request " + v.report.ID}
}

// explain turns the failure of an upstream call into an error for the client.
func (v *visit) explain(err error) *rewrite.Error {
	if e, ok := errors.AsType[*rewrite.Error](err); ok && e.Code == invalidToolCall && !e.FromUpstream() {
		v.report.Outcome = telemetry.Rejected
		return e
	}
	v.report.Outcome = telemetry.UpstreamFailed
	const clientClosedRequest = 499 // nginx's
	switch cause := context.Cause(v.ctx); {
	case errors.Is(cause, errStopping):
		v.report.Outcome = telemetry.Cancelled
		return &rewrite.Error{Status: http.StatusServiceUnavailable, Code: "shutting_down", Message: "toolsift is stopping, and limits.drain has passed"}
	case cause != nil:
		v.report.Outcome = telemetry.Cancelled
		return &rewrite.Error{Status: clientClosedRequest, Code: "client_left", Message: errClientLeft.Error()}
	}
	if e, ok := errors.AsType[*rewrite.Error](err); ok {
		return e
	}
	return &rewrite.Error{Status: http.StatusBadGateway, Code: "upstream_failed", Message: "the request to the upstream failed: " + err.Error()}
}

// logged returns what a log may say of e. An upstream's message, or a list of
// faults, can quote the prompt.
func logged(e *rewrite.Error) string {
	if e.FromUpstream() || e.Code == invalidToolCall {
		return e.Code
	}
	return e.Message
}
