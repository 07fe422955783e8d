package state

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
)

// In version 1 the tests' table held bare texts, and in version 2 numbers.
func migratingSchema() Schema[note] {
	schema := noteSchema()
	schema.Version, schema.Migrations = 3, []Migration[note]{
		From(2, func(number int) note { return note{Text: strconv.Itoa(number)} }),
		From(1, func(text string) note { return note{Text: text} }),
	}
	return schema
}

func olderTable[V any](p *process, version int) *Table[V] {
	return NewTable(p.Store, Schema[V]{Name: "notes", Version: version, MaxAge: time.Hour, MaxBytes: 1 << 20, Size: func(*V) int { return 8 }})
}

func TestRecordsOfOlderVersionsAreMigrated(t *testing.T) {
	eachBackend(t, func(t *testing.T, location string) {
		old := start(t, location, migratingSchema())
		olderTable[string](old, 1).Put("ann", "a", "first")
		olderTable[string](old, 1).Put("ann", "b", "outdated")
		olderTable[int](old, 2).Put("ann", "b", 2)
		old.mustClose(t)

		p := start(t, location, migratingSchema())
		p.wantText(t, "bob", "a", "")
		p.wantText(t, "ann", "a", "first")
		p.notes.Update("ann", "b", func(n *note) { n.Text += " and more" })
		p.mustClose(t)

		unmigrating := migratingSchema()
		unmigrating.Migrations = nil
		for _, schema := range []Schema[note]{migratingSchema(), unmigrating} {
			p := start(t, location, schema)
			p.wantText(t, "ann", "a", "first")
			p.wantText(t, "ann", "b", "2 and more")
			if got, _ := olderTable[int](p, 2).Get("ann", "b"); got != 2 {
				t.Errorf("a rollback finds %d", got)
			}
		}
	})
}

// oldRelease holds a folder's file of format 1 until the test ends.
type oldRelease struct{ *bolt.DB }

func startOldRelease(t *testing.T, folder string) oldRelease {
	db := must(bolt.Open(filepath.Join(folder, boltFileName), 0o600, &bolt.Options{NoSync: true}))
	t.Cleanup(func() { db.Close() })
	return oldRelease{db}
}

