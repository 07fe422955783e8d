package proxy_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
)

const (
	rawPath   = "/v1/chat/completions"
	rawAnswer = `{"id":"c1","choices":[{"index":0,"message":{"role":"assistant","content":"Hello."},"finish_reason":"stop"}]}`
	rawText   = "data: {\"id\":\"c1\",\"choices\":[{\"index\":0,\"delta\":{\"role\":\"assistant\",\"content\":\"Hello.\"}}]}\n\n"
	rawEnd    = "data: {\"id\":\"c1\",\"choices\":[{\"index\":0,\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n"
)

// rawRequest returns a Chat request with one tool, put, and the given members.
func rawRequest(members string) string {
	return `{"model":"m",` + members + `"messages":[{"role":"user","content":"Store it."}],"tools":[{"type":"function","function":` +
		`{"name":"put","parameters":{"type":"object","required":["k"],"properties":{"k":{"type":"string"}}}}}]}`
}

// rawSeen is a request as the upstream got it.
type rawSeen struct {
	method, target, body string
	header               http.Header
}

// rawRecorder answers every request with rawAnswer.
func rawRecorder() (http.HandlerFunc, <-chan rawSeen) {
	seen := make(chan rawSeen, 16)
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- rawSeen{r.Method, r.RequestURI, string(body), r.Header}
		rawJSON(w, rawAnswer)
	}, seen
}

func rawJSON(w http.ResponseWriter, body string) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, body)
}

func rawEvents(w http.ResponseWriter, frames string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, frames)
	w.(http.Flusher).Flush()
}

// rawDial connects to the proxy and sends text.
func rawDial(t *testing.T, r *rig, text string) (net.Conn, *bufio.Reader) {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
	return conn, bufio.NewReader(conn)
}

func rawPost(path, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: proxy\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body)
}

func rawRead(t *testing.T, from *bufio.Reader) result {
	t.Helper()
	response, err := http.ReadResponse(from, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return result{response.StatusCode, response.Header, string(body)}
}

func rawGzip(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func rawZstd(text string) string {
	var packed bytes.Buffer
	w, _ := zstd.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

// rawRefused checks for an error of toolsift's own.
func rawRefused(t *testing.T, got result, status int, code, cause string) {
	t.Helper()
	e := gjson.Get(got.body, "error")
	if got.status != status || e.Get("code").Str != code || !strings.Contains(e.Get("message").Str, cause) {
		t.Errorf("got %d %.300s, want %d with code %s and a message naming %q", got.status, got.body, status, code, cause)
	}
}

func TestClientBaseURLWorksWithOrWithoutV1(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		base      string
		anthropic bool
		want      string
		paths     []string
	}{
		{"/v1", false, "/v1/chat/completions", []string{"/v1/chat/completions", "/chat/completions"}},
		{"/v1/", false, "/v1/models?after=a%20b", []string{"/v1/models?after=a%20b", "/models?after=a%20b"}},
		{"/v1beta/openai", false, "/v1beta/openai/chat/completions", []string{"/v1/chat/completions", "/chat/completions", "/v1beta/openai/chat/completions"}},
		{"/openai/v1", false, "/openai/v1/responses", []string{"/v1/responses", "/responses", "/openai/v1/responses"}},
		{"", false, "/v1/chat/completions", []string{"/v1/chat/completions"}},
		{"", false, "/openai/deployments/d/chat/completions?api-version=1", []string{"/openai/deployments/d/chat/completions?api-version=1", "/v1/openai/deployments/d/chat/completions?api-version=1"}},
		{"/openai/deployments/d?api-version=1", false, "/openai/deployments/d/chat/completions?api-version=1", []string{"/v1/chat/completions"}},
		{"", true, "/v1/messages?beta=true", []string{"/v1/messages?beta=true", "/v1/v1/messages?beta=true", "/messages?beta=true"}},
		{"/v1", true, "/v1/messages", []string{"/v1/messages", "/v1/v1/messages", "/messages"}},
		{"/anthropic", true, "/anthropic/v1/messages", []string{"/v1/messages", "/v1/v1/messages", "/anthropic/v1/messages"}},
		{"/anthropic", true, "/anthropic/v1/models", []string{"/v1/models"}},
		{"/v1", false, "/v1/files/a%2Fb//c", []string{"/v1/files/a%2Fb//c"}},
	} {
		t.Run(test.want, func(t *testing.T) {
			t.Parallel()
			handler, seen := rawRecorder()
			upstream := httptest.NewServer(handler)
			t.Cleanup(upstream.Close)
			r := startAt(t, upstream.URL+test.base)
			for _, path := range test.paths {
				if test.anthropic {
					r.post(path, "{}", "Anthropic-Version", "2023-06-01")
				} else {
					r.post(path, "{}")
				}
				if got := await(t, "the request", seen).target; got != test.want {
					t.Errorf("base %q and path %q reached %q", test.base, path, got)
				}
			}
		})
	}
}

func TestHeadersPassExceptHopByHop(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"/v1/embeddings", rawPath} {
		record, seen := rawRecorder()
		r := start(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
			w.Header().Set("X-Ratelimit-Remaining", "7")
			w.Header().Set("Connection", "X-Reply-Hop")
			w.Header().Set("X-Reply-Hop", "1")
			record(w, request)
		}))
		long := strings.Repeat("k", 10_000)
		_, reply := rawDial(t, r, strings.Replace(rawPost(path, rawRequest("")), "\r\n", "\r\nAuthorization: Bearer "+long+
			"\r\nAnthropic-Beta: a\r\nAnthropic-Beta: b\r\nConnection: keep-alive, X-Hop\r\nX-Hop: 1\r\nProxy-Authorization: p\r\nX-Toolsift-Routing: off\r\n", 1))
		got, sent := rawRead(t, reply), await(t, "the request", seen).header

		if sent.Get("Authorization") != "Bearer "+long || fmt.Sprint(sent["Anthropic-Beta"]) != "[a b]" {
			t.Errorf("%s: the upstream lacks the client's headers: %.200v", path, sent)
		}
		for _, name := range []string{"X-Hop", "Proxy-Authorization", "X-Toolsift-Routing", "User-Agent", "Content-Type", "X-Forwarded-For"} {
			if sent[name] != nil {
				t.Errorf("%s: the upstream got %s: %q", path, name, sent[name])
			}
		}
		if len(got.header["Set-Cookie"]) != 2 || got.header.Get("X-Ratelimit-Remaining") != "7" || got.header["X-Reply-Hop"] != nil || got.header["Server"] != nil {
			t.Errorf("%s: the client got %v", path, got.header)
		}
	}
}

