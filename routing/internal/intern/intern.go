// Package intern shares immutable values that were made from the same content.
// A table keeps no value alive, so whoever bounds the users of the values
// bounds the table.
package intern

import (
	"runtime"
	"sync"
	"weak"
)

// Table finds values by a key for as long as something else refers to them.
// The zero value is empty. It is safe for concurrent use.
type Table[K comparable, V any] struct {
	mu    sync.Mutex
	byKey map[K]weak.Pointer[V]
}

// Get returns the value of key, and calls build if there is none. Goroutines
// that race may each call build, and all get the same value.
func (t *Table[K, V]) Get(key K, build func() *V) *V {
	t.mu.Lock()
	known := t.byKey[key].Value()
	t.mu.Unlock()
	if known != nil {
		return known
	}
	return t.add(key, build())
}

func (t *Table[K, V]) add(key K, value *V) *V {
	t.mu.Lock()
	defer t.mu.Unlock()
	if first := t.byKey[key].Value(); first != nil {
		return first
	}
	if t.byKey == nil {
		t.byKey = map[K]weak.Pointer[V]{}
	}
	t.byKey[key] = weak.Make(value)
	// The cleanup holds the table weakly, because the table's owner may hold the value.
	runtime.AddCleanup(value, func(owner weak.Pointer[Table[K, V]]) {
		if t := owner.Value(); t != nil {
			t.forget(key)
		}
	}, weak.Make(t))
	return value
}

func (t *Table[K, V]) forget(key K) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKey[key].Value() == nil {
		delete(t.byKey, key)
	}
}
