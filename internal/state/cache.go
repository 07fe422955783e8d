package state

import (
	"container/list"
	"maps"
	"slices"
	"sync"
)

// recordOverhead is about what a record takes in memory beside its value, if it
// is its caller's only one.
const recordOverhead = 640

// cache holds a table's records in memory, within a number of bytes, and knows
// which of them are still to be written. It is safe for concurrent use.
//
// When it is full it evicts the least recently used record. A caller that holds
// more than half of the bytes loses its own instead, so no caller can evict all
// the records of the others. The backends follow the same rule.
type cache[V any] struct {
	maxBytes int

	mu      sync.Mutex
	slots   map[id]*slot[V]
	all     queue
	callers map[digest]*queue
	dirty   map[*record[V]]struct{}
}

// queue lists slots from the least to the most recently used, and sums their bytes.
type queue struct {
	slots list.List
	bytes int
}

// slot is a record's place in the cache.
type slot[V any] struct {
	record          record[V]
	bytes           int
	inAll, inCaller *list.Element
}

func newCache[V any](maxBytes int) *cache[V] {
	return &cache[V]{maxBytes: maxBytes, slots: map[id]*slot[V]{}, callers: map[digest]*queue{}, dirty: map[*record[V]]struct{}{}}
}

// get returns a record, or nil.
func (c *cache[V]) get(id id) *record[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.slots[id]
	if s == nil {
		return nil
	}
	c.markUsed(s)
	return &s.record
}

// getOrAdd returns a record, which has no value and no size yet if it is new.
func (c *cache[V]) getOrAdd(id id) *record[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.slots[id]; s != nil {
		c.markUsed(s)
		return &s.record
	}
	caller := c.callers[id.caller]
	if caller == nil {
		caller = new(queue)
		c.callers[id.caller] = caller
	}
	s := &slot[V]{record: record[V]{id: id}}
	s.inAll, s.inCaller = c.all.slots.PushBack(s), caller.slots.PushBack(s)
	c.slots[id] = s
	return &s.record
}

// resize sets the size of a record's value, and evicts records to make room.
// It removes a record that would displace much of the rest, and reports
// whether the record was small enough to keep.
func (c *cache[V]) resize(r *record[V], valueBytes int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.slotOf(r)
	if s == nil {
		return true
	}
	if valueBytes > c.maxBytes/4 {
		c.remove(s)
		return false
	}
	caller := c.callers[r.id.caller]
	growth := valueBytes + recordOverhead - s.bytes
	s.bytes += growth
	caller.bytes += growth
	c.all.bytes += growth
	for c.all.bytes > c.maxBytes {
		victims := &c.all
		if caller.bytes > c.maxBytes/2 {
			victims = caller
		}
		c.remove(victims.slots.Front().Value.(*slot[V]))
	}
	return true
}

// markDirty queues records for the next flush, unless they have been evicted.
func (c *cache[V]) markDirty(records ...*record[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range records {
		if c.slotOf(r) != nil {
			c.dirty[r] = struct{}{}
		}
	}
}

// takeDirty returns the records that are to be written, and empties that queue.
func (c *cache[V]) takeDirty() []*record[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	records := slices.Collect(maps.Keys(c.dirty))
	clear(c.dirty)
	return records
}

// slotOf returns the slot of a record, or nil if the record has been evicted.
func (c *cache[V]) slotOf(r *record[V]) *slot[V] {
	if s := c.slots[r.id]; s != nil && &s.record == r {
		return s
	}
	return nil
}

func (c *cache[V]) markUsed(s *slot[V]) {
	c.all.slots.MoveToBack(s.inAll)
	c.callers[s.record.id.caller].slots.MoveToBack(s.inCaller)
}

func (c *cache[V]) remove(s *slot[V]) {
	id := s.record.id
	caller := c.callers[id.caller]
	caller.slots.Remove(s.inCaller)
	caller.bytes -= s.bytes
	if caller.slots.Len() == 0 {
		delete(c.callers, id.caller)
	}
	c.all.slots.Remove(s.inAll)
	c.all.bytes -= s.bytes
	delete(c.slots, id)
	delete(c.dirty, &s.record)
}
