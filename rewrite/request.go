package rewrite

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Request is what toolsift needs to know of a request. It is immutable, and
// holds no reference to the buffer that it was read from.
type Request struct {
	Protocol  Protocol
	Model     string
	Stream    bool
	MaxOutput int // the client's limit on output tokens; 0 if it sets none

	Toolset *Toolset // never nil
	// Inline has the tools that are declared or withdrawn outside the tool list,
	// in the order of the request. The last entry for a name holds, also over the
	// tool list.
	Inline []Tool
	// Defers is set if the client defers or searches for tools by the protocol's own means.
	Defers bool
	// MustCall is set if the tool choice demands a call.
	MustCall bool
	// Named tools must stay declared, unless they are forbidden: the tool choice,
	// the history or another tool points at them.
	Named []string
	// Chosen are those of Named that the tool choice demands. The request makes
	// no sense without them.
	Chosen []string
	// Allowed is the subset that the tool choice confines the model to, if any.
	Allowed []string

	Messages []Message
	Entries  int // in the history, as the protocol counts them
	// Steps has one for each turn of the model in the history, and the last is the
	// turn that the request asks for or continues. Chat has none.
	Steps []Step
	// Instructions counts the leading Messages that hold for this request alone,
	// and not for one that continues it.
	Instructions int
	// Previous is the reply that this request continues. Only the upstream
	// holds the messages before it.
	Previous string
	// ItemIDs are the ids of the history's items that may be reasoning.
	ItemIDs []string
	// UpstreamHistory is set if the upstream itself appends the reply to a history that
	// the client reads later, where a hidden round would show.
	UpstreamHistory bool
	// Background is set if the client fetches the reply by another request.
	Background bool

	body     *object
	maxTools int
	listKey  string       // the member that holds Toolset
	changes  []toolChange // made outside Toolset
}

// Limits bound a request.
type Limits struct {
	Depth int // of JSON nesting
	Tools int
	// Admit, if it is set, is told how many JSON values a body has, before any
	// of them is read into memory. Its error refuses the request.
	Admit func(values int) error
}

// ReadRequest reads a request body. It calls known, which may be nil, with the
// bytes from the start of the tool list; if that returns a Toolset whose Raw
// they begin with, the list is not scanned. Any error is an *Error.
func (p Protocol) ReadRequest(body []byte, limits Limits, known func(rest []byte) *Toolset) (*Request, error) {
	r := &Request{Protocol: p, maxTools: limits.Tools, listKey: "tools"}
	var err error
	r.body, err = cutObject(body, limits.Depth, func(key string, rest []byte) string {
		if known == nil || r.Toolset != nil || key != "tools" && key != "functions" {
			return ""
		}
		r.Toolset = known(rest)
		if r.Toolset == nil {
			return ""
		}
		return r.Toolset.Raw
	})
	switch {
	case errors.Is(err, errTooDeep):
		return nil, badRequest("json_too_deep", "the request nests JSON deeper than limits.json_depth (%d)", limits.Depth)
	case errors.Is(err, errTooWide):
		return nil, badRequest("too_many_keys", "the request has more than %d top-level keys", maxMembers)
	case err != nil:
		return nil, badRequest("invalid_json", "the request body is not valid JSON: %v", err)
	}
	if limits.Admit != nil {
		if err := limits.Admit(r.body.values); err != nil {
			return nil, err
		}
	}
	if key := r.repeatedKey(); key != "" {
		return nil, badRequest("repeated_key", "the request has more than one %q key", key)
	}

	r.readToolset()
	r.Model, r.Stream = r.body.get("model").Str, r.body.get("stream").Bool()
	r.Defers, r.Named = r.Toolset.defers, slices.Clone(r.Toolset.urlSources)
	inline := inlineReader{request: r}
	inline.filter().members(r, r.body)
	formats[p].readRequest(r, inline.filter())
	if inline.overLimit() {
		return nil, badRequest("too_many_tools", "the request declares or changes more tools than limits.tools (%d) allows", limits.Tools)
	}
	return r, nil
}

// HasBreakpoints reports whether the client marks what the provider should
// cache. Such a provider caches nothing else.
func (r *Request) HasBreakpoints() bool {
	return r.Toolset.marked || slices.ContainsFunc(r.body.members, func(m member) bool {
		return m.key == "cache_control" || m.key == "system" && strings.Contains(m.value, `"cache_control"`) ||
			m.key == "messages" && r.Protocol == Messages && strings.Contains(m.value, `"cache_control"`)
	})
}

// repeatedKey finds a key whose repetition would let the upstream read other
// tools than toolsift did.
func (r *Request) repeatedKey() string {
	var seen []string
	for _, m := range r.body.members {
		switch m.key {
		case "tools", "functions", "tool_choice", "function_call", "input", "messages", "mcp_servers", "web_search_options":
			if slices.Contains(seen, m.key) {
				return m.key
			}
			seen = append(seen, m.key)
		}
	}
	return ""
}

// historyKey returns the member that holds the conversation.
func (r *Request) historyKey() string {
	if r.Protocol == Responses {
		return "input"
	}
	return "messages"
}

// stored reports whether the upstream keeps the reply, so that a later request can continue it.
func (r *Request) stored() bool {
	if r.Protocol == Messages {
		return r.body.get("thread").IsObject()
	}
	return r.Protocol == Responses && r.body.get("store").Type != gjson.False
}

func (r *Request) readToolset() {
	if r.Protocol == Chat && !hasElements(r.body.get("tools")) {
		r.listKey = "functions"
	}
	switch list := r.body.get(r.listKey); {
	case !hasElements(list):
		r.Toolset = &Toolset{}
	case r.Toolset == nil || r.Toolset.Raw != list.Raw:
		r.Toolset = readToolset(list.Raw, r.maxTools)
	}
}

// readChoice reads a tool choice in the shape of any protocol.
func (r *Request) readChoice(choice gjson.Result) {
	kind := choice.Str
	if choice.IsObject() {
		kind = choice.Get("type").Str
	}
	switch {
	case kind == "required" || kind == "any":
		r.MustCall = true
	case kind == "allowed_tools":
		r.MustCall = firstOf(choice, "mode", "allowed_tools.mode").Str == "required"
		for _, tool := range elements(choice.Get(allowedPath(choice))) {
			r.Allowed = append(r.Allowed, readTool(tool).Name)
		}
	case choice.IsObject() && kind != "auto" && kind != "none":
		r.MustCall = true
		name := readTool(choice).Name
		r.Named, r.Chosen = append(r.Named, name), append(r.Chosen, name)
	}
}

func allowedPath(choice gjson.Result) string {
	if choice.Get("allowed_tools").Exists() {
		return "allowed_tools.tools"
	}
	return "tools"
}

func badRequest(code, format string, args ...any) *Error {
	return &Error{Status: http.StatusBadRequest, Code: code, Message: fmt.Sprintf(format, args...)}
}
