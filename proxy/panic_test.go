package proxy

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"toolsift/internal/catalog/catalogtest"
	"toolsift/internal/config"
)

// No input is known to cause a panic, so this test breaks the server from inside.
func TestPanicEndsOneRequestOnly(t *testing.T) {
	t.Parallel()
	const call = `"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"put","arguments":"{}"}}]`
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), `"stream":true`) {
			_, _ = io.WriteString(w, `{"choices":[{"message":{`+call+`}}]}`)
			return
		}
		_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"Hello."}}]}`+"\n\n"+
			`data: {"choices":[{"delta":{`+call+`},"finish_reason":"tool_calls"}]}`+"\n\n")
	}))
	defer upstream.Close()

	settings, logger := config.Default(), slog.New(slog.DiscardHandler)
	settings.Upstream, settings.Embeddings.Enabled = upstream.URL, false
	catalogs := catalogtest.Open(t, settings, logger)
	s, err := newServer(t.Context(), settings, catalogs, logger)
	if err != nil {
		t.Fatal(err)
	}
	working := s.guard
	defer func() { s.guard = working; s.close() }()
	s.guard = nil
	traffic, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	front := s.newHTTPServer(s.handle)
	go func() { _ = front.Serve(newListener(traffic, time.Minute)) }()
	defer func() { _ = shutDown(front, traffic, time.Minute) }()

	client := &http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	const tools = `"tools":[{"type":"function","function":{"name":"put"}}]`
	for _, test := range []struct {
		request, want string
		status        int
	}{
		{`{` + tools + `}`, "internal_error", 500},
		{`{"stream":true,` + tools + `}`, "internal_error", 200},
		{`{"messages":[{"role":"assistant",` + call + `}],` + tools + `}`, "internal_error", 500},
		{`{}`, "choices", 200},
	} {
		response, err := client.Post("http://"+traffic.Addr().String()+"/v1/chat/completions", "application/json", strings.NewReader(test.request))
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode != test.status || !strings.Contains(string(body), test.want) {
			t.Errorf("%s: got %d %s", test.request, response.StatusCode, body)
		}
	}
}
