package rewrite

import (
	"net/http"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/internal/rawjson"
)

// Edit is how an upstream request differs from the client's. The zero value
// changes nothing.
type Edit struct {
	// Keep says which of Toolset.Tools to send; nil keeps them all.
	Keep []bool
	// Order has the positions of Toolset.Tools in the order in which they are sent; nil is the client's.
	Order []int
	// Adapter, if set, changes definitions and calls after every other edit.
	Adapter Adapter
	// Flatten asks for plain functions and text in place of the protocol's own schemes. It follows Adapter.
	Flatten bool
	// Describe adds text to the descriptions of tools, by position.
	Describe map[int]string
	// SearchTool is declared ahead of the client's tools, where a provider's cache
	// keeps it whatever follows.
	SearchTool *Definition
	// Late, if set, holds some of the kept tools back from the start of the prompt.
	Late *LateTools
	// Forbidden removes tools from Inline, and every reference to them from the
	// history and from other tools.
	Forbidden func(Tool) bool
	// Instruction is added to the system prompt.
	Instruction string
	// AskUsage requests usage for a stream that would carry none.
	AskUsage bool

	// Hidden turns are appended to the conversation. A request that has them
	// asks for a single choice.
	Hidden []Answer

	// DropReasoning removes the reasoning from this many entries at the start
	// of the history, which includes the hidden turns.
	DropReasoning int
	// DropMismatched asks the upstream to ignore the reasoning that no longer fits its
	// history, also in the part of a thread that only the upstream holds.
	DropMismatched bool
	// DropCredit removes the request's Credit, which holds only for a body that
	// cannot be written again. Hidden turns do that too.
	DropCredit bool
	// DropItems removes the items with these ids from the history.
	DropItems map[string]bool
	// Notes are the texts, by id, of the notes that the history refers to. The
	// upstream never had those. One without a text is left out.
	Notes map[string]string
	// Previous, if set, replaces Request.Previous.
	Previous string
	// CallsWithoutResult are the calls in the Previous reply that the client never saw.
	// Each gets a result saying that it did not run.
	CallsWithoutResult []Call
	// ResultsWithoutCall are the ids of calls that the history has results for, and the
	// Previous reply lacks. Each gets a stand-in.
	ResultsWithoutCall []string
	// UpstreamIDs has the upstream's own id for each stored call that the client knows by another.
	UpstreamIDs map[string]string
}

// These are the result that a call without one is given, and the name of the call that a lone result is given.
const (
	NotRun      = "This call was not run."
	StandInName = "earlier_call"
)

// Answer is a turn that the client does not see, with toolsift's result for
// each of its calls. A turn without calls has one result, a message to the model.
// A turn that the upstream has rejected is Unparsed, and belongs to no Round.
type Answer struct {
	Turn    *Turn
	Results []string
}

// Definition is a tool of toolsift's own, encoded once for many requests.
type Definition struct {
	Fields string // its name and description, as members of a JSON object
	Schema string
}

// Define encodes a tool.
func Define(name, description, schema string) *Definition {
	return &Definition{Fields: `"name":` + rawjson.Quote(name) + `,"description":` + rawjson.Quote(description), Schema: schema}
}

// Pieces is a text in parts, most of which it shares with the request that it was written from.
type Pieces = rawjson.Pieces

// Outgoing is a request on its way upstream.
type Outgoing struct {
	Body Pieces
	// Edited lists the top-level keys that differ from the client's request.
	Edited []string
	// Header has values that must be in the comma-separated lists of its headers.
	Header http.Header
	// UsageKey is the member by which it asks for usage that the client did not ask for, if it does.
	UsageKey string
	// Restore, if set, returns a call of the reply under the name that its tool had before flattening.
	Restore func(Call) Call
}

// Write applies e to the request.
func (r *Request) Write(e Edit) Outgoing { return r.flatten(r.Codec.WriteRequest(e), e) }

// Outgoing returns the request that has body, an edited clone of its own.
func (r *Request) Outgoing(body *rawjson.Object) Outgoing {
	return Outgoing{Body: body.Pieces(), Edited: body.Differences(r.Body)}
}

// EditsHistory reports whether e changes the entries of a history, other than by Late, Forbidden
// and Instruction. A codec asks first, since getting a history's text costs a copy of it.
func (e Edit) EditsHistory() bool {
	return e.DropReasoning > 0 ||
		len(e.Hidden)+len(e.DropItems)+len(e.Notes)+len(e.CallsWithoutResult)+len(e.ResultsWithoutCall)+len(e.UpstreamIDs) > 0
}

// Keeps reports whether the tool at a position of the tool list is sent.
func (e Edit) Keeps(tool int) bool { return e.Keep == nil || e.Keep[tool] }

// Permits reports whether a tool outside the tool list may stay.
func (e Edit) Permits(inline Tool) bool { return e.Forbidden == nil || !e.Forbidden(inline) }

// WithoutReasoning applies strip to the entries of history that lose their reasoning.
func (e Edit) WithoutReasoning(history string, strip func(entry gjson.Result) string) string {
	left := e.DropReasoning
	if left == 0 {
		return history
	}
	return rawjson.MapArray(history, func(entry gjson.Result) string {
		left--
		if left < 0 {
			return entry.Raw
		}
		return strip(entry)
	})
}
