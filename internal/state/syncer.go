package state

import (
	"cmp"
	"errors"
	"sync"
	"time"
)

const (
	// One call of the backend writes about this much at most, so that it ends
	// well within the backend's time limit.
	chunkRecords = 256
	chunkBytes   = 1 << 20

	// maxAttempts is how often one flush writes a record that other replicas keep changing.
	maxAttempts = 32
)

var (
	errTooLarge = errors.New("the record is too large for its table")
	errNotSaved = errors.New("the record was not stored")
)

// syncer keeps a table's cache and the backend in step.
//
// Replicas need no lock. A write names the revision that it is based on, and
// the backend refuses it if it has another. The syncer then loads the stored
// value, applies its own updates to that, and writes again.
type syncer[V any] struct {
	store  *Store
	schema Schema[V]
	bounds bounds
	cache  *cache[V]

	flushing  sync.Mutex
	lastFlush time.Time

	warnOnce sync.Once
}

// writesThrough reports whether every read asks the backend, and every change
// is written before its call returns. A process that has the backend to itself
// saves that time.
func (s *syncer[V]) writesThrough() bool {
	return s.store.writes() && !s.schema.Batched && s.store.backend.shared()
}

// schedule queues a record for the next flush.
func (s *syncer[V]) schedule(r *record[V]) {
	if s.store.writes() {
		s.cache.markDirty(r)
	}
}

// resize tells the cache the size of a record, which must be locked.
func (s *syncer[V]) resize(r *record[V]) {
	if !s.cache.resize(r, s.schema.Size(&r.value)) {
		s.warn(errTooLarge)
	}
}

// warn logs the table's first problem with a single record.
func (s *syncer[V]) warn(err error) {
	s.warnOnce.Do(func() { s.store.health.logger.Warn("a state record was lost", "table", s.bounds.name, "error", err) })
}

// find sets records[i] to the record of ids[i], if there is one. It asks the
// backend, in one call, for those that are not in memory or may be outdated. An
// error means that the backend did not answer.
func (s *syncer[V]) find(ids []id, records []*record[V]) error {
	var lookups []lookup
	var positions []int
	now := time.Now().UnixMicro()
	for i, id := range ids {
		records[i] = s.cache.get(id)
		if known, ask := s.mustAsk(records[i], now); ask {
			lookups, positions = append(lookups, lookup{id, known}), append(positions, i)
		}
	}
	if len(lookups) == 0 {
		return nil
	}
	entries, err := s.store.read(s.bounds, lookups)
	for n, stored := range entries {
		i := positions[n]
		switch {
		case stored != nil && stored.expires() > now:
			records[i] = s.cache.getOrAdd(ids[i])
			s.refresh(records[i], lookups[n].known, stored, now)
		case records[i] == nil:
		case records[i].empty():
			s.noteAbsent(ids[i])
		default:
			// The backend has lost the record, perhaps in a restart, so it gets it back.
			s.schedule(records[i])
		}
	}
	return cmp.Or(err, s.migrate(ids, records, now))
}

