// Package system tests what surrounds the proxy, through its binary: the status
// page in a browser, the image, the manifests and the monitoring. It is a module
// of its own, to keep the libraries for that out of toolsift's.
//
// A test that needs root, or a program such as Chromium or Helm, is skipped
// without it, unless TOOLSIFT_TEST_SYSTEM=require.
package system

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const repository = "../.."

// patience bounds every wait, so that a test that would hang fails.
const patience = 2 * time.Minute

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "toolsift-system-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-C", repository, "-o", filepath.Join(scratch, "toolsift"), "./cmd/proxy").CombinedOutput()
})

// toolsift returns a command that runs the binary, with no model and a state folder of its own.
func toolsift(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	if out, err := build(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	cmd := exec.Command(filepath.Join(scratch, "toolsift"), args...)
	cmd.Env = []string{"XDG_STATE_HOME=" + t.TempDir(), "TOOLSIFT_EMBEDDINGS_ENABLED=false"}
	return cmd
}

// lacking ends a test that cannot run here.
func lacking(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("TOOLSIFT_TEST_SYSTEM") == "require" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("this test needs %s", what)
}

// tool returns a command that runs an installed program.
func tool(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		lacking(t, name)
	}
	return exec.Command(name, args...)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run runs a command that must succeed, and returns what it printed.
func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// addresses are a proxy's listeners, as its log and its settings name them.
type addresses struct {
	Listen string `json:"listen"`
	Admin  string `json:"admin_listen"`
}

// proxy is a running `toolsift serve`.
type proxy struct {
	addresses
	logFile string
}

func (p proxy) log() string {
	text, _ := os.ReadFile(p.logFile) // serve has made it
	return string(text)
}

func (p proxy) logged(message string) bool { return strings.Contains(p.log(), message) }

// serve starts a proxy. When the test ends it is interrupted, and must exit 0.
func serve(t *testing.T, cmd *exec.Cmd) proxy {
	t.Helper()
	p := proxy{logFile: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(p.logFile)
	check(t, err)
	defer log.Close()
	cmd.Stderr = log
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt) // Wait reports one that had already exited
		if err := cmd.Wait(); err != nil || t.Failed() {
			t.Errorf("the proxy ended with %v, and logged:\n%s", err, p.log())
		}
	})
	eventually(t, "the proxy listens", func() bool {
		for line := range strings.Lines(p.log()) {
			if json.Unmarshal([]byte(line), &p.addresses) == nil && p.Listen != "" {
				return true
			}
		}
		return false
	})
	return p
}

// startUpstream returns the base URL of an API that calls the tool which the
// request gives as its model, whether or not it was sent.
func startUpstream(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Model json.RawMessage }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"choices":[{"finish_reason":"tool_calls","message":{"role":"assistant","tool_calls":[
			{"id":"call_1","type":"function","function":{"name":%s,"arguments":"{}"}}]}}],
			"usage":{"prompt_tokens":%d,"completion_tokens":10}}`, request.Model, r.ContentLength/4)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

// ask sends a question with thirty filler tools and the one that the upstream
// then calls. It returns the reply's header.
func ask(t *testing.T, address, question, tool, description string) http.Header {
	t.Helper()
	type object = map[string]any
	declare := func(name, description string) object {
		return object{"type": "function", "function": object{"name": name, "description": description}}
	}
	tools := []object{declare(tool, description)}
	for i := range 30 {
		tools = append(tools, declare(fmt.Sprint("ledger_", i), strings.Repeat("Reconciles the accounts of a ledger. ", 10)))
	}
	body, err := json.Marshal(object{"model": tool, "tools": tools, "messages": []object{{"role": "user", "content": question}}})
	check(t, err)
	response, err := http.Post("http://"+address+"/v1/chat/completions", "application/json", strings.NewReader(string(body)))
	check(t, err)
	readOK(t, response)
	return response.Header
}

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	check(t, err)
	return readOK(t, response)
}

func readOK(t *testing.T, response *http.Response) string {
	t.Helper()
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v\n%s", response.Request.URL, response.Status, err, body)
	}
	return string(body)
}
