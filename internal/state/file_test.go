package state

import (
	"bufio"
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// savedFile returns a closed file with n records of one caller.
func savedFile(t *testing.T, n int) (path string) {
	folder := t.TempDir()
	p := start(t, folder, noteSchema())
	for i := range n {
		p.notes.Put("ann", strconv.Itoa(i), note{Text: "value " + strconv.Itoa(i), secret: "a prompt"})
	}
	p.mustClose(t)
	return filepath.Join(folder, fileName)
}

func (p *process) db() *sql.DB { return p.backend.(*fileBackend).db }

// number returns the result of a query.
func (p *process) number(t *testing.T, query string) (n int) {
	t.Helper()
	if err := p.db().QueryRow(query).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestCommitsSurviveAKill(t *testing.T) {
	const commits = 20
	if folder := os.Getenv("STATE_TEST_CHILD"); folder != "" {
		p := start(t, folder, noteSchema())
		for i := 0; p.notes.Commit("ann", strconv.Itoa(i), note{Text: "kept"}) == nil; i++ {
			fmt.Println("committed")
		}
		t.Fatal(p.logged())
	}
	folder := t.TempDir()
	child := exec.Command(os.Args[0], "-test.run=^TestCommitsSurviveAKill$")
	child.Env = append(os.Environ(), "STATE_TEST_CHILD="+folder)
	lines := bufio.NewScanner(must(child.StdoutPipe()))
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	for range commits {
		if !lines.Scan() || lines.Text() != "committed" {
			t.Errorf("the child printed %q", lines.Text())
		}
	}
	_ = child.Process.Kill()
	_ = child.Wait() // It reports the kill.
	if got := found(t, start(t, folder, noteSchema()), "ann", commits); got != commits {
		t.Errorf("%d of %d commits survived", got, commits)
	}
}

func TestChangesAreWrittenBehindTheCall(t *testing.T) {
	for batched, delay := range map[bool]time.Duration{false: flushInterval, true: batchInterval} {
		folder := t.TempDir()
		synctest.Test(t, func(t *testing.T) {
			schema := noteSchema()
			schema.Batched = batched
			p := start(t, folder, schema)
			inFile := func(text string) bool {
				synctest.Wait()
				return p.number(t, "SELECT count(*) FROM entries WHERE instr(entry, CAST('"+text+"' AS BLOB))") > 0
			}
			time.Sleep(flushInterval + time.Millisecond)
			p.notes.Update("ann", "a", func(n *note) { n.Text = "a change" })
			time.Sleep(delay - 2*time.Millisecond)
			if inFile("a change") {
				t.Errorf("batched %v: the change was written early", batched)
			}
			time.Sleep(2 * time.Millisecond)
			if !inFile("a change") {
				t.Errorf("batched %v: the change was not written within %v", batched, delay)
			}
		})
	}
}

func TestTheFileHoldsNoCallerKeyOrUnexportedField(t *testing.T) {
	folder := t.TempDir()
	p := start(t, folder, noteSchema())
	p.notes.Put("the caller", "the key", note{Text: "the text", secret: "the prompt"})
	p.mustClose(t)
	file := must(os.ReadFile(filepath.Join(folder, fileName)))
	if mode := must(os.Stat(filepath.Join(folder, fileName))).Mode(); mode.Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file's mode is %v", mode)
	}
	for text, want := range map[string]bool{"the caller": false, "the key": false, "the prompt": false, "the text": true} {
		if bytes.Contains(file, []byte(text)) != want {
			t.Errorf("the file holds %q: %v", text, !want)
		}
	}
}

func TestAFullFileStopsGrowing(t *testing.T) {
	small, large := noteSchema(), noteSchema()
	small.MaxBytes, large.Name = 128<<10, "large"
	p := start(t, t.TempDir(), small)
	rewritten, random := NewTable(p.Store, large), rand.New(rand.NewPCG(1, 2))
	sizeAfter := func(rounds int) int {
		for range rounds {
			for range 60 {
				p.notes.Put(strconv.Itoa(random.IntN(10_000)), strconv.Itoa(random.Int()), note{Text: strings.Repeat("x", 400+random.IntN(800))})
			}
			for key := range 3 {
				rewritten.Put("ann", strconv.Itoa(key), note{Text: strings.Repeat("x", 20_000+random.IntN(30_000))})
			}
			if err := p.flush(true); err != nil {
				t.Fatal(err)
			}
		}
		return p.number(t, "PRAGMA page_count")
	}
	if full, later := sizeAfter(35), sizeAfter(50); later > full*5/4 {
		t.Errorf("the file grew from %d to %d pages after its tables were full", full, later)
	}
}

func TestExpiredTablesLeaveTheFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		folder := filepath.Dir(savedFile(t, 10))
		time.Sleep(2 * noteSchema().MaxAge)
		newer := noteSchema()
		newer.Version++
		p := start(t, folder, newer)
		if err := p.notes.Commit("ann", "a", note{}); err != nil {
			t.Fatal(err)
		}
		if entries, sums := p.number(t, "SELECT count(*) FROM entries"), p.number(t, "SELECT count(*) FROM sizes WHERE bytes > 0"); entries != 1 || sums != 2 {
			t.Errorf("the file has %d entries and %d sums, want only those of the new table", entries, sums)
		}
	})
}

