// Package state owns what toolsift remembers between requests: versioned
// records that are kept in memory and, behind that, in a file or in Valkey.
//
// A Table holds the records of one kind, and is their in-memory cache too. A
// Store writes its tables to a backend, which other processes can use at the
// same time. When the backend fails, the store logs one warning, the tables
// carry on from memory, and the store reconnects in the background.
package state

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// flushInterval is how long a change waits before it is written, unless its
// table is batched or is written through.
const flushInterval = time.Second

// Store is where tables keep their records. It is safe for concurrent use.
type Store struct {
	backend backend // It is nil if records are kept in memory only.
	health  health
	// readOnly keeps every change in memory, where it stands in for the stored value.
	readOnly bool

	boltPath    string // It is where a folder may have a file of format 1.
	boltWarning sync.Once

	mu     sync.Mutex
	tables map[string]flusher

	stop    context.CancelFunc
	worker  sync.WaitGroup
	closing atomic.Bool
}

// flusher is a Table of any type.
type flusher interface {
	// flushDue writes the changes that have waited long enough, or all of them.
	flushDue(all bool) error
}

// backend keeps entries outside the process. Every call has a time limit.
type backend interface {
	// connect opens the backend, or checks that it answers again.
	connect() error
	// shared reports whether another process may be using the backend now.
	shared() bool
	// read returns the entry for each lookup, or nil where there is none. There
	// is at least one lookup, and all are of one caller.
	read(table bounds, lookups []lookup) ([]entry, error)
	// write stores entries durably, and evicts what exceeds the bounds. For
	// each write it returns nil, or the stored entry that conflicts with it.
	write(table bounds, writes []write) ([]entry, error)
	close() error
}

// bounds is what a backend needs to know of a table.
type bounds struct {
	name     string // It includes the table's version.
	maxAge   time.Duration
	maxBytes int
}

// lookup asks for an entry. If the stored revision is the known one, the
// backend may return the entry's header alone.
type lookup struct {
	id    id
	known revision
}

// write stores an entry unless the stored one has another revision than base.
type write struct {
	id        id
	entry     entry
	base      revision
	overwrite bool // The entry is stored whatever the stored revision.
}

// Memory returns a store that keeps records only as long as the process runs.
// It need not be closed.
func Memory() *Store {
	return &Store{tables: map[string]flusher{}, health: health{logger: slog.New(slog.DiscardHandler)}}
}

// Open returns the store at a location: a folder, a Valkey or Redis URL, or
// "memory", for which "" also stands. It fails only if the location is
// malformed. A store that cannot be reached is logged and tried again.
func Open(location string, logger *slog.Logger) (*Store, error) {
	return OpenWithTimeout(location, logger, 0)
}

// OpenWithTimeout is like Open, with another time limit for each call of the
// backend than its usual one, for which 0 stands.
func OpenWithTimeout(location string, logger *slog.Logger, timeout time.Duration) (*Store, error) {
	return Memory().open(location, logger, timeout)
}

// OpenReadOnly returns a store that reads the records at a location, and keeps
// its own changes in memory. It fails if the location cannot be read.
func OpenReadOnly(location string, logger *slog.Logger) (*Store, error) {
	if IsFolder(location) {
		// Opening makes a missing file, and only a proxy should.
		_, current := os.Stat(filepath.Join(location, fileName))
		if _, earlier := os.Stat(filepath.Join(location, boltFileName)); current != nil && earlier != nil {
			return nil, current
		}
	}
	s := Memory()
	s.readOnly = true
	if _, err := s.open(location, logger, 0); err != nil {
		return nil, err
	}
	if err := s.health.readError(); err != nil {
		_ = s.Close() // It fails for the same reason.
		return nil, err
	}
	return s, nil
}

// writes reports whether changes go to a backend.
func (s *Store) writes() bool { return s.backend != nil && !s.readOnly }

func (s *Store) open(location string, logger *slog.Logger, timeout time.Duration) (*Store, error) {
	switch {
	case isMemory(location):
		return s, nil
	case IsFolder(location):
		file := newFileBackend(location, cmp.Or(timeout, fileTimeout))
		s.boltPath = filepath.Join(location, boltFileName)
		s.start(file, logger.With("state", file.path))
	default:
		server, err := newValkeyBackend(location, cmp.Or(timeout, valkeyTimeout))
		if err != nil {
			return nil, err
		}
		s.start(server, logger.With("state", server.options.InitAddress[0]))
	}
	return s, nil
}

func (s *Store) start(backend backend, logger *slog.Logger) {
	s.backend, s.health.logger, s.health.failed = backend, logger, make(chan struct{}, 1)
	if err := s.backend.connect(); err != nil {
		s.health.disconnected(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.worker.Go(func() { s.run(ctx) })
}

// Err returns why records are not being stored at present, or nil if they are.
func (s *Store) Err() error { return s.health.writeError() }

// Close writes what is still unwritten, and releases the backend. A failure is
// logged like any other, and is returned as well.
func (s *Store) Close() error {
	if s.backend == nil || s.closing.Swap(true) {
		return nil
	}
	s.stop()
	s.worker.Wait()
	err := s.flush(true)
	s.health.closed()
	return errors.Join(err, s.backend.close())
}

// run writes changes in the background until ctx is done.
func (s *Store) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.health.failed:
		case <-time.After(s.health.nextFlush()):
			_ = s.flush(s.Err() != nil) // The failure has been logged.
		}
	}
}

// flush reconnects if it must, and writes the changes that are due, or all.
func (s *Store) flush(all bool) error {
	if s.Err() != nil {
		if err := s.backend.connect(); err != nil {
			s.health.disconnected(err)
			return err
		}
		s.health.connected()
	}
	s.mu.Lock()
	tables := slices.Collect(maps.Values(s.tables))
	s.mu.Unlock()
	for _, table := range tables {
		if err := table.flushDue(all); err != nil {
			return err
		}
	}
	if all {
		s.health.recovered()
	}
	return nil
}

// read fails at once while the backend is known to be down, so that only the
// first request of an outage waits for it.
func (s *Store) read(table bounds, lookups []lookup) ([]entry, error) {
	if err := s.health.readError(); err != nil {
		return nil, err
	}
	entries, err := s.backend.read(table, lookups)
	if err != nil {
		s.health.disconnected(err)
	}
	return entries, err
}

func (s *Store) write(table bounds, writes []write) ([]entry, error) {
	conflicts, err := s.backend.write(table, writes)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		s.health.disconnected(err)
	case err != nil:
		// A backend that is full or read-only can still be read.
		s.health.writeFailed(err)
	}
	return conflicts, err
}
