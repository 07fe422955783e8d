package proxy_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"toolsift/internal/catalog/catalogtest"
	"toolsift/internal/config"
	"toolsift/internal/state"
	"toolsift/internal/telemetry"
	"toolsift/proxy"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m,
		// fasthttp's housekeeping, which sleeps before it notices a shutdown.
		goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.updateServerDate.func1"),
		goleak.IgnoreAnyFunction("github.com/valyala/fasthttp.(*workerPool).Start.func2"),
		goleak.IgnoreAnyFunction("github.com/dlclark/regexp2/v2.runClock"),
	)
}

// patience bounds every wait, so that a test that would hang fails. It must be far
// above the time of any request that does not hang. Under the race detector, with
// dozens of scenes sharing two processors, a large one takes tens of seconds.
const patience = 3 * time.Minute

// rig is the proxy on real sockets, in front of an upstream.
type rig struct {
	t          testing.TB
	url, admin string
	client     *http.Client
	log        *logBuffer
	// stop does what SIGTERM does, and returns once the proxy has drained.
	stop func() error
}

// option changes the default settings, in which embeddings are off and state is kept in memory.
type option = func(*config.Config)

// start runs the proxy in front of a handler, until the test ends.
func start(t testing.TB, upstream http.Handler, options ...option) *rig {
	t.Helper()
	server := httptest.NewServer(upstream)
	t.Cleanup(server.Close)
	return startAt(t, server.URL+"/v1", options...)
}

// startAt runs the proxy in front of a base URL, until the test ends.
func startAt(t testing.TB, upstream string, options ...option) *rig {
	t.Helper()
	settings := config.Default()
	settings.Upstream, settings.Embeddings.Enabled, settings.Limits.Drain = upstream, false, time.Second
	for _, option := range options {
		option(&settings)
	}
	return startWith(t, settings, nil)
}

// startWith runs the proxy until the test ends. reloader may be nil.
func startWith(t testing.TB, settings config.Config, reloader *config.Reloader) *rig {
	t.Helper()
	r := &rig{t: t, log: &logBuffer{}, client: &http.Client{Timeout: patience, Transport: &http.Transport{DisableCompression: true}}}
	logger := telemetry.NewLogger(r.log, slog.LevelInfo)
	catalogs := catalogtest.Open(t, settings, logger)
	store, err := state.OpenWithTimeout(settings.State, logger, storeTimeout(settings.State))
	if err != nil {
		t.Fatal(err)
	}
	server := proxy.Server{Settings: settings, Reloader: reloader, Catalogs: catalogs, Logger: logger, State: store}
	traffic, admin := listen(t), listen(t)
	r.url, r.admin = "http://"+traffic.Addr().String(), "http://"+admin.Addr().String()

	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx, traffic, admin) }()
	r.stop = sync.OnceValue(func() error {
		r.client.CloseIdleConnections()
		cancel()
		defer store.Close() // The store logs a failure.
		return <-served
	})
	t.Cleanup(func() {
		if err := r.stop(); err != nil {
			t.Errorf("Serve: %v", err)
		}
		if t.Failed() {
			t.Logf("the proxy's log:\n%.4000s", r.log.String())
		}
	})
	return r
}

func listen(t testing.TB) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// open sends a request, with headers as name and value pairs, and returns the
// reply unread. Its body is closed when the test ends.
func (r *rig) open(ctx context.Context, method, path string, body io.Reader, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.url+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer test-key")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := r.client.Do(request)
	if err == nil {
		r.t.Cleanup(func() { _ = response.Body.Close() })
	}
	return response, err
}

// result is a reply that was read to its end.
type result struct {
	status int
	header http.Header
	body   string
}

// post sends a request and reads the whole reply.
func (r *rig) post(path, body string, headers ...string) result {
	r.t.Helper()
	response, err := r.open(r.t.Context(), http.MethodPost, path, strings.NewReader(body), headers...)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		r.t.Fatalf("reading the reply: %v, after %q", err, reply)
	}
	return result{response.StatusCode, response.Header, string(reply)}
}

// adminGet reads a route of the admin listener.
func (r *rig) adminGet(path string) result {
	r.t.Helper()
	response, err := r.client.Get(r.admin + path)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		r.t.Fatal(err)
	}
	return result{response.StatusCode, response.Header, string(body)}
}

// metric returns the value of a series such as `toolsift_calls_total{verdict="valid"}`, or 0.
func (r *rig) metric(series string) float64 {
	r.t.Helper()
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(r.adminGet("/metrics").body)
	if match == nil {
		return 0
	}
	value, err := strconv.ParseFloat(match[1], 64)
	if err != nil {
		r.t.Fatal(err)
	}
	return value
}

// eventually waits for what happens just after a reply, such as its log line.
func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// await waits for a channel to be closed or to deliver.
func await[T any](t testing.TB, what string, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		t.Fatalf("never happened: %s", what)
	}
	return value
}

type logBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
	hook   func(line []byte)
}

// onWrite has hook called with each line before it is kept.
func (l *logBuffer) onWrite(hook func(line []byte)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hook = hook
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hook != nil {
		l.hook(p)
	}
	return l.buffer.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buffer.String()
}