func TestAFolderCanHaveAnyName(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "100% a#b&c=é")
	if err := start(t, folder, noteSchema()).notes.Commit("ann", "a", note{}); err != nil {
		t.Fatal(err)
	}
	must(os.Stat(filepath.Join(folder, fileName+"-wal")))
}

func TestAFolderThatCannotBeWritten(t *testing.T) {
	// Permissions do not stop root, but a file in the folder's place does.
	p := start(t, filepath.Join(savedFile(t, 0), "folder"), noteSchema())
	p.wantMemoryOnly(t)
	p.wantOneWarning(t, "mkdir")
}

func TestAFullDiskCanStillBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := savedFile(t, 1)
		p := start(t, filepath.Dir(path), noteSchema())
		p.db().SetMaxOpenConns(1)
		p.number(t, "PRAGMA max_page_count = 1")
		p.notes.Put("ann", "large", note{Text: strings.Repeat("x", 200_000)})
		p.wantMemoryOnly(t)
		time.Sleep(time.Second)
		p.wantText(t, "ann", "0", "value 0")
		p.wantOneWarning(t, "disk is full")
	})
}

func TestASlowDiskHoldsOneWrite(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	p := startWithTimeout(t, folder, noteSchema(), fileTimeout)
	eventually(t, "the store works", func() bool { return p.Err() == nil })
	stall := &p.backend.(*fileBackend).writing
	stall.Lock() // Every write waits for this.
	p.notes.Update("ann", "sum", func(n *note) { n.Count++ })
	p.wantMemoryOnly(t)
	p.notes.Update("ann", "sum", func(n *note) { n.Count++ })
	if overdue := p.backend.(*fileBackend).overdue.Load(); overdue > 1 {
		t.Errorf("%d calls waited for the disk, want 1", overdue)
	}
	stall.Unlock()
	eventually(t, "the store recovers", func() bool { return p.Err() == nil })
	p.wantOneWarning(t, "did not answer")
	p.Close()
	// The write that timed out has reached the file since, and must not undo the later update.
	if got, _ := start(t, folder, noteSchema()).notes.Get("ann", "sum"); got.Count != 2 {
		t.Errorf("the sum is %d, want 2", got.Count)
	}
}

const pageSize = 4096

func TestAnUnusableFileIsLeftAsItIs(t *testing.T) {
	for name, test := range map[string]struct {
		spoil   func(path string, file []byte) error
		warning string
	}{
		"newer": {func(path string, _ []byte) error {
			db := must(sql.Open("sqlite", path))
			defer db.Close()
			_, err := db.Exec("PRAGMA user_version = 3")
			return err
		}, "needs a newer toolsift"},
		"not a database": {func(path string, file []byte) error {
			return os.WriteFile(path, bytes.Repeat([]byte("x"), len(file)), 0o600)
		}, "damaged"},
		"truncated": {func(path string, _ []byte) error { return os.Truncate(path, 2*pageSize) }, "damaged"},
		"zeroed": {func(path string, file []byte) error {
			clear(file[pageSize:])
			return os.WriteFile(path, file, 0o600)
		}, "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			path := savedFile(t, 500)
			if err := test.spoil(path, must(os.ReadFile(path))); err != nil {
				t.Fatal(err)
			}
			before := must(os.ReadFile(path))
			p := start(t, filepath.Dir(path), noteSchema())
			p.wantMemoryOnly(t)
			if p.Close() == nil {
				t.Error("Close reported that all was written")
			}
			p.wantOneWarning(t, test.warning)
			if !bytes.Equal(must(os.ReadFile(path)), before) {
				t.Error("the file was changed")
			}
		})
	}
}

func TestADamagedPageNeverGivesAWrongValue(t *testing.T) {
	const records = 60
	file := must(os.ReadFile(savedFile(t, records)))
	random := rand.NewChaCha8([32]byte{})
	warned := 0
	for offset := pageSize; offset < len(bytes.TrimRight(file, "\x00")); offset += pageSize {
		folder, copied := t.TempDir(), bytes.Clone(file)
		// Either the whole page is lost, or only some of its contents.
		from := offset + int(random.Uint64()%2)*pageSize/4
		must(io.ReadFull(random, copied[from:offset+pageSize]))
		if err := os.WriteFile(filepath.Join(folder, fileName), copied, 0o600); err != nil {
			t.Fatal(err)
		}
		p := start(t, folder, noteSchema())
		for i := range records {
			key := strconv.Itoa(i)
			if got, ok := p.notes.Get("ann", key); ok && got.Text != "value "+key {
				t.Fatalf("offset %d: key %s has the value %q", from, key, got.Text)
			}
			p.notes.Put("ann", key, note{Text: "new"})
			p.wantText(t, "ann", key, "new")
		}
		p.Close()
		warned += min(1, len(p.logged()))
	}
	if warned == 0 {
		t.Error("no damage was noticed")
	}
}
