package main

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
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
		_, err := os.Stat(filepath.Join(home, "toolsift", "state.db"))
		return err == nil
	}
	if start("memory").stateIsFailing(t) || hasFile() {
		t.Error("a memory store failed, or made a file")
	}
	if start("").stateIsFailing(t) || !hasFile() {
		t.Error("the default store failed, or made no file")
	}
	if !start("").stateIsFailing(t) {
		t.Error("a second process does not report that the file is locked")
	}
}
