package state

import "fmt"

// Migration says how a record of an older version of a table becomes a V.
type Migration[V any] struct {
	version int
	convert func(entry) (V, error)
}

// From returns the migration from a version whose values were of type Old.
func From[Old, V any](version int, convert func(Old) V) Migration[V] {
	return Migration[V]{version, func(stored entry) (value V, err error) {
		var old Old
		if err := stored.decode(&old); err != nil {
			return value, err
		}
		return convert(old), nil
	}}
}

func tableName(name string, version int) string { return fmt.Sprintf("%s.v%d", name, version) }

// migrate looks for the records that have no value wherever an older release
// kept them: in older versions of the table, and in the file of format 1.
//
// A record moves when it is first read, and the old one stays until it expires.
// So an upgrade has no step that can be interrupted or needs room on the disk,
// and it also finds what an old process writes while both are running.
func (s *syncer[V]) migrate(ids []id, records []*record[V], now int64) (unknown error) {
	if s.store.boltPath == "" && len(s.schema.Migrations) == 0 {
		return nil
	}
	try := func(m Migration[V], read func(bounds, []lookup) ([]entry, error)) error {
		var lookups []lookup
		var positions []int
		for i, r := range records {
			if r == nil || r.empty() {
				lookups, positions = append(lookups, lookup{id: ids[i]}), append(positions, i)
			}
		}
		if len(lookups) == 0 {
			return nil
		}
		entries, err := read(bounds{name: tableName(s.schema.Name, m.version), maxAge: s.schema.MaxAge}, lookups)
		for n, stored := range entries {
			if stored != nil && stored.expires() > now {
				records[positions[n]] = s.adopt(lookups[n].id, stored, m)
			}
		}
		return err
	}
	unchanged := From(s.schema.Version, func(value V) V { return value })
	for i, m := range append([]Migration[V]{unchanged}, s.schema.Migrations...) {
		if i > 0 && unknown == nil {
			unknown = try(m, s.store.read)
		}
		_ = try(m, s.store.readBolt) // The store has logged the failure.
	}
	return unknown
}

// adopt gives a record the value of an older entry, unless it has one by now.
// The write that follows yields to any entry that the backend has.
func (s *syncer[V]) adopt(id id, stored entry, m Migration[V]) *record[V] {
	value, err := m.convert(stored)
	if err != nil {
		s.warn(err)
		return nil
	}
	r := s.cache.getOrAdd(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.expires == 0 {
		r.value, r.expires = value, stored.expires()
		r.changes++
		s.resize(r)
		s.schedule(r)
	}
	return r
}

// readBolt reads from the file of format 1, if there is one. It logs the first failure.
func (s *Store) readBolt(table bounds, lookups []lookup) ([]entry, error) {
	if s.boltPath == "" {
		return nil, nil
	}
	entries, err := readBolt(s.boltPath, table, lookups)
	if err != nil {
		s.boltWarning.Do(func() { s.health.logger.Warn("the state of an earlier release cannot be read", "error", err) })
	}
	return entries, err
}
