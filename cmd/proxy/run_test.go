//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

const (
	toolRequest = `{"model":"gpt-4o","messages":[{"role":"user","content":"hush"}],"tools":[{"type":"function","function":{"name":"now"}}]}`
	asAgent     = "be-an-agent"
)

// repairingUpstream answers every other request with an invalid call, and the rest with a valid one.
func repairingUpstream(t *testing.T) *httptest.Server {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arguments := []string{`{}`, `{\"zone\":\"hush\"}`}[requests.Add(1)%2]
		fmt.Fprintf(w, `{"choices":[{"message":{"tool_calls":[{"id":"a","type":"function","function":{"name":"now","arguments":"%s"}}]}}],`+
			`"usage":{"prompt_tokens":50,"completion_tokens":5}}`, arguments)
	}))
	t.Cleanup(server.Close)
	return server
}

// agent is the command that the tests wrap. It waits for a signal if it is told to,
// then makes one request, prints the reply and its own input, and exits with 7.
func agent() {
	if os.Args[2] == "call" {
		callEach(os.Args[3:])
	}
	if os.Args[2] == "wait" {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
		fmt.Println("waiting")
		fmt.Println(<-signals)
	}
	response, err := http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "application/json", strings.NewReader(toolRequest))
	if err != nil {
		panic(err)
	}
	_, _ = io.Copy(os.Stdout, io.MultiReader(response.Body, os.Stdin))
	_ = response.Body.Close()
	os.Exit(7)
}

// callEach prints what the base URL in each variable answers, and exits.
func callEach(variables []string) {
	for _, name := range variables {
		fmt.Print(name, ":")
		if response, err := http.Get(os.Getenv(name) + "/models"); err == nil {
			_, _ = io.Copy(os.Stdout, response.Body)
			_ = response.Body.Close()
		}
		fmt.Println()
	}
	os.Exit(0)
}

// runCommand returns `toolsift run` in a session that has no terminal, and its standard error.
func runCommand(t *testing.T, args ...string) (*exec.Cmd, *strings.Builder) {
	command := exec.CommandContext(t.Context(), os.Args[0], append([]string{"run"}, args...)...)
	command.Env = []string{
		"XDG_STATE_HOME=" + t.TempDir(),
		"TOOLSIFT_TEST_AS_MAIN=1", "TOOLSIFT_EMBEDDINGS_ENABLED=false", "TOOLSIFT_STATE=memory", "TMPDIR=" + t.TempDir(),
		"PATH=" + os.Getenv("PATH"), "OPENAI_BASE_URL=" + repairingUpstream(t).URL,
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stderr := &strings.Builder{}
	command.Stderr = stderr
	return command, stderr
}

func TestRunGivesTheCommandItsStreamsAndItsStatus(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string][2]string{
		"enforce": {`"arguments":"{}"`, "1 invalid call"},
		"shadow":  {`zone`, "Would catch"},
	} {
		command, stderr := runCommand(t, "--mode", mode, "--", os.Args[0], asAgent, "--mode")
		command.Stdin = strings.NewReader("typed")
		stdout, _ := command.Output()
		if command.ProcessState.ExitCode() != 7 || !strings.Contains(string(stdout), want[0]) || !strings.HasSuffix(string(stdout), "typed") {
			t.Errorf("%s: %v, and the command printed %q", mode, command.ProcessState, stdout)
		}
		if got := stderr.String(); !strings.HasPrefix(got, "toolsift: OPENAI_BASE_URL goes to 127.0.0.1:") ||
			!strings.Contains(got, "\ntoolsift: 1 request, 1 with tools\n") || !strings.Contains(got, want[1]) || strings.Contains(got, "warnings") {
			t.Errorf("%s: toolsift printed:\n%s", mode, got)
		}
	}
}

func TestRunSendsEachVariablesRequestsWhereTheyWentBefore(t *testing.T) {
	t.Parallel()
	server := func(name string) string {
		s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, name, r.URL.Path) }))
		t.Cleanup(s.Close)
		return s.URL
	}
	command, stderr := runCommand(t, "--upstream", server("a")+"/v1", "--", os.Args[0], asAgent, "call",
		"OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL")
	command.Env = append(command.Env, "OPENAI_BASE_URL=", "OPENAI_API_BASE="+server("b"), "ANTHROPIC_API_URL="+server("c")+"/api")
	stdout, err := command.Output()
	want := "OPENAI_BASE_URL:a/v1/models\nOPENAI_API_BASE:b/models\nANTHROPIC_BASE_URL:\nANTHROPIC_API_URL:c/api/models\n"
	if string(stdout) != want || err != nil || strings.Count(stderr.String(), " goes to ") != 3 || !strings.Contains(stderr.String(), "3 requests") {
		t.Errorf("got %q, %v, and %q", stdout, err, stderr)
	}
}

func TestRunStartsNothingWithoutAnAddress(t *testing.T) {
	t.Parallel()
	command, stderr := runCommand(t, "echo", "started")
	command.Env = append(command.Env, "OPENAI_BASE_URL=")
	if stdout, err := command.Output(); err == nil || len(stdout) > 0 || !strings.Contains(stderr.String(), "--upstream openai") {
		t.Errorf("got %q, %v, and %q", stdout, err, stderr)
	}
}

func TestRunPassesSignalsOnAndKeepsServing(t *testing.T) {
	t.Parallel()
	for _, sent := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		if signal.Ignored(sent) {
			continue // A shell starts its background jobs so.
		}
		command, stderr := runCommand(t, os.Args[0], asAgent, "wait")
		pipe, err := command.StdoutPipe()
		if err != nil || command.Start() != nil {
			t.Fatal("toolsift did not start")
		}
		stdout := bufio.NewReader(pipe)
		_, _ = stdout.ReadString('\n')
		_ = command.Process.Signal(sent)
		rest, _ := io.ReadAll(stdout)
		_ = command.Wait()
		if command.ProcessState.ExitCode() != 7 || !strings.HasPrefix(string(rest), sent.String()+"\n{") {
			t.Errorf("%v: %v, with the output %q and %q", sent, command.ProcessState, rest, stderr)
		}
	}
}

func TestRunEndsAsAShellWould(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		args   []string
		status int
		says   string
	}{
		{[]string{"true"}, 0, "no request came"},
		{[]string{"sh", "-c", "kill -KILL $$"}, 137, "no request came"},
		{[]string{"no-such-command"}, 127, `"no-such-command" was not found`},
		{[]string{os.DevNull}, 126, "permission denied"},
		{nil, 1, "give the command to run"},
	} {
		command, stderr := runCommand(t, test.args...)
		_ = command.Run()
		if command.ProcessState.ExitCode() != test.status || !strings.Contains(stderr.String(), test.says) {
			t.Errorf("%q: %v, and %q", test.args, command.ProcessState, stderr)
		}
	}
}
