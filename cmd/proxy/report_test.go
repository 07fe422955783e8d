package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"toolsift/cmd/proxy/internal/report"
	"toolsift/internal/telemetry/trace"
)

func TestReportReadsBothFilesOnceAndExportsCasesForEval(t *testing.T) {
	miss := func(text string) string {
		return `{"v":1,"catalog":"c","tools":[{"name":"air","description":"Air quality"}]}` + "\n" +
			`{"v":1,"catalog":"c","id":"` + text + `","called":[{"name":"air"}],"messages":[{"role":"user","content":"` + text + `"}]}` + "\n"
	}
	dir := t.TempDir()
	path, cases := filepath.Join(dir, "trace.jsonl"), filepath.Join(dir, "misses")
	for name, text := range map[string]string{trace.Rotated(path): miss("smog in Paris"), path: miss("smog in Lyon") + `{"v":1,"ca`} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for want, args := range map[string][]string{
		"Damaged lines skipped: 1": {path, "--export", cases},
		`"requests": 2,`:           {path, trace.Rotated(path), "--json"},
		"keywords: [smog]":         {path, "--suggestions"},
	} {
		if out, err := outputOf(newReportCommand(), args...); err != nil || !strings.Contains(out, want) {
			t.Errorf("%q: got %v and no %q in\n%s", args, err, want, out)
		}
	}
	if got := evaluateByKeywords(t, cases); got.Needed != 2 {
		t.Errorf("got %+v", got.Result)
	}
}

func TestReportGivesTheCostOfAServedRequest(t *testing.T) {
	t.Parallel()
	// At $3 for a million tokens, these five kinds cost $3, $0.30, $3.75, $6 and $15.
	const usage = `{"input_tokens":1000000,"cache_read_input_tokens":1000000,"cache_creation_input_tokens":2000000,` +
		`"cache_creation":{"ephemeral_5m_input_tokens":1000000,"ephemeral_1h_input_tokens":1000000},"output_tokens":1000000}`
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"type":"message","content":[{"type":"text","text":"Hi."}],"stop_reason":"end_turn","usage":`+usage+`}`)
	}))
	t.Cleanup(upstream.Close)
	traceFile := filepath.Join(t.TempDir(), "trace")
	p := startServe(t, "TOOLSIFT_UPSTREAM="+upstream.URL, "TOOLSIFT_EMBEDDINGS_ENABLED=false", "TOOLSIFT_TRACE_FILE="+traceFile)
	for _, model := range []string{"claude-sonnet-4-6-20260101", "a-model-without-a-price"} {
		body := `{"model":"` + model + `","tools":[{"name":"a","input_schema":{}}],"messages":[{"role":"user","content":"Hi."}]}`
		response, err := http.Post(p.url+"/v1/messages", "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
	_ = p.Process.Signal(syscall.SIGTERM)
	_ = p.Wait()

	summary, err := report.Build(traceFile)
	if err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(summary.Text()), " ")
	for _, want := range []string{"In money: ", "claude-sonnet-4-6-20260101 - - 1 $", " $28.05 ", "a-model-without-a-price - - 1 "} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %s", want, text)
		}
	}
}
