//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func (p *process) stateIsFailing(t *testing.T) bool {
	t.Helper()
	response, err := http.Get(p.admin + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	return !strings.Contains(string(page), "\ntoolsift_state_failing 0\n")
}

func TestServeKeepsStateInTheUsersFolderByDefault(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	start := func(state string) *process {
		return startServe(t, "XDG_STATE_HOME="+home, "TOOLSIFT_STATE="+state, "TOOLSIFT_UPSTREAM=http://127.0.0.1:1", "TOOLSIFT_EMBEDDINGS_ENABLED=false")
	}
	hasFile := func() bool {
		_, err := os.Stat(filepath.Join(home, "toolsift", "state.sqlite"))
		return err == nil
	}
	if start("memory").stateIsFailing(t) || hasFile() {
		t.Error("a memory store failed, or made a file")
	}
	if start("").stateIsFailing(t) || !hasFile() {
		t.Error("the default store failed, or made no file")
	}
	if start("").stateIsFailing(t) {
		t.Error("a second process cannot use the folder")
	}
}

// Each request meets a new process, which is killed as soon as it has replied.
// Only what was stored ahead of the reply can keep the prompt as it was.
func TestLateToolsSurviveAKill(t *testing.T) {
	t.Parallel()
	prompts := make(chan gjson.Result, 1)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		prompts <- gjson.ParseBytes(body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":"resp_%d","object":"response","status":"completed","output":[`+
			`{"type":"reasoning","id":"rs_%[1]d","summary":[],"encrypted_content":"sealed"},`+
			`{"type":"message","id":"msg_%[1]d","role":"assistant","content":[{"type":"output_text","text":"Done."}]}]}`, len(body))
	}))
	t.Cleanup(upstream.Close)

	nouns := strings.Fields("invoice ticket album recipe vehicle lecture parcel garden museum contract podcast bakery glacier")
	var tools []string
	for _, noun := range nouns {
		for verb := range strings.FieldsSeq("list create update archive rate") {
			description := strings.Repeat(fmt.Sprintf("This will %s one %s. ", verb, noun), 12)
			tools = append(tools, fmt.Sprintf(`{"type":"function","name":"%s_%s","description":%q}`, verb, noun, description))
		}
	}

	folder := t.TempDir()
	var input []string
	var previous gjson.Result
	for step, noun := range nouns[:4] {
		// This setting changes the search tool's description, but must not do so within a conversation.
		indexTokens := fmt.Sprint("TOOLSIFT_ROUTING_INDEX_TOKENS=", 4000*(1-step%2))
		p := startServe(t, indexTokens, "TOOLSIFT_STATE="+folder, "TOOLSIFT_UPSTREAM="+upstream.URL, "TOOLSIFT_EMBEDDINGS_ENABLED=false")
		input = append(input, `{"role":"user","content":"Archive the `+noun+`."}`)
		request := `{"model":"gpt-6.2","tools":[` + strings.Join(tools, ",") + `],"input":[` + strings.Join(input, ",") + `]}`
		response, err := http.Post(p.url+"/v1/responses", "application/json", strings.NewReader(request))
		if err != nil {
			t.Fatal(err)
		}
		reply, err := io.ReadAll(response.Body)
		_ = p.Process.Kill()
		_ = p.Wait() // It reports the kill.
		_ = response.Body.Close()
		if reason := response.Header.Get("X-Toolsift-Reason"); err != nil || reason != "late_tools" {
			t.Fatalf("step %d has the reason %q: %v, %s", step, reason, err, reply)
		}
		for _, item := range gjson.GetBytes(reply, "output").Array() {
			input = append(input, item.Raw)
		}

		prompt := <-prompts
		sameTools := prompt.Get("tools").Raw == previous.Get("tools").Raw
		extends := strings.HasPrefix(prompt.Get("input").Raw, strings.TrimSuffix(previous.Get("input").Raw, "]"))
		if step > 0 && (!sameTools || !extends) {
			t.Fatalf("step %d changed the prompt from\n%s\nto\n%s", step, previous.Raw, prompt.Raw)
		}
		previous = prompt
	}
	if insertions := strings.Count(previous.Raw, `"additional_tools"`); insertions < 2 {
		t.Errorf("the conversation has only %d insertions", insertions)
	}
}
