package upstream

import (
	"net/http"
	"strconv"
	"strings"
)

// hopByHop are the headers that concern one connection (RFC 9110, section
// 7.6.1), and those that frame the message on it.
var hopByHop = []string{
	"Connection", "Proxy-Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect", "Host", "Content-Length",
}

// idempotencyHeaders are spelt in lower case on purpose. net/http silently
// resends a POST that has one of them under its canonical spelling.
var idempotencyHeaders = []string{"idempotency-key", "x-idempotency-key"}

// EndToEnd removes from header what must not pass a proxy, and returns it.
func EndToEnd(header http.Header) http.Header {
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

// RequestHeader returns a copy of a client's headers that net/http sends as they
// are: it adds none of its own, and never repeats a POST that the server may have begun.
func RequestHeader(client http.Header) http.Header {
	header := EndToEnd(client.Clone())
	if _, ok := header["User-Agent"]; !ok {
		header["User-Agent"] = []string{""}
	}
	for _, name := range idempotencyHeaders {
		if canonical := http.CanonicalHeaderKey(name); header[canonical] != nil {
			header[name] = header[canonical]
			delete(header, canonical)
		}
	}
	return header
}

// NumberIdempotencyKey adds a number to the idempotency key in a RequestHeader.
// Another body under the same key would be answered with the first reply.
func NumberIdempotencyKey(header http.Header, n int) {
	for _, name := range idempotencyHeaders {
		if key := header[name]; key != nil { //nolint:staticcheck // The spelling is not canonical on purpose.
			header[name] = []string{key[0] + "-" + strconv.Itoa(n)}
		}
	}
}

// AddValues adds to the comma-separated lists in header those of values that they lack.
// Some gateways read only the first line of such a header, so it gets just one.
func AddValues(header, values http.Header) {
	for name, wanted := range values {
		for _, value := range wanted {
			if given := header.Values(name); !strings.Contains(strings.Join(given, ","), value) {
				header.Set(name, strings.Join(append(given, value), ","))
			}
		}
	}
}
