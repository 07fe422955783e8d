package state

import (
	"encoding/binary"
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// fileTable is one table of the file, within a transaction. Entries expire a
// fixed time after their last use, so the first to expire is the least recently used.
type fileTable struct {
	entries  *bolt.Bucket // caller, key → entry
	byExpiry *bolt.Bucket // expiry, caller, key → the entry's stored bytes
	byCaller *bolt.Bucket // caller, expiry, key → nothing
	sizes    *bolt.Bucket // caller, or totalKey → the sum of stored bytes
}

var (
	fileTableBuckets = [...]string{"entries", "by-expiry", "by-caller", "sizes"}
	totalKey         = []byte("total")
)

func openFileTable(table *bolt.Bucket) fileTable {
	bucket := func(i int) *bolt.Bucket { return table.Bucket([]byte(fileTableBuckets[i])) }
	return fileTable{entries: bucket(0), byExpiry: bucket(1), byCaller: bucket(2), sizes: bucket(3)}
}

func createFileTable(tables *bolt.Bucket, name string) (fileTable, error) {
	table, err := tables.CreateBucketIfNotExists([]byte(name))
	if err != nil {
		return fileTable{}, err
	}
	for _, bucket := range fileTableBuckets {
		if _, err := table.CreateBucketIfNotExists([]byte(bucket)); err != nil {
			return fileTable{}, err
		}
	}
	return openFileTable(table), nil
}

// position is where an entry stands in the indexes.
type position struct {
	id      id
	expires [8]byte // It is big-endian, so that keys sort by time.
}

func positionOf(id id, e entry) position {
	p := position{id: id}
	binary.BigEndian.PutUint64(p.expires[:], uint64(e.expires()))
	return p
}

func (id id) fileKey() []byte { return slices.Concat(id.caller[:], id.key[:]) }

func (p position) expiryKey() []byte { return slices.Concat(p.expires[:], p.id.caller[:], p.id.key[:]) }

func (p position) callerKey() []byte { return slices.Concat(p.id.caller[:], p.expires[:], p.id.key[:]) }

// get returns an entry, which is valid until the transaction ends, or nil.
func (t fileTable) get(id id) entry {
	stored := t.entries.Get(id.fileKey())
	if len(stored) < headerBytes {
		return nil
	}
	return stored
}

// put stores an entry, and evicts others by the same rule as the cache.
func (t fileTable) put(id id, e entry, maxBytes int) error {
	if old := t.get(id); old != nil {
		if err := t.remove(positionOf(id, old)); err != nil {
			return err
		}
	}
	p := positionOf(id, e)
	err := errors.Join(
		t.entries.Put(id.fileKey(), e),
		t.byExpiry.Put(p.expiryKey(), encodeSize(e.storedBytes())),
		t.byCaller.Put(p.callerKey(), nil),
		t.grow(id.caller, e.storedBytes()),
	)
	for err == nil && t.size(totalKey) > maxBytes {
		victim, _ := t.oldest()
		if t.size(id.caller[:]) > maxBytes/2 {
			victim = t.oldestOf(id.caller)
		}
		err = t.remove(victim)
	}
	return err
}

// removeExpired removes up to limit entries that have expired.
func (t fileTable) removeExpired(now int64, limit int) error {
	for range limit {
		oldest, ok := t.oldest()
		if !ok || int64(binary.BigEndian.Uint64(oldest.expires[:])) > now {
			return nil
		}
		if err := t.remove(oldest); err != nil {
			return err
		}
	}
	return nil
}

func (t fileTable) oldest() (position, bool) {
	key, _ := t.byExpiry.Cursor().First()
	if key == nil {
		return position{}, false
	}
	return position{expires: [8]byte(key), id: id{caller: digest(key[8:]), key: digest(key[24:])}}, true
}

// oldestOf returns the oldest entry of a caller that has some.
func (t fileTable) oldestOf(caller digest) position {
	key, _ := t.byCaller.Cursor().Seek(caller[:])
	return position{expires: [8]byte(key[16:]), id: id{caller: digest(key), key: digest(key[24:])}}
}

func (t fileTable) remove(p position) error {
	size := t.byExpiry.Get(p.expiryKey())
	if size == nil {
		return damaged("an entry is missing from its index")
	}
	return errors.Join(
		t.grow(p.id.caller, -decodeSize(size)),
		t.entries.Delete(p.id.fileKey()),
		t.byExpiry.Delete(p.expiryKey()),
		t.byCaller.Delete(p.callerKey()),
	)
}

func (t fileTable) size(key []byte) int { return decodeSize(t.sizes.Get(key)) }

// grow adds to the bytes of a caller, and to the total.
func (t fileTable) grow(caller digest, bytes int) error {
	add := func(key []byte) error {
		if sum := t.size(key) + bytes; sum > 0 {
			return t.sizes.Put(key, encodeSize(sum))
		}
		return t.sizes.Delete(key)
	}
	return errors.Join(add(caller[:]), add(totalKey))
}

func encodeSize(size int) []byte { return binary.AppendUvarint(nil, uint64(size)) }

func decodeSize(encoded []byte) int {
	size, _ := binary.Uvarint(encoded)
	return int(size)
}
