package compare

import (
	"context"
	"slices"
	"strings"
	"sync"

	"toolsift/cmd/proxy/internal/eval"
	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

// Observer takes from the proxy's records what its replies hide. The zero value is ready to use.
type Observer struct {
	// mailboxes holds a channel of one observation for each request id. Whichever
	// comes first, the record or the reply, makes it.
	mailboxes sync.Map
}

// observation is what the proxy did for one request.
type observation struct {
	filtered          bool
	offered           []string // These are the routed tools of the first round, if that was filtered.
	searches, repairs int
	usage             rewrite.Usage // It sums all rounds.
}

// Record takes the record of a request that has ended.
func (o *Observer) Record(r *telemetry.Request) {
	seen := observation{filtered: r.Reason != "" && r.Sent < r.Received, searches: r.Searches, repairs: r.Repairs}
	for _, name := range r.Offered {
		seen.offered = append(seen.offered, strings.Clone(name))
	}
	for _, attempt := range r.Attempts {
		seen.usage.Input += attempt.Usage.Input
		seen.usage.CacheRead += attempt.Usage.CacheRead
		seen.usage.Output += attempt.Usage.Output
	}
	o.mailbox(strings.Clone(r.ID)) <- seen
}

// await returns the observation of a request, which may come a moment after its reply.
func (o *Observer) await(ctx context.Context, id string) (observation, bool) {
	if id == "" {
		return observation{}, false
	}
	select {
	case seen := <-o.mailbox(id):
		return seen, true
	case <-ctx.Done():
		return observation{}, false
	}
}

func (o *Observer) mailbox(id string) chan observation {
	mailbox, _ := o.mailboxes.LoadOrStore(id, make(chan observation, 1))
	return mailbox.(chan observation)
}

func (o observation) hidden(labelled eval.Case) Hidden {
	offered := func(name string) bool { return slices.Contains(o.offered, name) }
	missed := o.filtered && len(labelled.Expect) > 0 && !labelled.AlwaysSent && !slices.ContainsFunc(labelled.Expect, offered)
	return Hidden{Filtered: o.filtered, Missed: missed, Searches: o.searches, Repairs: o.repairs}
}
