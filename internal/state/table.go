package state

import "time"

// Schema describes a table of values of type V.
//
// Values are stored as CBOR. Unexported fields, and those tagged `cbor:"-"`,
// are kept in memory only.
type Schema[V any] struct {
	// Name and Version identify the stored table. Raise the version when old
	// values would be misread, and add a migration.
	Name    string
	Version int
	// Migrations convert the records of older versions, the latest first. The old
	// records remain, for a rollback, until they expire.
	Migrations []Migration[V]

	// MaxAge is how long a record is kept after it was last read or written.
	MaxAge time.Duration
	// MaxBytes bounds the table in memory. The backend keeps sixteen times as
	// much. A value of more than a quarter of MaxBytes is not kept.
	MaxBytes int
	// Size returns about how much memory a value keeps alive.
	Size func(*V) int

	// Batched is for records that are large or that change all the time. They
	// are written, and read again, only every few seconds.
	// A function that is given to Update is kept until then, and can be called
	// again from another goroutine, so it must own all that it refers to.
	Batched bool
}

const (
	storedFactor  = 16
	batchInterval = 5 * time.Second
)

// Table holds records of one kind, by caller and key. No caller sees another's
// records. It is safe for concurrent use.
//
// Values that are replaced whole use Get, GetAll, Put and Commit, and must not
// be modified once they are in the table. Values that change in place use View
// and Update.
//
// While processes share the backend, and unless the table is batched, every read
// checks for a newer value and every change is written before the call returns,
// so that the next request sees it in any process. A process that is alone on a
// file waits only for Commit, and for records that it has not read lately.
type Table[V any] struct {
	schema Schema[V]
	cache  *cache[V]
	syncer *syncer[V]
}

// NewTable returns the store's table with the schema's name and version, and
// makes it if this is its first use.
func NewTable[V any](store *Store, schema Schema[V]) *Table[V] {
	name := tableName(schema.Name, schema.Version)
	store.mu.Lock()
	defer store.mu.Unlock()
	if store.tables[name] == nil {
		store.tables[name] = &syncer[V]{
			store:  store,
			schema: schema,
			bounds: bounds{name: name, maxAge: schema.MaxAge, maxBytes: storedFactor * schema.MaxBytes},
			cache:  newCache[V](schema.MaxBytes),
		}
	}
	syncer := store.tables[name].(*syncer[V])
	return &Table[V]{schema: syncer.schema, cache: syncer.cache, syncer: syncer}
}

// Get returns the value of a key. While the store fails, a record that is not
// in memory counts as absent. GetAll tells the two apart.
func (t *Table[V]) Get(caller, key string) (value V, found bool) {
	found = t.View(caller, key, func(v *V) { value = *v })
	return value, found
}

// Peek is like Get, but never asks the backend. So it finds only what is in
// memory, and nothing while other processes may have a newer value.
func (t *Table[V]) Peek(caller, key string) (value V, found bool) {
	if !t.syncer.writesThrough() {
		found = t.view(t.cache.get(id{hash(caller), hash(key)}), func(v *V) { value = *v })
	}
	return value, found
}

// GetAll returns the values of those keys that have one, with one read of the
// backend for all. If the backend does not answer it returns the values that are
// in memory, and an error to say that the others are unknown rather than absent.
func (t *Table[V]) GetAll(caller string, keys []string) (map[string]V, error) {
	ids := make([]id, len(keys))
	callerHash := hash(caller)
	for i, key := range keys {
		ids[i] = id{callerHash, hash(key)}
	}
	records := make([]*record[V], len(keys))
	err := t.syncer.find(ids, records)
	values := map[string]V{}
	for i, r := range records {
		t.view(r, func(v *V) { values[keys[i]] = *v })
	}
	return values, err
}

// AwaitAll is like GetAll, for records that are worth a wait. If the backend has
// only just stopped answering, it waits a few seconds for it.
func (t *Table[V]) AwaitAll(caller string, keys []string) (values map[string]V, err error) {
	err = t.syncer.store.health.outlastStall(func() error {
		values, err = t.GetAll(caller, keys)
		return err
	})
	return values, err
}

