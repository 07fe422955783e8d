//go:build unix

package main

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// TestMain lets a test run this binary as toolsift itself, for what only a
// process has: an environment, signals and an exit status.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == asAgent {
		agent()
	}
	if os.Getenv("TOOLSIFT_TEST_AS_MAIN") != "" {
		main()
		return
	}
	m.Run()
}

// process is a running `toolsift serve`.
type process struct {
	*exec.Cmd
	url, admin string
	log        *bufio.Scanner
}

func startServe(t *testing.T, environment ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.CommandContext(t.Context(), os.Args[0], "serve", "--listen", "127.0.0.1:0", "--admin-listen", "127.0.0.1:0")}
	p.Env = append([]string{"TOOLSIFT_TEST_AS_MAIN=1", "XDG_STATE_HOME=" + t.TempDir()}, environment...)
	stderr, err := p.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(time.Minute, func() { _ = p.Process.Kill() })
	t.Cleanup(func() { watchdog.Stop(); _ = p.Wait() })
	p.log = bufio.NewScanner(stderr)
	line := p.logged(t, "listening")
	p.url, p.admin = "http://"+line.Get("listen").Str, "http://"+line.Get("admin_listen").Str
	return p
}

// logged returns the next line of the log that holds text.
func (p *process) logged(t *testing.T, text string) gjson.Result {
	t.Helper()
	for p.log.Scan() {
		if strings.Contains(p.log.Text(), text) {
			return gjson.Parse(p.log.Text())
		}
	}
	t.Fatalf("%q was never logged", text)
	return gjson.Result{}
}

func (p *process) post(t *testing.T, body string) *http.Response {
	t.Helper()
	response, err := http.Post(p.url+"/v1/chat/completions", "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	return response
}

func TestServeFinishesStreamsOnASignal(t *testing.T) {
	t.Parallel()
	expectDrain(t, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		expectDrain(t, syscall.SIGHUP)
	}
}

func expectDrain(t *testing.T, sent os.Signal) {
	proceed := make(chan struct{})
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "data: first\n\n")
		w.(http.Flusher).Flush()
		select {
		case <-proceed:
			_, _ = io.WriteString(w, "data: last\n\n")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(upstream.Close)
	p := startServe(t, "TOOLSIFT_UPSTREAM="+upstream.URL, "TOOLSIFT_EMBEDDINGS_ENABLED=false")
	response := p.post(t, `{"stream":true}`)
	defer response.Body.Close()

	_ = p.Process.Signal(sent)
	p.logged(t, "draining")
	_ = p.Process.Signal(syscall.SIGHUP) // A second hang-up changes nothing.
	close(proceed)
	if body, err := io.ReadAll(response.Body); !strings.HasSuffix(string(body), "data: last\n\n") || err != nil {
		t.Errorf("read %q, %v", body, err)
	}
	if err := p.Wait(); err != nil {
		t.Error(err)
	}
}

func TestServeTakesANewLogLevel(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "config.yaml")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text+"\n...\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("log_level: info")
	p := startServe(t, "TOOLSIFT_CONFIG="+path, "TOOLSIFT_UPSTREAM="+repairingUpstream(t).URL, "TOOLSIFT_EMBEDDINGS_ENABLED=false")
	write("log_level: warn\nstate: memory")
	p.logged(t, "need a restart")
	_ = p.post(t, toolRequest).Body.Close()
	_ = p.Process.Signal(syscall.SIGTERM)
	for p.log.Scan() {
		if line := p.log.Text(); gjson.Get(line, "level").Str == "INFO" {
			t.Errorf("logged %s", line)
		}
	}
}

func TestServeHonoursHTTPSProxy(t *testing.T) {
	t.Parallel()
	asked := make(chan string, 1)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.Host
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(gateway.Close)
	// Loopback bypasses a proxy, so the upstream has a name that cannot resolve.
	p := startServe(t, "HTTPS_PROXY="+gateway.URL, "TOOLSIFT_UPSTREAM=https://upstream.invalid/v1", "TOOLSIFT_EMBEDDINGS_ENABLED=false")
	response := p.post(t, `{}`)
	defer response.Body.Close()
	if len(asked) != 1 || <-asked != "CONNECT upstream.invalid:443" || response.StatusCode != http.StatusBadGateway {
		t.Errorf("status %d, and the gateway was not asked for a tunnel", response.StatusCode)
	}
}

func TestServeRoutesByKeywordsWithoutItsModel(t *testing.T) {
	t.Parallel()
	// One server is a hub that has no model, and the upstream.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"choices":[]}`)
	}))
	t.Cleanup(server.Close)
	tools, err := os.ReadFile("../../examples/tools.json")
	if err != nil {
		t.Fatal(err)
	}
	p := startServe(t, "TOOLSIFT_UPSTREAM="+server.URL, "HF_ENDPOINT="+server.URL, "HF_HOME="+t.TempDir(), "XDG_CACHE_HOME="+t.TempDir())
	response := p.post(t, `{"messages":[{"role":"user","content":"What is the weather forecast?"}],"tools":`+string(tools)+`}`)
	defer response.Body.Close()
	if reason := response.Header.Get("X-Toolsift-Reason"); reason != "ranked" {
		t.Errorf("status %d, reason %q", response.StatusCode, reason)
	}
	for page := ""; !strings.Contains(page, "\ntoolsift_index_pending 0\n"); time.Sleep(10 * time.Millisecond) {
		metrics, err := http.Get(p.admin + "/metrics") // fails once the watchdog has struck
		if err != nil {
			t.Fatal(err)
		}
		text, _ := io.ReadAll(metrics.Body)
		_ = metrics.Body.Close()
		page = string(text)
	}
}