func TestOtherRequestsPassUntouched(t *testing.T) {
	t.Parallel()
	handler, seen := rawRecorder()
	r := start(t, handler)
	multipart := "--b\r\nContent-Disposition: form-data; name=\"z\"\r\n\r\n1\r\n--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n2\r\n--b--\r\n"
	for _, test := range []struct{ method, path, body, name, value string }{
		{"GET", "/v1/models", "", "Accept-Encoding", "br"},
		{"GET", rawPath, "", "Accept", "*/*"},
		{"DELETE", "/v1/responses/resp_1", "", "Accept", "*/*"},
		{"POST", "/v1/audio/transcriptions", multipart, "Content-Type", "multipart/form-data; boundary=b"},
		{"POST", "/v1/threads/t/messages", "not JSON", "Accept", "*/*"},
		{"POST", "/v1/messages/batches", `{"tools":1,"tools":2}`, "Accept", "*/*"},
		{"POST", rawPath, " {\"messages\" : [ ],\n\"n\": 1.0 } \n", "Accept-Encoding", "br"},
		{"POST", rawPath, `{"tools":[],"tool_choice":"auto","stream":true}`, "Accept", "*/*"},
		{"POST", "/v1/responses", rawZstd(`{"input":"Hello."}`), "Content-Encoding", "zstd"},
	} {
		response, err := r.open(t.Context(), test.method, test.path, strings.NewReader(test.body), test.name, test.value)
		if err != nil {
			t.Fatal(err)
		}
		reply, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		got := await(t, "the request", seen)
		if got.method != test.method || got.target != test.path || got.body != test.body || got.header.Get(test.name) != test.value || string(reply) != rawAnswer {
			t.Errorf("%s %s reached the upstream as %+v, and the client got %s", test.method, test.path, got, reply)
		}
	}
}

func TestUploadsAndDownloadsAreNotBuffered(t *testing.T) {
	t.Parallel()
	arrived, proceed := make(chan struct{}), make(chan struct{})
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.ReadFull(request.Body, make([]byte, 5))
		close(arrived)
		_, _ = io.Copy(io.Discard, request.Body)
		rawEvents(w, "first\n")
		<-proceed
	}))
	defer close(proceed)
	conn, reply := rawDial(t, r, "POST /v1/files HTTP/1.1\r\nHost: proxy\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nfirst\r\n")
	await(t, "the first chunk at the upstream", arrived)
	_, _ = io.WriteString(conn, "0\r\n\r\n")
	response, err := http.ReadResponse(reply, nil) //nolint:bodyclose // that would wait for its end
	if err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "first\n" {
		t.Errorf("read %q, %v", line, err)
	}
}

