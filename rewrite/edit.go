package rewrite

import (
	"slices"

	"github.com/tidwall/gjson"
)

// Edit is how an upstream request differs from the client's. The zero value
// changes nothing.
type Edit struct {
	// Keep says which of Toolset.Tools to send; nil keeps them all.
	Keep []bool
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
	// DropMismatched asks Messages to ignore the reasoning that no longer fits its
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
	notRun      = "This call was not run."
	standInName = "earlier_call"
)

// Answer is a turn that the client does not see, with toolsift's result for
// each of its calls.
type Answer struct {
	Turn    *Turn
	Results []string
}

// Definition is a tool of toolsift's own, encoded once for many requests.
type Definition struct {
	fields string // its name and description
	schema string
}

// Define encodes a tool.
func Define(name, description, schema string) *Definition {
	return &Definition{fields: `"name":` + quote(name) + `,"description":` + quote(description), schema: schema}
}

// Outgoing is a request on its way upstream.
type Outgoing struct {
	Body string
	// Edited lists the top-level keys that differ from the client's request.
	Edited []string
	// Betas must be among the values of its anthropic-beta header.
	Betas []string
}

// Write applies e to the request.
func (r *Request) Write(e Edit) Outgoing {
	o := r.body.clone()
	if len(r.Toolset.Tools) > 0 {
		r.writeTools(o, e)
	}
	if len(r.Allowed) > 0 {
		o.update("tool_choice", func(choice string) string { return r.narrowChoice(choice, e) })
	}
	if e.DropCredit || len(e.Hidden) > 0 {
		o.remove(creditKey)
	}
	var betas []string
	if e.Late != nil {
		e = r.insertLateTools(o, e)
		if r.Protocol == Messages {
			betas = append(betas, toolChangesBeta)
		}
	}
	if e.DropMismatched && r.Protocol == Messages && dropMismatchedReasoning(o) {
		betas = append(betas, bindingControlsBeta)
	}
	formats[r.Protocol].writeRequest(r, o, e)
	if len(e.UpstreamIDs) > 0 {
		o.update(r.historyKey(), func(history string) string { return withUpstreamIDs(history, e.UpstreamIDs) })
	}
	if filter, needed := r.forbiddenFilter(e); needed {
		filter.members(r, o)
		o.update(r.historyKey(), func(history string) string {
			return mapArray(history, func(entry gjson.Result) string { return filter.entry(r.Protocol, entry) })
		})
	}
	// Upstreams refuse these keys without a tool. https://github.com/BerriAI/litellm/issues/26212
	if r.choosesAmongTools(r.body, Edit{}) && !r.choosesAmongTools(o, e) {
		o.remove("tool_choice", "parallel_tool_calls")
	}
	return Outgoing{Body: o.String(), Edited: o.differences(r.body), Betas: betas}
}

func (r *Request) writeTools(o *object, e Edit) {
	lead := ""
	if e.SearchTool != nil {
		lead = formats[r.Protocol].define(r, e.SearchTool)
	}
	e.Keep = r.listedTools(e)
	if list := r.Toolset.subset(e, lead); list != "" {
		o.set(r.listKey, list)
		return
	}
	// Upstreams refuse an empty list.
	o.remove(r.listKey)
	if r.legacy() {
		o.remove("function_call")
	}
}

// choosesAmongTools reports whether body, to which e has been applied, leaves
// its tool choice anything to choose.
func (r *Request) choosesAmongTools(body *object, e Edit) bool {
	switch {
	case hasElements(body.get(r.listKey)):
		return true
	case e.Late != nil && len(e.Late.Insertions) > 0:
		return true
	case r.Protocol == Chat:
		// The legacy functions are inline too, but have a choice of their own.
		return len(r.Inline) > 0 && body.get("messages").Get("#(tools)").Exists()
	}
	return slices.ContainsFunc(r.Inline, func(tool Tool) bool { return !tool.Withdrawn && e.permits(tool) })
}

func (e Edit) keeps(tool int) bool { return e.Keep == nil || e.Keep[tool] }

func (e Edit) permits(inline Tool) bool { return e.Forbidden == nil || !e.Forbidden(inline) }

// narrowChoice takes the tools that e drops out of a choice of allowed tools.
func (r *Request) narrowChoice(choice string, e Edit) string {
	sent := map[string]bool{} // false for a name that was declared and is not sent
	for i, tool := range r.Toolset.Tools {
		sent[tool.Name] = sent[tool.Name] || e.keeps(i)
	}
	for _, tool := range r.Inline {
		sent[tool.Name] = sent[tool.Name] || e.permits(tool)
	}
	path := allowedPath(gjson.Parse(choice))
	return set(choice, path, permitted(gjson.Get(choice, path).Raw, len(choice), func(tool Tool) bool {
		isSent, declared := sent[tool.Name]
		return isSent || !declared
	}))
}

// withoutReasoning applies strip to the entries of history that lose their reasoning.
func (e Edit) withoutReasoning(history string, strip func(entry gjson.Result) string) string {
	left := e.DropReasoning
	if left == 0 {
		return history
	}
	return mapArray(history, func(entry gjson.Result) string {
		left--
		if left < 0 {
			return entry.Raw
		}
		return strip(entry)
	})
}
