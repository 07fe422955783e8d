package state

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	bolt "go.etcd.io/bbolt"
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

func (p *process) db() *bolt.DB { return p.backend.(*fileBackend).db.Load() }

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
				return bytes.Contains(must(os.ReadFile(filepath.Join(folder, fileName))), []byte(text))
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

func TestTheFileIsAskedOnceForAnAbsentRecord(t *testing.T) {
	p := start(t, t.TempDir(), noteSchema())
	p.wantText(t, "ann", "a", "")
	if err := p.db().Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := p.notes.GetAll("ann", []string{"a"}); err != nil {
		t.Errorf("the closed file was asked again: %v", err)
	}
	p.notes.Put("ann", "a", note{Text: "present"})
	p.wantText(t, "ann", "a", "present")
}

func TestTheFileHoldsNoCallerKeyOrUnexportedField(t *testing.T) {
	folder := t.TempDir()
	p := start(t, folder, noteSchema())
	p.notes.Put("the caller", "the key", note{Text: "the text", secret: "the prompt"})
	p.mustClose(t)
	file := must(os.ReadFile(filepath.Join(folder, fileName)))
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
	p.db().NoSync = true
	rewritten, random := NewTable(p.Store, large), rand.New(rand.NewPCG(1, 2))
	sizeAfter := func(rounds int) int64 {
		for range rounds {
			for range 60 {
				p.notes.Put("ann", strconv.Itoa(random.Int()), note{Text: strings.Repeat("x", 400+random.IntN(800))})
			}
			for key := range 3 {
				rewritten.Put("ann", strconv.Itoa(key), note{Text: strings.Repeat("x", 20_000+random.IntN(30_000))})
			}
			if err := p.flush(true); err != nil {
				t.Fatal(err)
			}
		}
		tx := must(p.db().Begin(false))
		defer func() { _ = tx.Rollback() }()
		return tx.Size()
	}
	if full, later := sizeAfter(60), sizeAfter(200); later > full*5/4 {
		t.Errorf("the file grew from %d to %d bytes after its tables were full", full, later)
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
		_ = p.db().View(func(tx *bolt.Tx) error {
			if keys := tx.Bucket(tablesBucket).Bucket([]byte("notes.v1")).Stats().KeyN; keys != len(fileTableBuckets) {
				t.Errorf("the expired table has %d keys, want only its empty buckets", keys)
			}
			return nil
		})
	})
}

func TestALockedFileIsTakenOverWhenItIsFree(t *testing.T) {
	folder := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		schema := noteSchema()
		schema.Batched = true
		add := func(n *note) { n.Count++ }
		old := start(t, folder, schema)
		old.notes.Update("ann", "sum", add)
		next := start(t, folder, schema)
		next.wantMemoryOnly(t)
		next.notes.Update("ann", "sum", add)
		if _, err := next.notes.GetAll("ann", []string{"absent"}); err == nil {
			t.Error("GetAll took a locked file for an empty one")
		}
		time.Sleep(10 * time.Minute)
		old.mustClose(t)
		time.Sleep(2 * longestRetryDelay)
		if err := next.Err(); err != nil {
			t.Error(err)
		}
		next.wantOneWarning(t, "another process")
		next.mustClose(t)

		last := start(t, folder, schema)
		last.wantText(t, "ann", "committed", "committed")
		if got, _ := last.notes.Get("ann", "sum"); got.Count != 2 {
			t.Errorf("the sum is %d, want both processes' updates", got.Count)
		}
	})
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
		p.db().MaxSize = int(must(os.Stat(path)).Size())
		p.notes.Put("ann", "large", note{Text: strings.Repeat("x", 200_000)})
		p.wantMemoryOnly(t)
		time.Sleep(10 * time.Minute)
		p.wantText(t, "ann", "0", "value 0")
		p.wantOneWarning(t, "maximum size")
	})
}

func TestASlowDiskDelaysOneCall(t *testing.T) {
	folder := t.TempDir()
	p := start(t, folder, noteSchema())
	stall := must(p.db().Begin(true)) // Every other write waits for this one.
	p.notes.Update("ann", "sum", func(n *note) { n.Count++ })
	p.wantMemoryOnly(t)
	p.notes.Update("ann", "sum", func(n *note) { n.Count++ })
	if overdue := p.backend.(*fileBackend).overdue.Load(); overdue != 1 {
		t.Errorf("%d calls waited for the disk, want 1", overdue)
	}
	_ = stall.Rollback()
	eventually(t, "the store recovers", func() bool { return p.Err() == nil })
	p.wantOneWarning(t, "did not answer")
	p.mustClose(t)
	// The write that timed out has reached the file since, and must not undo the later update.
	if got, _ := start(t, folder, noteSchema()).notes.Get("ann", "sum"); got.Count != 2 {
		t.Errorf("the sum is %d, want 2", got.Count)
	}
}

func TestAnUnusableFileIsLeftAsItIs(t *testing.T) {
	pages := 2 * os.Getpagesize() // The file opens with two pages that describe the rest.
	for name, test := range map[string]struct {
		spoil   func(path string, file []byte) error
		warning string
	}{
		"newer": {func(path string, _ []byte) error {
			db := must(bolt.Open(path, 0o600, nil))
			defer db.Close()
			return db.Update(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, []byte("2")) })
		}, "needs a newer toolsift"},
		"not a database": {func(path string, file []byte) error {
			return os.WriteFile(path, bytes.Repeat([]byte("x"), len(file)), 0o600)
		}, "damaged"},
		"truncated": {func(path string, _ []byte) error { return os.Truncate(path, int64(2*pages)) }, "damaged"},
		"zeroed": {func(path string, file []byte) error {
			clear(file[pages:])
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
	const records = 300
	file := must(os.ReadFile(savedFile(t, records)))
	random := rand.NewChaCha8([32]byte{})
	pageSize, warned := os.Getpagesize(), 0
	for offset := 2 * pageSize; offset < len(bytes.TrimRight(file, "\x00")); offset += pageSize {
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
