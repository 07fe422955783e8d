//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"toolsift/test/llmtest"
)

func talkingModel(llmtest.View) llmtest.Turn { return llmtest.Turn{Text: "Hello."} }

func TestCheckAnnouncesItsRequestsAndPrintsASetting(t *testing.T) {
	t.Parallel()
	upstream := llmtest.Start(t, llmtest.Behaviour{Key: "the-gateway-key", Caches: true, ReportsCache: true, RefusesLateTools: true}, talkingModel)
	stdout, stderr, err := runToolsift(t, []string{"GATEWAY_KEY=the-gateway-key"},
		"check", "--upstream", upstream.URL, "--model", "claude-opus-5-5", "--key-env", "GATEWAY_KEY")
	if err != nil || !strings.Contains(stderr, "on messages, with the key in GATEWAY_KEY.\nThis makes at most ") {
		t.Errorf("%v, and %q", err, stderr)
	}
	if !strings.Contains(stdout, "Extra inputs are not permitted") || !strings.HasSuffix(stdout, "models:\n  - match: \"claude-opus-5-5\"\n    late_tools: false\n") {
		t.Errorf("it printed:\n%s", stdout)
	}
}

func TestCheckStopsAtABadKeyAndDoesNotPrintIt(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ model, variable, says string }{
		{"gpt-6.2", "OPENAI_API_KEY=" + testKey, "check the key in OPENAI_API_KEY"},
		{"claude-opus-5-5", "ANTHROPIC_API_KEY=" + testKey, "check the key in ANTHROPIC_API_KEY"},
		{"llama", "OPENAI_API_KEY=", "no key was sent: set OPENAI_API_KEY"},
	} {
		upstream := llmtest.Start(t, llmtest.Behaviour{Key: "another-key"}, talkingModel)
		stdout, stderr, err := runToolsift(t, []string{test.variable}, "check", "--upstream", upstream.URL, "--model", test.model)
		if err == nil || stdout != "" || upstream.Requests() != 1 || !strings.Contains(stderr, test.says) || strings.Contains(stderr, testKey) {
			t.Errorf("%s: %v after %d requests, with %q and %q", test.model, err, upstream.Requests(), stdout, stderr)
		}
	}
}

func TestCheckExplainsAnAnswerThatIsNoReply(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status     int
		body, says string
		requests   int32
	}{
		{http.StatusOK, "<html>Sign in</html>", "not with a reply on chat", 1},
		{http.StatusNotFound, `{"error":{"message":"no such model\u001b[2J"}}`, `"no such model\x1b[2J"; check --model`, 1},
		{http.StatusNotFound, "", "404 Not Found; the request went to /api/chat/completions, so --upstream may need /v1", 1},
		{http.StatusTemporaryRedirect, "", "give --upstream the final URL", 1},
		{http.StatusBadRequest, `{"error":{"message":"tools are off"}}`, `an ordinary request with tools was refused: the upstream answered 400 "tools are off"`, 1},
		{http.StatusTooManyRequests, `{"error":{"message":"slow down"}}`, "Trying again in 0s.\ntoolsift: the upstream answered 429 \"slow down\"", 4},
		{http.StatusTooManyRequests, `{"error":{"message":"pay up","code":"insufficient_quota"}}`, "pay up", 1},
	} {
		var requests atomic.Int32
		upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Location", "/elsewhere")
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
		}))
		_, stderr, err := runToolsift(t, nil, "check", "--upstream", upstream.URL+"/api", "--model", "llama")
		upstream.Close()
		if err == nil || !strings.Contains(stderr, test.says) || requests.Load() != test.requests {
			t.Errorf("%d: %v after %d requests, and %q", test.status, err, requests.Load(), stderr)
		}
	}
}

func TestCheckSpeaksTheProtocolsWithoutLateTools(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"gemini", "converse", "ollama"} {
		upstream := llmtest.Start(t, llmtest.Behaviour{Key: testKey}, talkingModel)
		stdout, stderr, err := runToolsift(t, nil, "check", "--upstream", upstream.URL, "--model", "m", "--protocol", protocol)
		if err != nil || !strings.Contains(stdout, "the upstream counted") || !strings.Contains(stdout, protocol+" has no late tools") {
			t.Errorf("%s: %v, with %q and %q", protocol, err, stdout, stderr)
		}
	}
}
