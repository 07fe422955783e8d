// Package trace owns the JSON Lines record of routing decisions: its format,
// a writer that never holds up a request, and a reader.
package trace

import (
	"time"

	"toolsift/internal/catalog/agent"
	"toolsift/internal/model/money"
	"toolsift/internal/telemetry/control"
	"toolsift/routing"
)

// Version is the version of the format. Every line carries it.
const Version = 1

// Record is what happened to one request. It names a tool that has a namespace
// as namespace.name.
type Record struct {
	Time         time.Time `json:"time"`
	ID           string    `json:"id"`
	Tenant       string    `json:"tenant,omitempty"`
	Upstream     string    `json:"upstream,omitempty"`
	Model        string    `json:"model"`
	Protocol     string    `json:"protocol"`
	Mode         string    `json:"mode"`
	Catalog      *Catalog  `json:"-"`
	Conversation string    `json:"conversation,omitempty"`

	// Evidence says how sure the ranker was.
	Evidence string `json:"evidence,omitempty"`
	// Degraded says why keywords had to rank the request alone.
	Degraded string `json:"degraded,omitempty"`
	// Candidates holds the best tools of each layer, and every called tool
	// that any layer scored.
	Candidates []Candidate `json:"candidates,omitempty"`
	// Plan is the planner's reason for what it sent.
	Plan string `json:"plan,omitempty"`
	// Sent names the tools of the first try; in shadow mode, those that would
	// have been sent. With SentAll, which stands for the whole catalog, it is empty.
	Sent    []string `json:"sent,omitempty"`
	SentAll bool     `json:"sent_all,omitempty"`
	// Own says why each of the application's own tools was sent. Those are not
	// routed, so Catalog and Sent need not name them.
	Own map[string]agent.Reason `json:"own,omitempty"`

	Called   []Call   `json:"called,omitempty"`
	Searches []Search `json:"searches,omitempty"`
	Repairs  []Repair `json:"repairs,omitempty"`
	// Lacked names the tools that were not sent, that the model said it lacked, and that it did not call.
	Lacked []string `json:"lacked,omitempty"`

	// Correction is set if the request ends with a user's message that corrects
	// the model. Followed then names the calls of the turn before it.
	Correction bool     `json:"correction,omitempty"`
	Followed   []string `json:"followed,omitempty"`

	// Cost was billed over all rounds, and CostWithout is the estimate without
	// toolsift. Both count in ordinary input tokens. In shadow mode Cost is the
	// estimate, and CostWithout was billed.
	Cost        float64 `json:"cost"`
	CostWithout float64 `json:"cost_without"`
	// Price turns those costs into money. It is absent if the model had no price.
	Price money.Price `json:"price,omitzero"`
	// Group is absent unless the request counts in the comparison with the control group.
	// A request of that group has its cost only there.
	Group *control.Step `json:"group,omitempty"`

	// Messages is the conversation, oldest first. Only a trace with text keeps
	// it, and then only the latest words of the user and the assistant.
	Messages []Message `json:"messages,omitempty"`
}

// Catalog is a set of tools that requests refer to. A file holds it once; the
// descriptions and schemas only in a trace with text.
type Catalog struct {
	ID    string
	Tools []routing.Tool
}

// Candidate is one tool's standing in each layer of the ranking.
type Candidate struct {
	Name       string   `json:"name"`
	Keywords   Standing `json:"keywords,omitzero"`
	Embeddings Standing `json:"embeddings,omitzero"`
	Final      Standing `json:"final,omitzero"`
	Picked     bool     `json:"picked,omitempty"` // by the ranker; the planner has the last word
}

// Standing is a place in one layer. It is zero if the layer did not score the tool.
type Standing struct {
	Score float32 `json:"score"`
	Rank  int     `json:"rank"` // from 1
}

// Call is a call by the model to a tool that the client declared.
type Call struct {
	Name string `json:"name"`
	Sent bool   `json:"sent"` // on the first try
	// Invalid is set if every call of the tool in this request had a fault.
	Invalid bool `json:"invalid,omitempty"`
}

// Search is a call to find_tools.
type Search struct {
	Query string   `json:"query,omitempty"` // kept only in a trace with text
	Found []string `json:"found,omitempty"`
}

// Repair is one fault that the guard found in a call.
type Repair struct {
	Tool      string `json:"tool"` // empty if the client did not declare it
	Fault     string `json:"fault"`
	Parameter string `json:"parameter,omitempty"`
}

// Message is the text of one turn.
type Message struct {
	Role    string `json:"role"` // "user" or "assistant"; others are not kept
	Content string `json:"content"`
}

// line is one line of a file: a catalog's tools, or a request that used them.
type line struct {
	Version   int          `json:"v"`
	CatalogID string       `json:"catalog,omitempty"`
	Tools     []definition `json:"tools,omitempty"`
	*Record
}

type definition struct {
	Name        string `json:"name"`
	Namespace   string `json:"namespace,omitempty"`
	Description string `json:"description,omitempty"`
	Schema      string `json:"schema,omitempty"`
}
