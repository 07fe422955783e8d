package proxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"toolsift/rewrite"
)

// upstream is the LLM API.
type upstream struct {
	base      *url.URL
	versioned bool // base ends in a version, such as /v1
	transport *http.Transport
	silence   time.Duration
	silent    *rewrite.Error
}

var endsInVersion = regexp.MustCompile(`/v\d+[a-z\d]*$`)

func newUpstream(baseURL string, silence time.Duration) (*upstream, error) {
	base, err := url.Parse(baseURL)
	if err != nil {
		return nil, fmt.Errorf("upstream: %w", err)
	}
	base.Path, base.RawPath = strings.TrimRight(base.Path, "/"), strings.TrimRight(base.RawPath, "/")
	return &upstream{
		base:      base,
		versioned: endsInVersion.MatchString(base.Path),
		silence:   silence,
		silent: &rewrite.Error{
			Status: http.StatusGatewayTimeout, Code: "upstream_silent",
			Message: fmt.Sprintf("the upstream was silent for limits.upstream_silence (%s)", silence),
		},
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
			TLSHandshakeTimeout: 10 * time.Second,
			ForceAttemptHTTP2:   true,
			// Many requests share an HTTP/2 connection, so a dead one must be noticed.
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			DisableCompression:  true,
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     50 * time.Second, // load balancers commonly drop them at 60
			WriteBufferSize:     32 << 10,         // a filtered request in one write
		},
	}, nil
}

// url returns where the upstream serves a client's path and query. Whether the
// client's base URL ends in /v1 makes no difference.
func (u *upstream) url(target string, anthropic bool) (*url.URL, error) {
	client, err := url.ParseRequestURI(target)
	if err != nil {
		return nil, &rewrite.Error{Status: http.StatusBadRequest, Code: "invalid_path", Message: "the request's path is malformed"}
	}
	base, path := u.base.EscapedPath(), client.EscapedPath()
	rest := path
	for under(rest, "/v1") {
		rest = rest[len("/v1"):]
	}
	switch {
	case base != "" && under(rest, base) && (!anthropic || u.versioned || under(rest, base+"/v1")):
		path = rest // the client kept the path of its old base URL
	case u.versioned || under(rest, "/openai") || under(rest, "/anthropic"):
		path = base + rest
	case anthropic || under(rest, "/messages"):
		path = base + "/v1" + rest // Anthropic's base URLs leave the version out
	case base == "" && strings.HasSuffix(u.base.Hostname(), ".azure.com"):
		path = "/openai/v1" + rest
	case base != "":
		path = base + rest
	}

	joined := *u.base
	joined.RawPath, joined.RawQuery = path, strings.Trim(u.base.RawQuery+"&"+client.RawQuery, "&")
	joined.Path, _ = url.PathUnescape(path) // both parts were escaped above
	return &joined, nil
}

func under(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, prefix)
	return ok && (rest == "" || rest[0] == '/')
}

// do sends a request. The call, and each read of the reply's body, fail if the
// upstream says nothing for too long.
func (u *upstream) do(ctx context.Context, request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	body := &replyBody{ctx: ctx, cancel: cancel, silence: u.silence}
	body.timer = time.AfterFunc(u.silence, func() { cancel(u.silent) })
	if upload, ok := request.Body.(*requestBody); ok {
		upload.progress = func() { body.timer.Reset(u.silence) }
	}
	response, err := u.transport.RoundTrip(request.WithContext(ctx))
	body.timer.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, body.cause(err)
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		cancel(nil) // the connection is the caller's now
		return response, nil
	}
	body.source, response.Body = response.Body, body
	return response, nil
}

// replyBody times only its own reads, so a slow client is not a silent upstream.
type replyBody struct {
	source  io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	silence time.Duration
}

func (b *replyBody) Read(p []byte) (int, error) {
	b.timer.Reset(b.silence)
	n, err := b.source.Read(p)
	b.timer.Stop()
	if err != nil && err != io.EOF { //nolint:errorlint // a reader's EOF is never wrapped
		err = b.cause(err)
	}
	return n, err
}

func (b *replyBody) cause(err error) error {
	if cause := context.Cause(b.ctx); cause != nil {
		return cause
	}
	return err
}

// drain reads the end of a body whose last event has come, if that follows
// promptly, so that the connection can be used again.
func (b *replyBody) drain() {
	b.silence = 20 * time.Millisecond
	_, _ = io.CopyN(io.Discard, b, 1024)
}

func (b *replyBody) Close() error {
	defer b.cancel(nil)
	b.timer.Stop()
	return b.source.Close()
}