// put stores values of one caller in version 1 of the tests' table.
func (o oldRelease) put(t *testing.T, values map[string]any) {
	err := o.Update(func(tx *bolt.Tx) (err error) {
		tables := must(tx.CreateBucketIfNotExists([]byte("tables")))
		entries := must(must(tables.CreateBucketIfNotExists([]byte("notes.v1"))).CreateBucketIfNotExists([]byte("entries")))
		for key, value := range values {
			id := id{hash("ann"), hash(key)}
			stored := must(encodeEntry(newRevision(), time.Now().Add(time.Hour).UnixMicro(), value))
			err = errors.Join(err, entries.Put(slices.Concat(id.caller[:], id.key[:]), stored))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestARollingUpdateSeesWhatTheOldProcessStillWrites(t *testing.T) {
	folder, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	old := startOldRelease(t, folder)
	both, want := startTwo(t, folder), map[string]string{}
	// The old table grows from a part of one page to a tree with values of several pages.
	for round := range 10 {
		values := map[string]any{}
		for range 1 << round {
			key := strconv.Itoa(len(want))
			want[key] = key + strings.Repeat("x", random.IntN(30<<round))
			values[key] = note{Text: want[key]}
		}
		old.put(t, values)
		for range 10 {
			key := strconv.Itoa(random.IntN(len(want)))
			both[random.IntN(2)].wantText(t, "ann", key, want[key])
		}
		both[0].wantText(t, "bob", "0", "")
	}
	both[0].notes.Put("ann", "0", note{Text: "newer"})
	old.put(t, map[string]any{"0": note{Text: "older"}})
	start(t, folder, noteSchema()).wantText(t, "ann", "0", "newer")
	if log := both[0].logged() + both[1].logged(); log != "" {
		t.Error(log)
	}
}

func TestAnOldFileIsMigratedFromAnOlderVersionToo(t *testing.T) {
	folder := t.TempDir()
	old := startOldRelease(t, folder)
	old.put(t, map[string]any{"a": "first"})
	old.Close()
	p := start(t, folder, migratingSchema())
	p.wantText(t, "ann", "a", "first")
	p.mustClose(t)
	if err := os.Remove(filepath.Join(folder, boltFileName)); err != nil {
		t.Fatal(err)
	}
	start(t, folder, migratingSchema()).wantText(t, "ann", "a", "first")
}

func TestAnUpgradeThatCannotCreateItsFileLosesNothing(t *testing.T) {
	folder := t.TempDir()
	startOldRelease(t, folder).put(t, map[string]any{"a": note{Text: "old"}})
	obstacle := filepath.Join(folder, fileName+"-wal")
	if err := os.Mkdir(obstacle, 0o700); err != nil {
		t.Fatal(err)
	}
	p := start(t, folder, noteSchema())
	p.wantText(t, "ann", "a", "old")
	p.wantMemoryOnly(t)
	if err := os.Remove(obstacle); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the store recovers", func() bool { return p.Err() == nil })
	start(t, folder, noteSchema()).wantText(t, "ann", "committed", "committed")
}

func TestEveryEntryThatTheReleaseWroteIsFound(t *testing.T) {
	file := must(os.ReadFile("../../proxy/testdata/state/1-every-table/state.db"))
	folder := t.TempDir()
	path := filepath.Join(folder, boltFileName)
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	var names []string
	_ = startOldRelease(t, folder).View(func(tx *bolt.Tx) error {
		tables := tx.Bucket([]byte("tables"))
		return tables.ForEachBucket(func(name []byte) error {
			names = append(names, string(name))
			return tables.Bucket(name).Bucket([]byte("entries")).ForEach(func(key, want []byte) error {
				got, err := readBolt(path, bounds{name: string(name), maxAge: time.Hour}, []lookup{{id: id{digest(key), digest(key[16:])}}})
				if len(got) != 1 || !bytes.Equal(got[0], want) {
					t.Errorf("%s: entry %x was not found: %v", name, key, err)
				}
				return nil
			})
		})
	})
	if len(names) != 9 {
		t.Errorf("the tables are %v", names)
	}
}

func TestADamagedOldFileCostsOnlyItsOwnRecords(t *testing.T) {
	folder, values := t.TempDir(), map[string]any{}
	for i := range 100 {
		values[strconv.Itoa(i)] = note{Text: strconv.Itoa(i)}
	}
	old := startOldRelease(t, folder)
	old.put(t, values)
	old.Close()
	path, random := filepath.Join(folder, boltFileName), rand.NewChaCha8([32]byte{})
	file := bytes.TrimRight(must(os.ReadFile(path)), "\x00")
	// A first start on a full disk leaves a file that ends early.
	spoilt := [][]byte{file[:10], file[:os.Getpagesize()]}
	for offset := 0; offset+40 < len(file); offset += os.Getpagesize() {
		for _, from := range []int{offset, offset + 10, offset + 20} {
			copied := bytes.Clone(file)
			must(random.Read(copied[from : from+20]))
			spoilt = append(spoilt, copied)
		}
	}
	p := start(t, folder, noteSchema())
	for _, content := range spoilt {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		for key, want := range values {
			entries, _ := p.readBolt(p.notes.syncer.bounds, []lookup{{id: id{hash("ann"), hash(key)}}})
			var got note
			if len(entries) > 0 && entries[0] != nil && entries[0].decode(&got) == nil && got != want {
				t.Fatalf("key %s has the value %q", key, got.Text)
			}
		}
	}
	if err := p.notes.Commit("ann", "a", note{}); err != nil {
		t.Error(err)
	}
	p.wantOneWarning(t, "damaged")
}
