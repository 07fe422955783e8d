package state

import (
	"slices"
	"sync"
)

// maxReplays bounds the updates that a record keeps while its backend is down.
const maxReplays = 1 << 15

// record is a value in memory, and how it relates to the stored entry. Times
// are in microseconds since 1970. The lock guards all fields but the last.
type record[V any] struct {
	id id

	mu      sync.RWMutex
	value   V
	expires int64 // It is 0 until the record has a value.

	base    revision // The value derives from the stored entry with this revision.
	checked int64    // This is when base was last known to be the stored revision.

	// Changes are numbered from 1. Those up to saved have been stored.
	changes, saved uint64
	replacedAt     uint64 // This is the number of the latest change that replaced the whole value.
	replays        []replay[V]

	// attempt is the revision of a write that has not been confirmed, and that
	// may have reached the backend all the same. Only the flush uses it.
	attempt revision
}

// replay is an unsaved update, which is applied again if another replica writes first.
type replay[V any] struct {
	number uint64
	update func(*V)
}

func (r *record[V]) live(now int64) bool { return r.expires > now }

// empty reports whether the record, which must not be locked, has never had a value.
func (r *record[V]) empty() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.expires == 0
}

func (r *record[V]) unsaved() bool { return r.changes > r.saved }

// load takes the value of a stored entry, and applies the unsaved updates to it.
func (r *record[V]) load(stored entry) error {
	var value V
	r.base = stored.revision()
	if err := stored.decode(&value); err != nil {
		return err
	}
	for _, replay := range r.replays {
		replay.update(&value)
	}
	r.value, r.expires = value, max(r.expires, stored.expires())
	return nil
}

// markSaved notes that the changes up to a number are stored under a revision.
func (r *record[V]) markSaved(changes uint64, stored revision, now int64) {
	r.saved, r.base, r.checked = changes, stored, now
	r.replays = slices.DeleteFunc(r.replays, func(replay replay[V]) bool { return replay.number <= changes })
}
