package state

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestRealProcessesShareANewFolder(t *testing.T) {
	const processes, rounds = 3, 20
	if folder := os.Getenv("STATE_TEST_CHILD"); folder != "" {
		p, self := start(t, folder, noteSchema()), must(strconv.Atoi(os.Getenv("STATE_TEST_NUMBER")))
		// Each process goes on only when it has read what another has just committed.
		for turn := self; turn < processes*rounds; turn += processes {
			eventually(t, "it is this process's turn", func() bool {
				return turn == 0 || len(must(p.notes.GetAll("ann", []string{strconv.Itoa(turn - 1)}))) == 1
			})
			if err := p.notes.Commit("ann", strconv.Itoa(turn), note{}); err != nil {
				t.Fatal(err)
			}
		}
		for range rounds {
			p.notes.Update("ann", "sum", func(n *note) { n.Count++ })
		}
		if p.mustClose(t); p.logged() != "" {
			t.Error(p.logged())
		}
		return
	}
	folder, failures := t.TempDir(), make(chan error)
	for number := range processes {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "STATE_TEST_CHILD="+folder, "STATE_TEST_NUMBER="+strconv.Itoa(number))
		go func() {
			output, err := child.CombinedOutput()
			if err != nil {
				err = fmt.Errorf("%w:\n%s", err, output)
			}
			failures <- err
		}()
	}
	for range processes {
		if err := <-failures; err != nil {
			t.Error(err)
		}
	}
	if got, _ := start(t, folder, noteSchema()).notes.Get("ann", "sum"); got.Count != processes*rounds {
		t.Errorf("the sum is %d, want %d", got.Count, processes*rounds)
	}
}

func TestAProcessWaitsForWritesOnlyWhileAnotherUsesTheFile(t *testing.T) {
	folder := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		p := start(t, folder, noteSchema())
		wantShared := func(when string, want bool) {
			t.Helper()
			if p.wantText(t, "ann", when, ""); p.notes.syncer.writesThrough() != want {
				t.Errorf("%s, writing through is %v", when, !want)
			}
		}
		wantShared("alone", false)
		other := start(t, folder, noteSchema())
		wantShared("with another", true)
		time.Sleep(presence)
		wantShared("after the other has gone silent", false)
		if err := other.notes.Commit("ann", "a", note{}); err != nil {
			t.Fatal(err)
		}
		wantShared("after the other has written again", true)
		other.mustClose(t)
		wantShared("after the other has left", false)
	})
}

func TestWhatABriefVisitorWroteIsSeen(t *testing.T) {
	folder := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		p := start(t, folder, noteSchema())
		p.wantText(t, "ann", "a", "")
		for _, text := range []string{"first", "second"} {
			visitor := start(t, folder, noteSchema())
			visitor.notes.Put("ann", "a", note{Text: text})
			visitor.mustClose(t)
			time.Sleep(batchInterval + time.Second)
			p.wantText(t, "ann", "a", text)
		}
	})
}

// stalling is a backend that answers nothing until a time, and then all that still waits.
type stalling struct {
	backend
	until atomic.Int64
}

func (s *stalling) wait() error {
	left := time.Until(time.Unix(0, s.until.Load()))
	if time.Sleep(min(left, valkeyTimeout)); left > valkeyTimeout {
		return context.DeadlineExceeded
	}
	return nil
}

func (s *stalling) connect() error {
	if err := s.wait(); err != nil {
		return err
	}
	return s.backend.connect()
}

func (s *stalling) read(table bounds, lookups []lookup) ([]entry, error) {
	if err := s.wait(); err != nil {
		return nil, err
	}
	return s.backend.read(table, lookups)
}

func TestAStallCostsNoMoreThanItLasts(t *testing.T) {
	folder := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		other, store := start(t, folder, noteSchema()), Memory()
		server := &stalling{backend: newFileBackend(folder, patience)}
		store.start(server, slog.New(slog.DiscardHandler))
		defer store.Close()
		notes := NewTable(store, noteSchema())
		stall := func(length time.Duration) (keys []string, end time.Time) {
			time.Sleep(20 * time.Second)
			end = time.Now().Add(length)
			server.until.Store(end.UnixNano())
			keys = []string{end.String()}
			if err := other.notes.Commit("ann", keys[0], note{}); err != nil {
				t.Fatal(err)
			}
			if _, err := notes.GetAll("ann", keys); err == nil {
				t.Error("a record that is unknown was taken for absent")
			}
			return keys, end
		}
		for range 3 {
			keys, end := stall(600 * time.Millisecond)
			if got, err := notes.AwaitAll("ann", keys); len(got) != 1 || err != nil || time.Since(end) > 50*time.Millisecond {
				t.Errorf("AwaitAll returned %v, %v, %v after the stall", got, err, time.Since(end))
			}
		}
		stall(2 * time.Second)
		if err := notes.Commit("ann", "a", note{}); err != nil {
			t.Errorf("Commit gave up: %v", err)
		}

		keys, _ := stall(time.Minute)
		for _, longest := range []time.Duration{longestStall + shortestRetryDelay, 0} {
			began := time.Now()
			if _, err := notes.AwaitAll("ann", keys); err == nil || time.Since(began) > longest {
				t.Errorf("in an outage AwaitAll returned %v after %v", err, time.Since(began))
			}
		}
	})
}
