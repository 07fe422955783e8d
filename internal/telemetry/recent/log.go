// Package recent owns the memory of the latest requests, from which the admin
// listener explains one of them. It keeps no text of a prompt, a search or a call.
package recent

import (
	"slices"
	"sync"

	"toolsift/internal/catalog"
	"toolsift/internal/telemetry"
)

// Log keeps requests within a number of bytes. Requests with the same Events share a
// queue, and the queue that takes the most memory gives up its oldest. So a flood of
// one kind of request pushes out only its own kind. It is safe for concurrent use.
type Log struct {
	limit int

	mu     sync.Mutex
	queues [allEvents + 1]queue
	bytes  int
}

// queue holds requests, the oldest first. A roster that several have counts once.
type queue struct {
	requests []*Request
	users    map[*catalog.Roster]int
	bytes    int
}

// NewLog returns an empty Log that takes at most so many bytes.
func NewLog(bytes int) *Log { return &Log{limit: bytes} }

// Add keeps a request that has ended, if its route can have tools.
func (l *Log) Add(record *telemetry.Request) {
	if record.Protocol == "" {
		return
	}
	r := newRequest(record, l.limit/4)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bytes += l.queues[r.Events].push(r)
	for l.bytes > l.limit {
		largest := &l.queues[0]
		for i := range l.queues {
			if l.queues[i].bytes > largest.bytes {
				largest = &l.queues[i]
			}
		}
		l.bytes -= largest.pop()
	}
}

// push returns the bytes that r adds.
func (q *queue) push(r *Request) int {
	bytes := r.bytes
	if roster := r.Account.Roster; roster != nil {
		if q.users == nil {
			q.users = map[*catalog.Roster]int{}
		}
		if q.users[roster]++; q.users[roster] == 1 {
			bytes += roster.Bytes
		}
	}
	q.requests = append(q.requests, r)
	q.bytes += bytes
	return bytes
}

// pop drops the oldest request, and returns the bytes that this frees.
func (q *queue) pop() int {
	r := q.requests[0]
	q.requests[0], q.requests = nil, q.requests[1:]
	bytes := r.bytes
	if roster := r.Account.Roster; roster != nil {
		if q.users[roster]--; q.users[roster] == 0 {
			delete(q.users, roster)
			bytes += roster.Bytes
		}
	}
	q.bytes -= bytes
	return bytes
}

// All returns the requests, the latest first. The caller must not change them.
func (l *Log) All() []*Request {
	var all []*Request
	l.mu.Lock()
	for i := range l.queues {
		all = append(all, l.queues[i].requests...)
	}
	l.mu.Unlock()
	slices.SortFunc(all, func(a, b *Request) int { return b.Start.Compare(a.Start) })
	return all
}
