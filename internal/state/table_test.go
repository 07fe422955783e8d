package state

import (
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"toolsift/internal/state/statetest"
)

func TestRecordsSurviveARestart(t *testing.T) {
	eachBackend(t, func(t *testing.T, location string) {
		first := start(t, location, noteSchema())
		first.notes.Put("ann", "a", note{Text: "ann's", secret: "a prompt"})
		first.notes.Update("bob", "a", func(n *note) { n.Text = "bob's" })
		if got, _ := first.notes.Get("ann", "a"); got.secret == "" {
			t.Error("an unexported field was lost in memory")
		}
		first.mustClose(t)

		second := start(t, location, noteSchema())
		if got, _ := second.notes.Get("ann", "a"); got != (note{Text: "ann's"}) {
			t.Errorf("got %+v, want the exported fields alone", got)
		}
		second.notes.Update("bob", "a", func(n *note) { n.Text += " again" })
		second.wantText(t, "bob", "a", "bob's again")
		second.wantText(t, "cy", "a", "")
		got, err := second.notes.GetAll("ann", []string{"b", "a", "c"})
		if err != nil || !reflect.DeepEqual(got, map[string]note{"a": {Text: "ann's"}}) {
			t.Errorf("GetAll returned %v, %v", got, err)
		}
		if log := first.logged() + second.logged(); log != "" {
			t.Errorf("a working store logged:\n%s", log)
		}
	})
}

func TestAnyPlainValueIsStored(t *testing.T) {
	type value struct {
		Binary string
		At     time.Time
		Sums   map[[2]uint64][]float32
	}
	schema := Schema[value]{Name: "values", MaxAge: time.Hour, MaxBytes: 8 << 20, Size: func(*value) int { return 1 << 20 }}
	want := value{"\xff\x00", time.Unix(1e9, 123456789).UTC(), map[[2]uint64][]float32{{math.MaxUint64, 1}: make([]float32, 200_000)}}
	eachBackend(t, func(t *testing.T, location string) {
		key := strings.Repeat("a long key ", 10_000)
		first := start(t, location, noteSchema())
		NewTable(first.Store, schema).Put("", key, want)
		first.mustClose(t)
		if got, _ := NewTable(start(t, location, noteSchema()).Store, schema).Get("", key); !reflect.DeepEqual(got, want) {
			t.Errorf("got %q at %v with %d sums", got.Binary, got.At, len(got.Sums))
		}
	})
}

func TestRecordsExpireUnlessTheyAreRead(t *testing.T) {
	const week = 7 * 24 * time.Hour
	schema := noteSchema()
	schema.MaxAge = 8 * week
	folder := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		memory := start(t, InMemory, schema)
		for _, step := range []func(*process){
			func(p *process) {
				p.notes.Put("ann", "read", note{Text: "read"})
				p.notes.Put("ann", "unread", note{Text: "unread"})
			},
			func(p *process) { p.wantText(t, "ann", "read", "read") },
			func(p *process) {
				p.wantText(t, "ann", "read", "read")
				p.wantText(t, "ann", "unread", "")
				p.notes.Update("ann", "unread", func(n *note) { n.Text += "anew" })
			},
			func(p *process) { p.wantText(t, "ann", "unread", "anew") },
		} {
			step(memory)
			restarted := start(t, folder, schema)
			step(restarted)
			restarted.mustClose(t)
			time.Sleep(5 * week)
		}
	})
}

// found counts how many of the keys 0 to n-1 a caller has.
func found(t *testing.T, p *process, caller string, n int) int {
	t.Helper()
	count := 0
	for i := range n {
		if _, ok := p.notes.Get(caller, strconv.Itoa(i)); ok {
			count++
		}
	}
	return count
}

func TestOneCallerCannotEvictTheOthers(t *testing.T) {
	const room = 64 // The table has room for about this many records.
	text := strings.Repeat("x", 4000)
	test := func(t *testing.T, location string, maxBytes int) {
		schema := noteSchema()
		schema.MaxBytes = maxBytes
		p := start(t, location, schema)
		write := func(caller string, n int) {
			for i := range n {
				if err := p.notes.Commit(caller, strconv.Itoa(i), note{Text: text}); err != nil {
					t.Fatal(err)
				}
			}
		}
		write("gone", room)
		write("quiet", room/4)
		write("loud", 2*room)
		gone, quiet, loud := found(t, p, "gone", room), found(t, p, "quiet", room/4), found(t, p, "loud", 2*room)
		if quiet != room/4 || loud < room/2-2 || gone > room/4+2 || gone+quiet+loud > room+2 {
			t.Errorf("with room for %d, the callers kept %d, %d and %d records", room, gone, quiet, loud)
		}
		p.wantText(t, "loud", strconv.Itoa(2*room-1), text)
	}
	t.Run("memory", func(t *testing.T) { test(t, InMemory, room*(len(text)+recordOverhead)) })
	eachBackend(t, func(t *testing.T, location string) { test(t, location, room*(len(text)+indexBytes)/storedFactor) })
}

