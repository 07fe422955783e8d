package proxy

import (
	"net/http"
	"strings"

	"github.com/valyala/fasthttp"
)

const (
	ownHeaders      = "X-Toolsift-"
	requestIDHeader = "X-Toolsift-Request-Id"
	receivedHeader  = "X-Toolsift-Tools-Received"
	sentHeader      = "X-Toolsift-Tools-Sent"
	reasonHeader    = "X-Toolsift-Reason"
	routingHeader   = "X-Toolsift-Routing"
)

// hopByHop are the headers that concern one connection (RFC 9110, section
// 7.6.1), and those that frame the message on it.
var hopByHop = []string{
	"Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect", "Host", "Content-Length",
}

func clientHeader(from *fasthttp.RequestHeader) http.Header {
	header := make(http.Header, 12)
	for name, value := range from.All() {
		header.Add(string(name), string(value))
	}
	return header
}

// endToEnd removes from header what must not pass a proxy, and returns it.
func endToEnd(header http.Header) http.Header {
	for _, names := range header["Connection"] {
		for name := range strings.SplitSeq(names, ",") {
			header.Del(strings.TrimSpace(name))
		}
	}
	for _, name := range hopByHop {
		delete(header, name)
	}
	return header
}

// upstreamHeader returns the client's headers as the upstream gets them.
func (v *visit) upstreamHeader() http.Header {
	header := endToEnd(v.header.Clone())
	header.Del(v.policy.Header())
	for name := range header {
		if strings.HasPrefix(name, ownHeaders) {
			delete(header, name)
		}
	}
	if _, ok := header["User-Agent"]; !ok {
		header["User-Agent"] = []string{""} // or net/http adds its own
	}
	// net/http silently resends a POST that has one of these, if it finds them
	// under their canonical spelling.
	for _, name := range idempotencyHeaders {
		if canonical := http.CanonicalHeaderKey(name); header[canonical] != nil {
			header[name] = header[canonical]
			delete(header, canonical)
		}
	}
	return header
}

var idempotencyHeaders = []string{"idempotency-key", "x-idempotency-key"}
