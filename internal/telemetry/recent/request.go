package recent

import (
	"cmp"
	"slices"
	"unsafe"

	"toolsift/internal/catalog"
	"toolsift/internal/guard"
	"toolsift/internal/plan"
	"toolsift/internal/telemetry"
)

// Events is a set of the things that make a request worth asking about.
type Events uint8

// The events.
const (
	// Miss says that the model searched for a tool, or wanted one that the first round lacked.
	Miss Events = 1 << iota
	// Repair says that a call was invalid, or that the model was asked again.
	Repair
	// Refusal says that policy refused a call or a demand for a tool, or that the upstream refuses a tool.
	Refusal

	allEvents = Miss | Repair | Refusal
)

// These bound the lists of one request.
const (
	maxItems  = 100
	maxFaults = 10
)

// Request is what is kept of a request's record. It shares no memory with the request.
type Request struct {
	telemetry.Request
	Events Events
	// MoreCalls counts the calls that are not kept.
	MoreCalls int

	bytes int // It leaves out the roster, which requests share.
}

// newRequest copies the fields that hold no text of the conversation, and no others.
// It keeps the account of the tools only if that is within limit.
func newRequest(from *telemetry.Request, limit int) *Request {
	r := &Request{Events: eventsOf(from), MoreCalls: max(len(from.Calls)-maxItems, 0), bytes: int(unsafe.Sizeof(Request{})) + 128}
	r.Request = telemetry.Request{
		ID: from.ID, Start: from.Start, Duration: from.Duration, Shadow: from.Shadow, Protocol: from.Protocol,
		Model: r.keep(from.Model), Tenant: from.Tenant, Upstream: from.Upstream,
		Status: from.Status, Outcome: from.Outcome, Code: r.keep(from.Code), NotAnalyzed: from.NotAnalyzed,
		Received: from.Received, Sent: from.Sent, Reason: from.Reason, Degraded: from.Degraded, ReasoningLost: from.ReasoningLost,
		Lacked: r.keepAll(from.Lacked), Adapted: r.keepAll(from.Adapted), LeftOut: r.keepAll(from.LeftOut), Recoveries: r.keepAll(from.Recoveries),
		Attempts: keepList(r, from.Attempts, maxItems), Calls: keepList(r, from.Calls, maxItems),
	}
	tools := 0
	for i := range r.Attempts {
		attempt := &r.Attempts[i]
		attempt.Error = r.keep(attempt.Error)
		tools += attempt.Round.Bytes()
	}
	for i := range r.Calls {
		call := &r.Calls[i]
		call.Tool, call.ForbiddenTool = r.keep(call.Tool), r.keep(call.ForbiddenTool)
		call.Mends, call.Faults = keepList(r, call.Mends, maxItems), keepList(r, call.Faults, maxFaults)
		for j, fault := range call.Faults {
			call.Faults[j] = guard.Fault{Kind: fault.Kind, Parameter: r.keep(fault.Parameter)} // A message may quote values.
		}
	}
	if account := from.Account; account.Roster != nil && account.Roster.Bytes+account.Bytes()+tools <= limit {
		r.Account = account
		r.bytes += account.Bytes() + tools
	} else {
		for i := range r.Attempts {
			r.Attempts[i].Round = plan.Round{}
		}
	}
	return r
}

func eventsOf(r *telemetry.Request) (events Events) {
	note := func(event Events, happened bool) {
		if happened {
			events |= event
		}
	}
	note(Miss, r.Searches+len(r.Lacked) > 0)
	note(Repair, r.Repairs > 0 || r.Outcome == telemetry.Rejected)
	note(Refusal, len(r.LeftOut) > 0 || r.Code == telemetry.ToolForbidden)
	for _, call := range r.Calls {
		note(Miss, call.Missed)
		note(Repair, len(call.Faults) > 0)
		note(Refusal, call.Forbidden)
	}
	return events
}

// Tools names, each once, the tools that one of the request's events concerns,
// or with no event those that were called.
func (r *Request) Tools(event Events) []string {
	names := slices.Clone(map[Events][]string{Miss: r.Lacked, Refusal: r.LeftOut}[event])
	for _, call := range r.Calls {
		concerns := event == 0 || event == Miss && call.Missed || event == Repair && len(call.Faults) > 0 || event == Refusal && call.Forbidden
		if name := cmp.Or(call.Tool, call.ForbiddenTool); concerns && name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (r *Request) keep(name string) string {
	name = catalog.KeptName(name)
	r.bytes += len(name) + 8 // An allocation is rounded up.
	return name
}

func (r *Request) keepAll(names []string) []string {
	names = keepList(r, names, maxItems)
	for i, name := range names {
		names[i] = r.keep(name)
	}
	return names
}

// keepList returns a shallow copy of the first items of a list.
func keepList[T any](r *Request, list []T, most int) []T {
	if len(list) == 0 {
		return nil
	}
	list = slices.Clone(list[:min(len(list), most)])
	r.bytes += cap(list) * int(unsafe.Sizeof(list[0]))
	return list
}
