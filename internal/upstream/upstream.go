// Package upstream owns an LLM API as toolsift calls it: its HTTP client, its
// URLs, and what has been learnt of its limits.
package upstream

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"toolsift/internal/body"
	"toolsift/rewrite"
)

// Upstream is one LLM API. It is safe for concurrent use.
type Upstream struct {
	// Name is the first segment of the paths that lead here. It is empty for the
	// upstream that is served at the root.
	Name string

	base      *url.URL
	versioned bool // The base URL ends in a version, such as /v1.
	transport *http.Transport
	signer    *signer      // It is nil unless requests are signed.
	copies    *body.Budget // It bounds the copies of relayed bodies.
	silence   time.Duration
	errSilent *rewrite.Error
}

// New returns the upstream at a base URL. A call to it fails once it has said
// nothing for the duration of silence.
func New(name, baseURL string, silence time.Duration) (*Upstream, error) {
	base, err := url.Parse(baseURL)
	if err != nil {
		return nil, fmt.Errorf("upstream: %w", err)
	}
	base.Path = strings.TrimRight(base.Path, "/")
	base.RawPath = strings.TrimRight(base.RawPath, "/")
	return &Upstream{
		Name:      name,
		base:      base,
		versioned: endsInVersion.MatchString(base.Path),
		transport: newTransport(),
		copies:    body.NewBudget(replayBytes, false),
		silence:   silence,
		errSilent: &rewrite.Error{
			Status: http.StatusGatewayTimeout, Code: "upstream_silent",
			Message: fmt.Sprintf("the upstream was silent for limits.upstream_silence (%s)", silence),
		},
	}, nil
}

// writeBytes is the size of one write, in which a filtered request fits.
const writeBytes = 32 << 10

func newTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dial,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		// Many requests share an HTTP/2 connection, so a dead one must be noticed.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		DisableCompression:  true,
		MaxIdleConnsPerHost: 256,
		// Load balancers commonly drop an idle connection after 60 seconds.
		IdleConnTimeout: 50 * time.Second,
		WriteBufferSize: writeBytes,
	}
}

// Address returns the host and the port of the base URL, which hold no secret.
func (u *Upstream) Address() (host string, port int) {
	if port, err := strconv.Atoi(u.base.Port()); err == nil {
		return u.base.Hostname(), port
	}
	if u.base.Scheme == "https" {
		return u.base.Hostname(), 443
	}
	return u.base.Hostname(), 80
}

// Close closes the connections that are idle.
func (u *Upstream) Close() { u.transport.CloseIdleConnections() }

// Post sends a body that is in memory. net/http sends it a second time only if the
// server has not begun it, as when HTTP/2's GOAWAY crosses the request.
func (u *Upstream) Post(ctx context.Context, target *url.URL, header http.Header, text rewrite.Pieces) (*http.Response, error) {
	request := &http.Request{
		Method: http.MethodPost, URL: target, Header: header, ContentLength: int64(text.Len()),
		GetBody: func() (io.ReadCloser, error) { return newBody(text), nil },
	}
	request.Body, _ = request.GetBody()
	return u.roundTrip(u.newWatchdog(ctx), request)
}

// Do sends a request whose body, if it has one, is still arriving. The time that
// the upload takes does not count as the upstream's silence. It is sent again as
// in Post, if it has a GetBody or there was room for a copy.
func (u *Upstream) Do(ctx context.Context, request *http.Request) (*http.Response, error) {
	watchdog := u.newWatchdog(ctx)
	if request.Body != nil && request.GetBody == nil {
		replay := &replay{source: &upload{request.Body, watchdog}, length: int(request.ContentLength), memory: u.copies.Claim("")}
		defer replay.forget()
		request.GetBody = replay.open
		request.Body, _ = replay.open()
	}
	return u.roundTrip(watchdog, request)
}

func (u *Upstream) roundTrip(watchdog *watchdog, request *http.Request) (*http.Response, error) {
	response, err := u.send(request.WithContext(watchdog.ctx))
	watchdog.pause()
	if err != nil {
		defer watchdog.stop()
		return nil, watchdog.cause(err)
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		watchdog.stop() // The connection is the caller's now.
		return response, nil
	}
	response.Body = &download{response.Body, watchdog}
	return response, nil
}