func TestCompressedRequestsAreRead(t *testing.T) {
	t.Parallel()
	handler, seen := rawRecorder()
	r := start(t, handler)
	for encoding, pack := range map[string]func(string) string{"gzip": rawGzip, "zstd": rawZstd} {
		got := r.post(rawPath, pack(rawRequest("")), "Content-Encoding", encoding, "Accept-Encoding", "br")
		sent := await(t, "the request", seen)
		if got.body != rawAnswer || sent.body != rawRequest("") || sent.header["Content-Encoding"] != nil || sent.header.Get("Accept-Encoding") != "identity" {
			t.Errorf("%s: the upstream got %+v, and the client %+v", encoding, sent, got)
		}
		rawRefused(t, r.post(rawPath, rawRequest(""), "Content-Encoding", encoding), 400, "unreadable_body", "cannot be read")
	}
	rawRefused(t, r.post(rawPath, "x", "Content-Encoding", "lzma"), 415, "unknown_encoding", "lzma")
}

func TestReplyCompressedUnaskedIsDecoded(t *testing.T) {
	t.Parallel()
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		if body, _ := io.ReadAll(request.Body); gjson.GetBytes(body, "stream").Bool() {
			rawEvents(w, rawGzip(rawText+rawEnd))
		} else {
			rawJSON(w, rawGzip(rawAnswer))
		}
	}))
	for members, want := range map[string]string{"": rawAnswer, `"stream":true,`: rawText + rawEnd} {
		if got := r.post(rawPath, rawRequest(members), "Accept-Encoding", "gzip"); got.body != want || got.header["Content-Encoding"] != nil {
			t.Errorf("got %+v", got)
		}
	}
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	t.Parallel()
	r := start(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the upstream was called") }))
	for _, test := range []struct{ body, code, cause string }{
		{"", "invalid_json", "not an object"},
		{`{"model":"m",}`, "invalid_json", "byte 13"},
		{`{"messages":[{"role":user}]}`, "invalid_json", `"messages"`},
		{rawRequest("")[:90], "invalid_json", "ends too early"},
		{rawRequest("") + "{}", "invalid_json", "unexpected"},
		{rawRequest(`"tools":[],`), "repeated_key", `"tools"`},
		{rawRequest(`"t\u006fols":[],`), "repeated_key", `"tools"`},
	} {
		rawRefused(t, r.post(rawPath, test.body), 400, test.code, test.cause)
	}
}

func TestUpstreamErrorsPassUnchanged(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.Header().Set("Retry-After-Ms", "250")
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = io.WriteString(w, "<h1>Slow down</h1>")
	}))
	for _, members := range []string{"", `"stream":true,`} {
		if got := r.post(rawPath, rawRequest(members)); got.status != 429 || got.body != "<h1>Slow down</h1>" || got.header.Get("Retry-After-Ms") != "250" {
			t.Errorf("got %+v", got)
		}
	}
	if requests.Load() != 2 {
		t.Errorf("the upstream got %d requests", requests.Load())
	}
}

func TestUnreachableUpstream(t *testing.T) {
	t.Parallel()
	// The port stays ours, and speaks no TLS.
	plain := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(plain.Close)
	r := startAt(t, "https://"+plain.Listener.Addr().String()+"/v1")
	for _, path := range []string{rawPath, "/v1/embeddings"} {
		rawRefused(t, r.post(path, rawRequest("")), 502, "upstream_failed", "tls:")
	}
}

func TestPostIsNeverSentTwice(t *testing.T) {
	t.Parallel()
	for path, body := range map[string]string{rawPath: rawRequest(""), "/v1/responses/resp_1/cancel": ""} {
		var requests atomic.Int32
		r := start(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			_, _ = io.Copy(io.Discard, request.Body)
			if request.Header.Get("Idempotency-Key") != "once" {
				t.Errorf("headers: %v", request.Header)
			}
			if requests.Add(1) == 2 {
				panic(http.ErrAbortHandler) // on a reused connection, which invites a retry
			}
			rawJSON(w, rawAnswer)
		}))
		r.post(path, body, "Idempotency-Key", "once")
		if got := r.post(path, body, "Idempotency-Key", "once"); got.status != 502 || requests.Load() != 2 {
			t.Errorf("%s: got %d after %d upstream requests", path, got.status, requests.Load())
		}
	}
}

