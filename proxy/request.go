package proxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"toolsift/internal/body"
	"toolsift/internal/exchange"
	"toolsift/internal/telemetry"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
	"toolsift/rewrite/protocols"
)

const (
	// ownHeaders begins the names of toolsift's headers, which the upstream does not get.
	ownHeaders    = "X-Toolsift-"
	routingHeader = "X-Toolsift-Routing"

	// statusClientClosedRequest is nginx's status for a client that has left.
	statusClientClosedRequest = 499
)

var errClientLeft = &rewrite.Error{Status: statusClientClosedRequest, Code: "client_left", Message: "the client left"}

// request is one request of a client, from its headers to the last byte of its
// reply. It holds nothing that fasthttp reuses.
type request struct {
	id string
	// ctx ends when the client leaves, or when toolsift stops.
	ctx    context.Context
	cancel context.CancelCauseFunc

	conn   *clientConn
	method string
	target string // It is the path and the query.
	path   string // It is decoded and cleaned.
	header http.Header
	body   *requestBody
	// knownRoute is set if the path is that of endpoint, whose requests can have tools.
	knownRoute bool
	endpoint   rewrite.Endpoint

	caller   caller
	upstream *upstream.Upstream
	// tenantHeader names a header that is for toolsift alone.
	tenantHeader string

	memory   *body.Claim
	response *response
	shadow   *shadow // It is set if the request is captured in shadow mode.
	record   telemetry.Request
}

func newRequest(lifetime context.Context, fast *fasthttp.RequestCtx, tenantHeader string) *request {
	r := &request{
		id:           rand.Text()[:16],
		conn:         fast.Conn().(*clientConn),
		method:       string(fast.Method()),
		target:       string(fast.RequestURI()),
		path:         string(fast.Path()),
		header:       make(http.Header, 12),
		tenantHeader: tenantHeader,
	}
	for name, value := range fast.Request.Header.All() {
		r.header.Add(string(name), string(value))
	}
	r.ctx, r.cancel = context.WithCancelCause(lifetime)
	r.body = newRequestBody(fast, r.conn, func() { r.cancel(errClientLeft) })

	// The query is left out of the record, because it may hold a key.
	path, _, _ := strings.Cut(r.target, "?")
	r.record = telemetry.Request{ID: r.id, Start: time.Now(), Method: r.method, Path: path}
	r.record.TraceParent, r.record.TraceState = r.header.Get("Traceparent"), r.header.Get("Tracestate")
	return r
}

// route finds the request's upstream, takes that upstream's name off the request's
// path, and recognises the endpoint by the rest.
func (r *request) route(upstreams upstream.Set) (err *rewrite.Error) {
	r.upstream, r.target, err = upstreams.Route(r.target)
	if err == nil {
		r.record.UpstreamHost, r.record.UpstreamPort = r.upstream.Address()
	}
	if err == nil && r.upstream.Name != "" {
		r.record.Upstream = r.upstream.Name
		_, rest, _ := strings.Cut(r.path[1:], "/")
		r.path = "/" + rest
	}
	_, query, _ := strings.Cut(r.target, "?")
	endpoint, known := protocols.At(r.method, r.path, query)
	r.endpoint, r.knownRoute = endpoint, known && endpoint.ReplyID == ""
	if r.knownRoute {
		r.noteEndpoint()
	}
	if err != nil {
		return err
	}
	return r.upstream.CheckSignature(r.header, query)
}

func (r *request) noteEndpoint() {
	r.record.Protocol, r.record.Provider = r.endpoint.Protocol.String(), r.endpoint.Provider
}

func (r *request) mayHaveTools() bool { return r.knownRoute && r.method == http.MethodPost }

// upgrade returns the protocol that the client asks to switch to, if that is
// WebSocket. Any other offer, such as h2c or TLS/1.2, concerns only the client's
// own connection, and is declined by silence.
func (r *request) upgrade() string {
	for offer := range strings.SplitSeq(strings.Join(r.header.Values("Upgrade"), ","), ",") {
		if offer = strings.TrimSpace(offer); strings.EqualFold(offer, "websocket") {
			return offer
		}
	}
	return ""
}

// upstreamURL returns where the upstream serves the request.
func (r *request) upstreamURL() (*url.URL, error) {
	return r.upstream.URL(r.target, protocols.OmitsVersion(r.endpoint, r.path, r.header))
}

// upstreamHeader returns the client's headers as the upstream gets them.
func (r *request) upstreamHeader() http.Header {
	header := upstream.RequestHeader(r.header)
	header.Del(r.tenantHeader)
	for name := range header {
		if strings.HasPrefix(name, ownHeaders) {
			delete(header, name)
		}
	}
	return header
}

// refuse answers with an error of toolsift's own, before the upstream has seen the request.
func (r *request) refuse(e *rewrite.Error) {
	r.fail(exchange.Failure{Outcome: telemetry.Refused, Err: e})
}

// fail answers with an error.
func (r *request) fail(f exchange.Failure) {
	f.Note(&r.record)
	r.response.send(f.Response(cmp.Or(r.endpoint.Protocol, protocols.Fallback), r.id))
}
