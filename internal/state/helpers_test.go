package state

import (
	"bytes"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"toolsift/internal/state/statetest"
)

func TestMain(m *testing.M) {
	// A cluster's client waits a moment before it asks for the nodes again, even once it is closed.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/valkey-io/valkey-go.(*call).DelayDo.func1"))
}

// note is the value that the tests store.
type note struct {
	Text   string
	Count  int
	secret string
}

func noteSchema() Schema[note] {
	return Schema[note]{Name: "notes", Version: 1, MaxAge: time.Hour, MaxBytes: 1 << 20, Size: func(n *note) int { return len(n.Text) }}
}

// process is a store with its log, as one run of toolsift has them.
type process struct {
	*Store
	notes *Table[note]

	mu  sync.Mutex
	log bytes.Buffer
}

// patience is far above the time that a backend takes on a busy machine.
const patience = 3 * time.Minute

func start(t testing.TB, location string, schema Schema[note]) *process {
	t.Helper()
	return startWithTimeout(t, location, schema, patience)
}

func startWithTimeout(t testing.TB, location string, schema Schema[note], timeout time.Duration) *process {
	t.Helper()
	p := new(process)
	store, err := OpenWithTimeout(location, slog.New(slog.NewTextHandler(p, nil)), timeout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	p.Store, p.notes = store, NewTable(store, schema)
	return p
}

func (p *process) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(line)
}

func (p *process) logged() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

func (p *process) mustClose(t testing.TB) {
	t.Helper()
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
}

func (p *process) wantText(t *testing.T, caller, key, want string) {
	t.Helper()
	if got, _ := p.notes.Get(caller, key); got.Text != want {
		t.Errorf("%s's %s is %.40q, want %.40q", caller, key, got.Text, want)
	}
}

func (p *process) wantOneWarning(t *testing.T, cause string) {
	t.Helper()
	if log := p.logged(); strings.Count(log, "level=WARN") != 1 || !strings.Contains(log, cause) {
		t.Errorf("want one warning about %q, got:\n%s", cause, log)
	}
}

// wantMemoryOnly checks that a failing store still serves every call, and that
// the calls which promise more than memory say that they failed.
func (p *process) wantMemoryOnly(t *testing.T) {
	t.Helper()
	p.notes.Put("ann", "put", note{Text: "put"})
	p.notes.Update("ann", "updated", func(n *note) { n.Text += "updated" })
	if err := p.notes.Commit("ann", "committed", note{Text: "committed"}); err == nil || p.Err() == nil {
		t.Errorf("Commit returned %v and Err %v, want errors", err, p.Err())
	}
	for _, key := range []string{"put", "updated", "committed"} {
		p.wantText(t, "ann", key, key)
	}
}

// eachBackend runs a test with an empty folder, and with an empty server.
func eachBackend(t *testing.T, test func(t *testing.T, location string)) {
	t.Run("file", func(t *testing.T) { test(t, t.TempDir()) })
	t.Run("valkey", func(t *testing.T) { test(t, statetest.Valkey(t)) })
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}