func TestConnectionsAreReused(t *testing.T) {
	t.Parallel()
	peers := make(chan string, 3)
	r := start(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		peers <- request.RemoteAddr
		time.Sleep(10 * time.Millisecond) // long enough for the client's connection to be watched
		rawJSON(w, rawAnswer)
	}))
	conn, replies := rawDial(t, r, rawPost(rawPath, rawRequest("")))
	first := await(t, "the first request", peers)
	_, _ = io.WriteString(conn, rawPost(rawPath, rawRequest(""))+rawPost("/v1/embeddings", "{}")) // pipelined
	for range 3 {
		if got := rawRead(t, replies); got.body != rawAnswer {
			t.Errorf("got %+v", got)
		}
	}
	if second := <-peers; second != first {
		t.Errorf("the upstream was called from %s, then %s", first, second)
	}
}

func TestExpectContinue(t *testing.T) {
	t.Parallel()
	handler, seen := rawRecorder()
	r := start(t, handler)
	body := rawRequest("")
	conn, replies := rawDial(t, r, fmt.Sprintf("POST %s HTTP/1.1\r\nHost: proxy\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", rawPath, len(body)))
	if got := rawRead(t, replies); got.status != http.StatusContinue {
		t.Fatalf("got %+v", got)
	}
	_, _ = io.WriteString(conn, body)
	if got, sent := rawRead(t, replies), await(t, "the request", seen); got.body != rawAnswer || sent.body != body || sent.header["Expect"] != nil {
		t.Errorf("the upstream got %+v, and the client %+v", sent, got)
	}
}

const rawUpgrade = " HTTP/1.1\r\nHost: proxy\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Key: k\r\n\r\n"

// rawEcho accepts an upgrade, and sends back what it gets.
func rawEcho(ended chan<- struct{}) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		defer close(ended)
		conn, buffered, err := w.(http.Hijacker).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: %s\r\n\r\n", request.Header.Get("Sec-WebSocket-Key"))
		_, _ = io.Copy(conn, buffered)
	}
}

func TestWebSocketIsTunnelled(t *testing.T) {
	t.Parallel()
	ended := make(chan struct{})
	r := start(t, rawEcho(ended))
	conn, replies := rawDial(t, r, "GET /v1/realtime"+rawUpgrade+"early\n")
	if got := rawRead(t, replies); got.status != http.StatusSwitchingProtocols || got.header.Get("Sec-WebSocket-Accept") != "k" {
		t.Fatalf("got %+v", got)
	}
	_, _ = io.WriteString(conn, "late\n")
	for _, want := range []string{"early\n", "late\n"} {
		if line, err := replies.ReadString('\n'); line != want {
			t.Errorf("read %q, %v; want %q", line, err, want)
		}
	}
	_ = conn.Close()
	await(t, "the upstream's end of the tunnel closing", ended)
}

func TestWebSocketOnResponsesGets426(t *testing.T) {
	t.Parallel()
	r := start(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the upstream was called") }))
	_, reply := rawDial(t, r, "GET /v1/responses"+rawUpgrade)
	rawRefused(t, rawRead(t, reply), 426, "websocket_unsupported", "HTTP only")
}

func TestAdminRoutesAndLog(t *testing.T) {
	t.Parallel()
	handler, _ := rawRecorder()
	r := start(t, handler)
	got := r.post(rawPath+"?key=secret", rawRequest(""))
	for path, status := range map[string]int{"/healthz": 200, "/readyz": 200, "/metrics": 200, "/v1/models": 404} {
		if got := r.adminGet(path).status; got != status {
			t.Errorf("%s: status %d", path, got)
		}
	}
	if n := r.metric(`toolsift_requests_total{outcome="answered",protocol="chat"}`); n != 1 {
		t.Errorf("counted %v requests", n)
	}
	noError(t, r.stop()) // The log line is written by then.
	line := gjson.Get(r.log.String(), `..#(msg=="request")`)
	if line.Get("id").Str != got.header.Get("X-Toolsift-Request-Id") || line.Get("tools_received").Int() != 1 || strings.Contains(line.Raw, "secret") {
		t.Errorf("logged %s for a reply with headers %v", line.Raw, got.header)
	}
}
