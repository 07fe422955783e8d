package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	fileName = "state.db"
	// fileFormat is the version of the file's layout, and of an entry's.
	fileFormat = 1

	fileTimeout = 2 * time.Second
	lockTimeout = 200 * time.Millisecond
)

// The file has one bucket for its format, and one that holds a bucket for each table.
var (
	metaBucket   = []byte("meta")
	formatKey    = []byte("format")
	tablesBucket = []byte("tables")
)

var (
	errLocked   = errors.New("another process is using the file; give each process its own --state, or let them share a Valkey")
	errSlowDisk = fmt.Errorf("the disk did not answer within %v: %w", fileTimeout, context.DeadlineExceeded)
)

// fileBackend keeps entries in a bbolt file, which one process can use at a time.
type fileBackend struct {
	path    string
	db      atomic.Pointer[bolt.DB]
	overdue atomic.Int32          // This counts the calls that outlasted their time limit and still run.
	damage  atomic.Pointer[error] // Once it is set, the file is never touched again.
}

func newFileBackend(folder string) *fileBackend {
	return &fileBackend{path: filepath.Join(folder, fileName)}
}

func (f *fileBackend) connect() error {
	if f.overdue.Load() > 0 {
		return errSlowDisk
	}
	return f.guard(func() error {
		if f.db.Load() != nil {
			return nil
		}
		db, err := openFile(f.path)
		f.db.Store(db)
		return err
	})
}

func openFile(path string) (*bolt.DB, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	// This list of free pages gives out the lowest first, which keeps long runs free
	// for large records. With the other kind the file grows long after it is full.
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: lockTimeout, FreelistType: bolt.FreelistArrayType, NoStatistics: true})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, errLocked
	case errors.Is(err, bolterrors.ErrInvalid), errors.Is(err, bolterrors.ErrChecksum):
		return nil, damaged(err)
	case err != nil:
		return nil, err
	}
	if err := checkFormat(db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// checkFormat makes sure that this binary can use the file, and sets up a new one.
func checkFormat(db *bolt.DB) error {
	var format string
	err := db.View(func(tx *bolt.Tx) error {
		if meta := tx.Bucket(metaBucket); meta != nil {
			format = string(meta.Get(formatKey))
		}
		return nil
	})
	if err != nil || format == strconv.Itoa(fileFormat) {
		return err
	}
	if format != "" {
		return fmt.Errorf("the file has format %.8q and needs a newer toolsift; this one reads format %d, and leaves the file as it is", format, fileFormat)
	}
	return db.Update(func(tx *bolt.Tx) error {
		meta, err := tx.CreateBucket(metaBucket)
		if err != nil {
			return damaged(err)
		}
		if _, err := tx.CreateBucket(tablesBucket); err != nil {
			return damaged(err)
		}
		return meta.Put(formatKey, []byte(strconv.Itoa(fileFormat)))
	})
}

func damaged(cause any) error {
	return fmt.Errorf("the file is damaged (%v) and is left as it is; remove it and restart to begin with an empty one", cause)
}

func (f *fileBackend) read(table bounds, lookups []lookup) ([]entry, error) {
	entries := make([]entry, len(lookups))
	err := f.guard(func() error {
		return f.db.Load().View(func(tx *bolt.Tx) error {
			bucket := tx.Bucket(tablesBucket).Bucket([]byte(table.name))
			if bucket == nil {
				return nil
			}
			stored := openFileTable(bucket)
			for i, lookup := range lookups {
				entries[i] = bytes.Clone(stored.get(lookup.id))
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func (f *fileBackend) write(table bounds, writes []write) ([]entry, error) {
	conflicts := make([]entry, len(writes))
	err := f.guard(func() error {
		return f.db.Load().Update(func(tx *bolt.Tx) error {
			tables := tx.Bucket(tablesBucket)
			if err := removeExpired(tables); err != nil {
				return err
			}
			stored, err := createFileTable(tables, table.name)
			if err != nil {
				return err
			}
			for i, w := range writes {
				if old := stored.get(w.id); old != nil && !w.overwrite && old.revision() != w.base {
					conflicts[i] = bytes.Clone(old)
				} else if err := stored.put(w.id, w.entry, table.maxBytes); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return conflicts, nil
}

// removeExpired removes some expired entries from every table, including the
// tables that this binary does not use.
func removeExpired(tables *bolt.Bucket) error {
	now := time.Now().UnixMicro()
	return tables.ForEachBucket(func(name []byte) error {
		return openFileTable(tables.Bucket(name)).removeExpired(now, chunkRecords)
	})
}

func (f *fileBackend) close() error {
	db := f.db.Load()
	if db == nil || f.damage.Load() != nil {
		return nil // After a panic bbolt can still hold its locks, and Close would wait for them.
	}
	return f.guard(db.Close)
}

// guard runs a call of bbolt, which has no time limit of its own, and which
// answers a damaged file with a panic or with a fault in its memory map:
// https://github.com/etcd-io/bbolt#known-issues
func (f *fileBackend) guard(call func() error) error {
	if damage := f.damage.Load(); damage != nil {
		return *damage
	}
	done := make(chan error, 1)
	go func() {
		debug.SetPanicOnFault(true)
		defer func() {
			if cause := recover(); cause != nil {
				err := damaged(cause)
				f.damage.Store(&err)
				done <- err
			}
		}()
		done <- call()
	}()
	timer := time.NewTimer(fileTimeout)
	defer timer.Stop()
	select {
	case err := <-done:
		return err
	case <-timer.C:
		f.overdue.Add(1)
		go func() {
			<-done
			f.overdue.Add(-1)
		}()
		return errSlowDisk
	}
}
