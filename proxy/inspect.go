package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"

	"toolsift/internal/catalog"
	"toolsift/internal/policy"
	"toolsift/rewrite"
)

// inspect serves a request that may declare tools.
func (v *visit) inspect(endpoint rewrite.Endpoint, tenant *policy.Tenant) {
	buffer := buffers.Get().(*[]byte)
	var err error
	*buffer, err = v.claim.readAll(*buffer, v.body, v.body.length, int(v.settings.Limits.BodyBytes))
	var x *exchange
	if err == nil {
		x, err = v.read(*buffer, tenant)
	}
	// What is forwarded unread keeps its compression.
	original := ""
	if err == nil && isEncoded(v.header.Get("Content-Encoding")) {
		original = string(*buffer)
	}
	recycle(buffer)
	if err == nil {
		err = x.admit()
	}

	switch {
	case err != nil:
		v.refuse(v.unreadable(err))
	case !x.hasTools() || !endpoint.Generates || x.request.Detached:
		x.forward(endpoint, original)
	case x.request.Stream:
		// The handler must return for fasthttp to send anything.
		go x.serve()
		<-x.client.answered
	default:
		x.serve()
	}
}

// read parses a body as the client sent it.
func (v *visit) read(body []byte, tenant *policy.Tenant) (*exchange, error) {
	if encoding := v.header.Get("Content-Encoding"); isEncoded(encoding) {
		var err error
		if body, err = v.claim.readDecoded(bytes.NewReader(body), encoding, -1, int(v.settings.Limits.BodyBytes)); err != nil {
			return nil, err
		}
	}
	var tools *catalog.Catalog
	request, err := v.protocol.ReadRequest(body, v.settings.Limits.Request(), func(rest []byte) *rewrite.Toolset {
		if tools = v.catalogs.Recognise(rest, tenant); tools == nil {
			return nil
		}
		return tools.Toolset()
	})
	if err != nil {
		return nil, err
	}
	known := tools != nil && tools.Toolset() == request.Toolset
	if !known {
		tools = v.catalogs.Of(request.Toolset, tenant)
	}
	x := newExchange(v, request, tools)
	x.sharesTools = known
	return x, nil
}

// unreadable says why a request cannot be served.
func (v *visit) unreadable(err error) *rewrite.Error {
	if e, ok := errors.AsType[*rewrite.Error](err); ok {
		return e
	}
	e := &rewrite.Error{Status: http.StatusBadRequest, Code: "unreadable_body", Message: "the request's body cannot be read: " + err.Error()}
	switch {
	case errors.Is(err, errTooLarge):
		e.Status, e.Code = http.StatusRequestEntityTooLarge, "body_too_large"
		e.Message = fmt.Sprintf("the request's body is larger than limits.body_bytes (%s)", v.settings.Limits.BodyBytes)
	case errors.Is(err, errUnknownEncoding):
		e.Status, e.Code = http.StatusUnsupportedMediaType, "unknown_encoding"
		e.Message = fmt.Sprintf("the request's Content-Encoding is %.40q: %v", v.header.Get("Content-Encoding"), err)
	}
	return e
}

// forward serves a request whose reply has no calls to guard. Only policy, and
// the ids of stored replies, change it. compressed is its body if that was.
func (x *exchange) forward(endpoint rewrite.Endpoint, compressed string) {
	out := x.request.Write(x.permittedEdit(func(int) bool { return true }, !x.request.Detached || !endpoint.Generates))
	header := x.upstreamHeader()
	if len(out.Edited) == 0 && compressed != "" {
		out.Body = compressed
	} else if compressed != "" {
		header.Del("Content-Encoding")
	}
	x.relay(x.posting(out.Body, header))
}