// noteAbsent keeps a record without a value, so that the backend is not asked
// for it again at once.
func (s *syncer[V]) noteAbsent(id id) {
	r := s.cache.getOrAdd(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checked = time.Now().UnixMicro()
	s.resize(r)
}

// mustAsk reports whether the backend may have a newer value than a record,
// which can be nil, and returns the revision that the record has.
func (s *syncer[V]) mustAsk(r *record[V], now int64) (known revision, ask bool) {
	if r == nil || s.store.backend == nil {
		return revision{}, s.store.backend != nil
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.expires != 0 {
		known = r.base
	}
	return known, s.writesThrough() || !r.unsaved() && now-r.checked > batchInterval.Microseconds()
}

// refresh brings a record up to the entry that a lookup returned.
func (s *syncer[V]) refresh(r *record[V], known revision, stored entry, now int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checked = now
	changedMeanwhile := r.unsaved() || r.expires != 0 && r.base != known
	if !changedMeanwhile && stored.revision() != known {
		_ = s.load(r, stored) // It is logged, and a damaged entry counts as absent.
	}
}

// load gives a locked record the value of a stored entry.
func (s *syncer[V]) load(r *record[V], stored entry) error {
	err := r.load(stored)
	if err != nil {
		s.warn(err)
	}
	s.resize(r)
	return err
}

// save returns when a record's changes so far are stored. Goroutines that wait
// for one flush share the next, so many commits cost few writes to disk.
func (s *syncer[V]) save(r *record[V]) error {
	if !s.store.writes() {
		return nil
	}
	if err := s.store.Err(); err != nil {
		return err
	}
	r.mu.RLock()
	changes := r.changes
	r.mu.RUnlock()
	saved := func() bool {
		r.mu.RLock()
		defer r.mu.RUnlock()
		return r.saved >= changes
	}

	s.flushing.Lock()
	defer s.flushing.Unlock()
	if saved() {
		return nil
	}
	if err := s.store.Err(); err != nil {
		return err
	}
	if err := s.flush(); err != nil {
		return err
	}
	if !saved() {
		return errNotSaved
	}
	return nil
}

func (s *syncer[V]) flushDue(all bool) error {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	if s.schema.Batched && !all && time.Since(s.lastFlush) < batchInterval {
		return nil
	}
	s.lastFlush = time.Now()
	return s.flush()
}

// flush writes the dirty records. Those that it cannot write stay dirty.
func (s *syncer[V]) flush() error {
	records := s.cache.takeDirty()
	for range maxAttempts {
		var refused []*record[V]
		for len(records) > 0 {
			chunk, rest := s.encodeChunk(records)
			again, err := s.writeChunk(chunk)
			if err != nil {
				s.cache.markDirty(append(refused, records...)...)
				return err
			}
			records, refused = rest, append(refused, again...)
		}
		records = refused
	}
	s.cache.markDirty(records...)
	return nil
}

// snapshot is a record, encoded as it was after a number of changes.
type snapshot[V any] struct {
	record  *record[V]
	changes uint64
	write   write
}

// encodeChunk encodes as many records as one call of the backend should write.
func (s *syncer[V]) encodeChunk(records []*record[V]) (chunk []snapshot[V], rest []*record[V]) {
	bytes := 0
	for i, r := range records {
		if len(chunk) == chunkRecords || bytes >= chunkBytes {
			return chunk, records[i:]
		}
		if snapshot, ok := s.encode(r); ok {
			chunk = append(chunk, snapshot)
			bytes += len(snapshot.write.entry)
		}
	}
	return chunk, nil
}

func (s *syncer[V]) encode(r *record[V]) (snapshot[V], bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if !r.live(time.Now().UnixMicro()) {
		return snapshot[V]{}, false
	}
	overwrite := r.replacedAt > r.saved
	if overwrite || r.attempt == (revision{}) {
		r.attempt = newRevision()
	}
	encoded, err := encodeEntry(r.attempt, r.expires, &r.value)
	if err != nil {
		s.warn(err)
		return snapshot[V]{}, false
	}
	return snapshot[V]{r, r.changes, write{id: r.id, entry: encoded, base: r.base, overwrite: overwrite}}, true
}

// writeChunk returns the records that met a conflict and must be written again.
func (s *syncer[V]) writeChunk(chunk []snapshot[V]) (again []*record[V], err error) {
	if len(chunk) == 0 {
		return nil, nil
	}
	writes := make([]write, len(chunk))
	for i, snapshot := range chunk {
		writes[i] = snapshot.write
	}
	conflicts, err := s.store.write(s.bounds, writes)
	if err != nil {
		return nil, err
	}
	for i, snapshot := range chunk {
		if s.applyResult(snapshot, conflicts[i]) {
			again = append(again, snapshot.record)
		}
	}
	return again, nil
}

// applyResult notes that a snapshot was stored, or resolves its conflict. It
// reports whether the record must be written again.
func (s *syncer[V]) applyResult(written snapshot[V], conflict entry) (again bool) {
	now := time.Now().UnixMicro()
	r := written.record
	attempt := r.attempt
	r.attempt = revision{}
	r.mu.Lock()
	defer r.mu.Unlock()
	if conflict == nil {
		r.markSaved(written.changes, attempt, now)
		return false
	}
	// The value in memory wins over an earlier write of its own, over an entry
	// that has expired or is damaged, and if it has since been replaced whole.
	if conflict.revision() == attempt || conflict.expires() <= now || r.replacedAt > r.saved || s.load(r, conflict) != nil {
		r.base = conflict.revision()
		return true
	}
	if len(r.replays) > 0 {
		return true
	}
	r.markSaved(r.changes, conflict.revision(), now)
	return false
}