// View calls read with the value of a key, if it has one, and reports whether
// it has. The function must not change the value, keep it, or use the table.
func (t *Table[V]) View(caller, key string, read func(*V)) bool {
	return t.view(t.find(id{hash(caller), hash(key)}), read)
}

// Put sets the value of a key.
func (t *Table[V]) Put(caller, key string, value V) {
	r := t.replace(id{hash(caller), hash(key)}, value)
	if t.syncer.writesThrough() {
		_ = t.syncer.save(r) // The store has logged the failure, and will write the record later.
	}
}

// Commit is like Put, but returns only when other processes can read the value
// and the table's earlier ones, and they would survive this one being killed. It
// waits as AwaitAll does. After an error the value is in memory, and is written
// when the store recovers. With a memory store it does no more than Put.
func (t *Table[V]) Commit(caller, key string, value V) error {
	r := t.replace(id{hash(caller), hash(key)}, value)
	return t.syncer.store.health.outlastStall(func() error { return t.syncer.save(r) })
}

// Update calls change with the value of a key, or with the zero value if it has
// none. The function must not keep the value or use the table. If another
// replica changes the record first, the function is called again with the
// newer value: before Update returns, unless the table is batched. A table
// that is not batched gives up, and loses the change, if others keep winning.
func (t *Table[V]) Update(caller, key string, change func(*V)) {
	id := id{hash(caller), hash(key)}
	r := t.find(id)
	if r == nil {
		r = t.cache.getOrAdd(id)
	}
	through := t.syncer.writesThrough()
	t.update(r, change, through || t.schema.Batched && t.syncer.store.backend != nil)
	if through && t.syncer.save(r) != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.replays = nil // The function must not be called after Update has returned.
	}
}

// find returns a record, or nil.
func (t *Table[V]) find(key id) *record[V] {
	var found [1]*record[V]
	// The store logs a failure.
	if err := t.syncer.find([]id{key}, found[:]); err == nil && found[0] == nil && t.syncer.store.backend != nil {
		t.syncer.noteAbsent(key)
	}
	return found[0]
}

func (t *Table[V]) view(r *record[V], read func(*V)) bool {
	if r == nil {
		return false
	}
	now := time.Now().UnixMicro()
	t.renew(r, now)
	r.mu.RLock()
	defer r.mu.RUnlock()
	if !r.live(now) {
		return false
	}
	read(&r.value)
	return true
}

// renew postpones the expiry of a record that is being read. That costs a
// write, so it is done only once in a while.
func (t *Table[V]) renew(r *record[V], now int64) {
	expires := now + t.schema.MaxAge.Microseconds()
	interval := min(t.schema.MaxAge/16, time.Hour).Microseconds()
	r.mu.RLock()
	due := r.live(now) && expires-r.expires > interval
	r.mu.RUnlock()
	if !due {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expires = expires
	t.syncer.schedule(r)
}

func (t *Table[V]) replace(id id, value V) *record[V] {
	r := t.cache.getOrAdd(id)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.value, r.replays = value, nil
	t.changed(r, time.Now().UnixMicro())
	r.replacedAt = r.changes
	return r
}

// update changes a record. With keep, the change is kept in case of a conflict.
func (t *Table[V]) update(r *record[V], change func(*V), keep bool) {
	now := time.Now().UnixMicro()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.live(now) {
		r.value = *new(V)
	}
	change(&r.value)
	t.changed(r, now)
	if keep && len(r.replays) < maxReplays {
		r.replays = append(r.replays, replay[V]{r.changes, change})
	}
}

// changed accounts for a change to a record, which must be locked.
func (t *Table[V]) changed(r *record[V], now int64) {
	r.changes++
	r.expires = now + t.schema.MaxAge.Microseconds()
	t.syncer.resize(r)
	t.syncer.schedule(r)
}
