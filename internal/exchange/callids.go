package exchange

import (
	"strings"
	"time"

	"toolsift/internal/state"
)

// callIDs remembers the upstream's id of each confirmed call, which the client knows
// by another. An upstream that has stored the call takes its result only under its own.
type callIDs struct{ table *state.Table[string] }

func newCallIDs(store *state.Store) callIDs {
	return callIDs{state.NewTable(store, state.Schema[string]{
		Name: "call_ids", Version: 1, MaxAge: 60 * 24 * time.Hour, MaxBytes: 1 << 20, Size: func(id *string) int { return 100 + len(*id) },
	})}
}

// save keeps the ids of a reply that the client knows as replyID. A yes that is sent
// again gives another reply the same call id. A request that names no reply gets the latest.
func (c callIDs) save(r *request, replyID string, ids map[string]string) {
	for id, own := range ids {
		c.table.Put(r.caller, replyID+"\x00"+id, strings.Clone(own))
		c.table.Put(r.caller, "\x00"+id, strings.Clone(own))
	}
}

// recall returns the upstream's ids for the stored calls that a request has results for.
func (c callIDs) recall(r *request) map[string]string {
	if !r.catalog.Restricted() {
		return nil
	}
	ids := map[string]string{}
	for _, id := range r.wire.FixedIDsWithoutCall() {
		if own, ok := c.table.Get(r.caller, r.wire.Previous+"\x00"+id); ok {
			ids[id] = own
		}
	}
	return ids
}
