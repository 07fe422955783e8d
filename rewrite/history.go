package rewrite

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/dgraph-io/ristretto/v2"
	"github.com/tidwall/gjson"

	"toolsift/rewrite/internal/rawjson"
)

// An agent sends its whole history on every step. A history is therefore read in runs of
// entries, and a run that the caller has sent before is only compared with its bytes. A run
// means the same wherever it stands, so an edit or a branch costs just the runs that it changes.
const (
	// minRunBytes is the least that a cached run has. It is found by a hash of so many bytes.
	minRunBytes = 4 << 10
	// runLifetime bounds how long the text of a conversation stays in memory.
	runLifetime = 30 * time.Minute
	// bytesPerValue is about what a JSON value takes once it is read, beside its text.
	bytesPerValue = 128
)

// HistoryCache keeps the runs that have been read. It is safe for concurrent use.
type HistoryCache struct {
	runs *ristretto.Cache[uint64, *run]
	seed maphash.Seed
}

// NewHistoryCache returns a cache of at most maxBytes, which must be positive. The caller must close it.
func NewHistoryCache(maxBytes int64) *HistoryCache {
	runs, err := ristretto.NewCache(&ristretto.Config[uint64, *run]{NumCounters: 1 << 17, MaxCost: maxBytes, BufferItems: 64})
	if err != nil {
		panic(err) // Only a size of zero is refused.
	}
	return &HistoryCache{runs: runs, seed: maphash.MakeSeed()}
}

// Close releases the cache.
func (c *HistoryCache) Close() { c.runs.Close() }

// runScope is whose a run is, and all that its reading depends on beside its bytes.
type runScope struct {
	caller, protocol string
	depth, tools     int
}

// run is consecutive entries of a history. It does not change once it has been read.
type run struct {
	rawjson.Run
	scope runScope

	texts   []string // the JSON of each entry
	entries any      // what the protocol has read of each, as a slice; nil until then
	changes []toolChange
}

// historyReader reads the history of one request.
type historyReader struct {
	cache *HistoryCache // It may be nil.
	scope runScope
	runs  []*run
}

// cut returns the history that opens text and the number of its commas, or nil if it has no runs.
func (h *historyReader) cut(text string) (rawjson.Pieces, int) {
	var runs []*run
	array, commas := rawjson.CutArray(text, func(rest string) (rawjson.Run, bool) {
		next, ok := h.recall(rest)
		if !ok {
			next = &run{scope: h.scope}
			next.Run, ok = rawjson.ScanRun(rest, h.scope.depth-2, minRunBytes) // The body and the array are two levels.
		}
		runs = append(runs, next)
		return next.Run, ok
	})
	if array != nil {
		h.runs = runs
	}
	return array, commas
}

func (h *historyReader) key(text string) uint64 {
	return maphash.Comparable(h.cache.seed, struct {
		runScope
		opening string
	}{h.scope, text[:minRunBytes]})
}

// recall returns the cached run that opens text.
func (h *historyReader) recall(text string) (*run, bool) {
	if h.cache == nil || len(text) < minRunBytes {
		return nil, false
	}
	known, ok := h.cache.runs.Get(h.key(text))
	return known, ok && known.scope == h.scope && strings.HasPrefix(text, known.Text())
}

// remember caches a run that has been read. It must end in an object, since
// the bytes of a number may be only the start of another.
func (h *historyReader) remember(r *run) {
	if text := r.Text(); h.cache != nil && len(text) >= minRunBytes && strings.HasSuffix(text, "}") {
		cost := 2*len(text) + bytesPerValue*(r.Values+r.Len+len(r.changes))
		h.cache.runs.SetWithTTL(h.key(text), r, int64(cost), runLifetime)
	}
}

// ReadHistory is the one loop over a history, in any protocol. read says what an entry
// means, and gives changes each piece of it that may change tools. add then puts that into
// the request. Requests share what read returns, so it must depend on the entry alone, and
// nothing may change it.
func ReadHistory[E any](r *RequestReader, read func(entry gjson.Result, changes ChangeFilter) E, add func(E)) {
	key := r.Protocol.HistoryKey()
	isArray := r.Body.IsArray(key)
	if isArray {
		r.History = []string{}
	}
	if len(r.history.runs) == 0 {
		for _, entry := range r.Body.Get(key).ForEach {
			add(read(entry, r.Changes()))
			if r.Entries++; isArray {
				r.History = append(r.History, entry.Raw)
			}
		}
		return
	}
	entries := 0
	for _, run := range r.history.runs {
		entries += run.Len
	}
	r.History, r.Messages = slices.Grow(r.History, entries), slices.Grow(r.Messages, entries)
	for i, run := range r.history.runs {
		if run.entries == nil {
			readRun(run, read)
			r.history.remember(run)
		}
		for _, change := range run.changes {
			r.inline.note(change)
		}
		for _, entry := range run.entries.([]E) {
			add(entry)
			r.Entries++
		}
		r.History = append(r.History, run.texts...)
		r.history.runs[i] = nil // What the cache does not keep can go.
	}
}

func readRun[E any](r *run, read func(gjson.Result, ChangeFilter) E) {
	changes := ChangeFilter{maxTools: r.scope.tools, keep: func(change toolChange) bool {
		r.changes = append(r.changes, change)
		return true
	}}
	entries := make([]E, 0, r.Len)
	r.texts = make([]string, 0, r.Len)
	for _, entry := range gjson.Parse(r.Array).ForEach {
		r.texts, entries = append(r.texts, entry.Raw), append(entries, read(entry, changes))
	}
	r.entries = entries
}