func TestManyCallersKeepATableWithinItsMemory(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	schema := noteSchema()
	schema.MaxBytes = 4 << 20
	notes, before := NewTable(Memory(), schema), heap()
	for caller := range 50_000 {
		notes.Put(strconv.Itoa(caller), "a", note{})
	}
	if used := heap() - before; used > schema.MaxBytes*11/10 {
		t.Errorf("a table of %d bytes takes %d", schema.MaxBytes, used)
	}
	runtime.KeepAlive(notes)
}

func TestATooLargeValueIsNotKept(t *testing.T) {
	p := start(t, t.TempDir(), noteSchema())
	p.notes.Put("ann", "small", note{Text: "small"})
	for range 2 {
		if err := p.notes.Commit("ann", "large", note{Text: strings.Repeat("x", 1<<20)}); err == nil {
			t.Error("Commit reported success")
		}
	}
	p.wantText(t, "ann", "large", "")
	p.wantText(t, "ann", "small", "small")
	p.wantOneWarning(t, "too large")
}

// checkAgainstMap makes random calls, each on the process that next returns,
// and checks that together the processes behave like one map.
func checkAgainstMap(t *testing.T, next func(*rand.Rand) *process) {
	random := rand.New(rand.NewPCG(1, 2))
	model := map[[2]string]note{}
	for step := range 600 {
		notes := next(random).notes
		caller, key := strconv.Itoa(random.IntN(3)), strconv.Itoa(random.IntN(8))
		want, present := model[[2]string{caller, key}]
		switch random.IntN(4) {
		case 0:
			model[[2]string{caller, key}] = note{Text: strconv.Itoa(step)}
			notes.Put(caller, key, note{Text: strconv.Itoa(step)})
		case 1:
			model[[2]string{caller, key}] = note{Text: want.Text, Count: want.Count + 1}
			notes.Update(caller, key, func(n *note) { n.Count++ })
		default:
			if got, ok := notes.Get(caller, key); got != want || ok != present {
				t.Fatalf("step %d: got %+v, %v, want %+v, %v", step, got, ok, want, present)
			}
		}
	}
}

func TestRestartsChangeNothing(t *testing.T) {
	eachBackend(t, func(t *testing.T, location string) {
		p := start(t, location, noteSchema())
		checkAgainstMap(t, func(random *rand.Rand) *process {
			if random.IntN(50) == 0 {
				p.mustClose(t)
				p = start(t, location, noteSchema())
			}
			return p
		})
	})
}

func TestProcessesThatTakeTurnsActAsOne(t *testing.T) {
	eachBackend(t, func(t *testing.T, location string) {
		both := startTwo(t, location)
		checkAgainstMap(t, func(random *rand.Rand) *process { return both[random.IntN(2)] })
	})
}

// startTwo returns two processes that have each served a request since the other started.
func startTwo(t *testing.T, location string) [2]*process {
	both := [2]*process{start(t, location, noteSchema()), start(t, location, noteSchema())}
	for _, p := range both {
		p.wantText(t, "ann", "absent", "")
	}
	return both
}

func TestAnUpdateIsAppliedAgainAfterAConflict(t *testing.T) {
	eachBackend(t, func(t *testing.T, location string) {
		both := startTwo(t, location)
		slow, quick := both[0], both[1]
		overtake := sync.OnceFunc(func() {
			quick.notes.Update("ann", "a", func(n *note) { n.Text += "quick " })
		})
		slow.notes.Update("ann", "a", func(n *note) {
			overtake()
			n.Text += "slow"
		})
		quick.wantText(t, "ann", "a", "quick slow")
	})
}

func TestBatchedUpdatesAddUp(t *testing.T) {
	const workers, updates = 6, 300
	schema := noteSchema()
	schema.Batched = true
	eachBackend(t, func(t *testing.T, location string) {
		replicas := []*process{start(t, location, schema), start(t, location, schema), start(t, location, schema)}
		var group sync.WaitGroup
		for worker := range workers {
			p := replicas[worker%len(replicas)]
			group.Go(func() {
				for i := range updates {
					p.notes.Update("ann", "sum", func(n *note) { n.Count++ })
					if i%10 == 0 {
						_ = p.flush(true) // A failure shows in the sum.
					}
				}
			})
		}
		group.Wait()
		for _, p := range replicas {
			p.mustClose(t)
		}
		if got, _ := start(t, location, schema).notes.Get("ann", "sum"); got.Count != workers*updates {
			t.Errorf("the sum is %d, want %d", got.Count, workers*updates)
		}
	})
}

// BenchmarkRequest makes the calls of a typical request: it looks up twenty
// keys that are absent, reads one record and changes another.
func BenchmarkRequest(b *testing.B) {
	absent := make([]string, 20)
	for i := range absent {
		absent[i] = strconv.Itoa(i)
	}
	for _, backend := range []struct {
		name     string
		location func(testing.TB) string
	}{
		{"memory", func(testing.TB) string { return InMemory }},
		{"file", testing.TB.TempDir},
		{"valkey", statetest.Valkey},
	} {
		b.Run(backend.name, func(b *testing.B) {
			notes := start(b, backend.location(b), noteSchema()).notes
			if err := notes.Commit("ann", "read", note{Text: "text"}); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				_, _ = notes.GetAll("ann", absent)
				notes.Get("ann", "read")
				notes.Update("ann", "changed", func(n *note) { n.Count++ })
			}
		})
	}
}
