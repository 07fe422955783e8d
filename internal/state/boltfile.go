package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"slices"
	"sort"
	"time"
)

// boltFileName is the file of format 1, a bbolt database. It is only ever read,
// so a rollback finds it as it was.
//
// The bbolt package cannot open a file that another process holds, as the old
// release does throughout a rolling update. This file therefore finds keys by
// itself, in the layout of https://github.com/etcd-io/bbolt/tree/v1.4.0/internal/common.
const boltFileName = "state.db"

const (
	boltMagic = 0xED0CDAED
	// A page's header, each of its elements, and a bucket's header have this size.
	boltUnit = 16
	boltLeaf = 0x02

	boltMaxDepth = 32
	boltAttempts = 8
)

var errBoltLayout = errors.New("its pages are damaged")

// readBolt returns a table's entry for each lookup, or nil where it has none.
func readBolt(path string, table bounds, lookups []lookup) ([]entry, error) {
	info, err := os.Stat(path)
	if err != nil || info.Size() == 0 || time.Since(info.ModTime()) > table.maxAge {
		return nil, nil //nolint:nilerr // Most folders have no such file, and the backend reports one that cannot be read.
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// A writer reuses a snapshot's pages only after it has committed another, so
	// what was read holds if the snapshot is still the latest.
	for range boltAttempts {
		snapshot, err := latestBoltSnapshot(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		entries, err := snapshot.entries(table.name, lookups)
		if after, _ := latestBoltSnapshot(file); after.transaction != snapshot.transaction {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return entries, nil
	}
	return nil, fmt.Errorf("%s keeps changing", path)
}

// boltSnapshot is the file as one transaction left it.
type boltSnapshot struct {
	file                               *os.File
	pageSize, root, pages, transaction uint64
}

// latestBoltSnapshot reads the first two pages, which the transactions take turns to write.
func latestBoltSnapshot(file *os.File) (boltSnapshot, error) {
	latest := boltSnapshot{pageSize: uint64(os.Getpagesize())}
	for page := range uint64(2) {
		var meta [64]byte
		_, err := file.ReadAt(meta[:], int64(page*latest.pageSize+boltUnit))
		sum := fnv.New64a()
		_, _ = sum.Write(meta[:56])
		if err == nil && uint32At(meta[:], 0) == boltMagic && uint64At(meta[:], 56) == sum.Sum64() && uint64At(meta[:], 48) >= latest.transaction {
			latest = boltSnapshot{file, uint32At(meta[:], 8), uint64At(meta[:], 16), uint64At(meta[:], 40), uint64At(meta[:], 48)}
		}
	}
	if latest.file == nil {
		return latest, errBoltLayout
	}
	return latest, nil
}

func (s boltSnapshot) entries(table string, lookups []lookup) (entries []entry, err error) {
	// A damaged or rewritten page shows in an offset that is out of range.
	defer func() {
		if recover() != nil {
			entries, err = nil, errBoltLayout
		}
	}()
	page := s.page(s.root)
	for _, name := range []string{"tables", table, "entries"} {
		bucket := s.find(page, []byte(name))
		if bucket == nil {
			return nil, nil
		}
		// A small bucket has no root, and holds its one page itself.
		if page = bucket[boltUnit:]; uint64At(bucket, 0) != 0 {
			page = s.page(uint64At(bucket, 0))
		}
	}
	entries = make([]entry, len(lookups))
	for i, lookup := range lookups {
		if stored := s.find(page, slices.Concat(lookup.id.caller[:], lookup.id.key[:])); len(stored) >= headerBytes {
			entries[i] = stored
		}
	}
	return entries, nil
}

// page returns a page with those that it overflows into, or nil if it cannot be read.
func (s boltSnapshot) page(number uint64) []byte {
	read := func(count uint64) []byte {
		if number >= s.pages || count > s.pages-number {
			return nil
		}
		page := make([]byte, count*s.pageSize)
		if _, err := s.file.ReadAt(page, int64(number*s.pageSize)); err != nil || uint64At(page, 0) != number {
			return nil
		}
		return page
	}
	page := read(1)
	if page != nil && uint32At(page, 12) > 0 {
		return read(1 + uint32At(page, 12))
	}
	return page
}

// find returns the value of a key in the tree below a page, or nil.
func (s boltSnapshot) find(page, key []byte) []byte {
	for range boltMaxDepth {
		leaf := page[8] == boltLeaf
		// An element has the offset and length of its key, and then a branch's has the
		// number of a page. A leaf's opens with flags, and ends in its value's length.
		element := func(i int) (fields, key, rest []byte) {
			fields = page[boltUnit*(i+1):]
			from := fields
			if leaf {
				fields = fields[4:]
			}
			from = from[uint32At(fields, 0):]
			return fields, from[:uint32At(fields, 4)], from[uint32At(fields, 4):]
		}
		count := int(binary.NativeEndian.Uint16(page[10:]))
		after := sort.Search(count, func(i int) bool {
			_, found, _ := element(i)
			return bytes.Compare(found, key) > 0
		})
		if after == 0 {
			return nil
		}
		fields, found, rest := element(after - 1)
		switch {
		case !leaf:
			page = s.page(uint64At(fields, 8))
		case bytes.Equal(found, key):
			return rest[:uint32At(fields, 8)]
		default:
			return nil
		}
	}
	panic(errBoltLayout)
}

func uint32At(data []byte, offset int) uint64 {
	return uint64(binary.NativeEndian.Uint32(data[offset:]))
}

func uint64At(data []byte, offset int) uint64 { return binary.NativeEndian.Uint64(data[offset:]) }
