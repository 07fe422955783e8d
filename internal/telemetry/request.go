// Package telemetry owns what operators see of each request: its log line and
// its share of the metrics. Neither holds a prompt, an argument or a key.
package telemetry

import (
	"time"

	"toolsift/internal/guard"
	"toolsift/internal/model/money"
	"toolsift/internal/plan"
	"toolsift/internal/plan/ledger"
	"toolsift/internal/telemetry/control"
	"toolsift/rewrite"
	"toolsift/routing"
)

// Outcome is how a request ended.
type Outcome string

// The outcomes.
const (
	Answered       Outcome = "answered"
	Relayed        Outcome = "relayed"         // passed through, with no tools to look at
	Withheld       Outcome = "withheld"        // the user was asked to confirm a call
	Rejected       Outcome = "rejected"        // repair was exhausted
	Refused        Outcome = "refused"         // by toolsift, before the upstream saw it
	UpstreamFailed Outcome = "upstream_failed" // it answered with an error, broke off or was not reached
	Cancelled      Outcome = "cancelled"       // the client left, or toolsift stopped
	Panicked       Outcome = "panicked"
)

// ToolForbidden is the Code of a request that demands a tool which policy keeps from it.
const ToolForbidden = "tool_forbidden"

// Skip is a reason why shadow mode has not analyzed a request.
type Skip string

// The reasons to skip.
const (
	// TooLarge says that a copy would have passed limits.body_bytes or limits.in_flight_bytes.
	TooLarge Skip = "too_large"
	// QueueFull says that requests came faster than they could be analyzed.
	QueueFull Skip = "queue_full"
	// Unreadable says that toolsift would have refused the request, or could not read its reply.
	Unreadable Skip = "unreadable"
)

// ReasoningLoss is how a model came to lack earlier reasoning.
type ReasoningLoss string

// The losses.
const (
	ReasoningRefused  ReasoningLoss = "refused"         // the upstream refused it, so toolsift left it out
	ReasoningWithheld ReasoningLoss = "withheld"        // the upstream reported that it left it out
	ReasoningUnbound  ReasoningLoss = "prompt_changed"  // toolsift had to change the prompt that it is bound to
	ReasoningUnknown  ReasoningLoss = "unknown_history" // nothing is remembered of its prompt, and the upstream does not say what it left out
	ReasoningHidden   ReasoningLoss = "hidden_round"    // this reply's reasoning is bound to turns that the client does not get
)

// Request is what happened to one request. Its strings may point into the
// request's body, so whoever keeps one clones it.
type Request struct {
	ID       string
	Start    time.Time
	Duration time.Duration
	Shadow   bool // It is set if shadow mode has relayed the request, and the record says what enforcing would have done.
	Method   string
	Path     string
	Protocol string // empty for a route that has no tools
	Provider string // the vendor of that route's API, as OpenTelemetry names it
	Model    string
	Tenant   string
	Upstream string // It is the upstream's name, and empty for the one at the root.

	UpstreamHost string
	UpstreamPort int
	// TraceParent and TraceState are the client's W3C Trace Context headers.
	TraceParent, TraceState string

	Status  int
	Outcome Outcome
	Error   string
	// Code is that of the Error. Unlike a message, it quotes nothing.
	Code string
	// Hint names a setting that may avoid the Error.
	Hint string
	// NotAnalyzed is set if shadow mode has left the request out of its figures.
	NotAnalyzed Skip

	// Received counts the client's tools, and Sent those in the first round. In
	// shadow mode, Sent and Reason say what would have happened.
	Received, Sent int
	Reason         plan.Reason
	// Account says why each tool was sent or held back. Its Roster is nil if none was planned.
	Account plan.Account
	// Degraded says why keywords had to rank the request alone.
	Degraded routing.Degradation
	// Lacked names the tools that were not sent, that the model said it lacked, and that it did not call.
	Lacked []string
	// Offered names the tools of the first round, unless that had them all.
	Offered []string
	// Adapted names the tools that the upstream got in another form, and LeftOut those that it refuses in every form.
	Adapted, LeftOut []string

	Rounds, Searches, Repairs int
	// Attempts are the requests that toolsift made of the model.
	Attempts []Attempt
	// Recoveries lists the upstream errors that another try was made for.
	Recoveries []string
	// ReasoningLost is set if the model lacked some of its earlier reasoning.
	ReasoningLost ReasoningLoss
	// Calls are the model's calls of the client's tools, over all rounds.
	Calls []Call
	// InvalidHistory counts the calls in the incoming history that break their schema.
	InvalidHistory int
	Bill           ledger.Bill
	Price          money.Price
	// Group is nil unless the request counts in the comparison with the control group.
	Group *control.Step
}

// Cost returns what the request cost with and without toolsift.
func (r *Request) Cost() money.Entry {
	return money.NewEntry(r.Model, r.Upstream, r.Tenant, r.Price, r.Bill.With.Cost, r.Bill.Without.Cost)
}

// Attempt is one request to the upstream, and its whole reply.
type Attempt struct {
	Purpose    Purpose
	Start, End time.Time
	Tools      int // It counts the client's tools that were sent.
	Round      plan.Round
	Usage      rewrite.Usage
	Error      string // It is the error's code, or empty if the model answered.
}

// Purpose is why an attempt was made.
type Purpose string

// The purposes.
const (
	FirstRound  Purpose = "first"
	SearchRound Purpose = "search"
	RepairRound Purpose = "repair"
	Retry       Purpose = "retry" // The attempt before it failed.
)

// Call is one call by the model.
type Call struct {
	Tool      string // empty if the client declared no such tool
	Missed    bool   // its tool was not in the first round
	Repeat    bool   // an earlier call of this request had the same tool
	Unchecked bool   // its schema cannot be compiled
	Attempt   int    // the one of Request.Attempts that made it
	// Forbidden is set if policy refuses the call. Tool is then empty, and
	// ForbiddenTool names the declared tool that the call means, if there is one.
	Forbidden     bool
	ForbiddenTool string
	Mends         []guard.Mend
	Faults        []guard.Fault
}
