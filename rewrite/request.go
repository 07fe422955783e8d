package rewrite

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/internal/rawjson"
)

// MaxCopiedBytes is the size of the largest body that ReadRequest copies. The Request of
// a larger one keeps its history in the buffer that it was read from, which must not be reused.
const MaxCopiedBytes = 16 << 20

// Request is what toolsift needs to know of a request. It is immutable.
type Request struct {
	Protocol  Protocol
	Framing   Framing
	Codec     Codec
	Model     string
	Stream    bool
	MaxOutput int // the client's limit on output tokens; 0 if it sets none
	Window    int // the context window that it sets for the model, in tokens; 0 if it sets none
	// Fingerprint is that of its Rounds, if only one kind of server speaks the protocol.
	Fingerprint string

	Toolset *Toolset // never nil
	// Inline has the tools that are declared or withdrawn outside the tool list,
	// in the order of the request. The last entry for a name holds, also over the
	// tool list.
	Inline []Tool
	// Defers is set if the client defers or searches for tools by the protocol's own means.
	Defers bool
	// MustCall is set if the tool choice demands a call.
	MustCall bool
	// ForbidsCalls is set if the tool choice is none.
	ForbidsCalls bool
	// AllowsOneCall is set if the request has turned parallel calls off.
	AllowsOneCall bool
	// Named tools must stay declared, unless they are forbidden: the tool choice,
	// the history or another tool points at them.
	Named []string
	// Chosen are those of Named that the tool choice demands. The request makes
	// no sense without them.
	Chosen []string
	// Allowed is the subset that the tool choice confines the model to, if any.
	Allowed []string

	// OptionalIDs is set if an upstream may give a call no id, and a client may drop
	// one or make one up. Results then go with calls by name and order.
	OptionalIDs bool

	Messages []Message
	Entries  int // in the history, as the protocol counts them
	// Steps has one for each turn of the model in the history, and the last is the
	// turn that the request asks for or continues. Only a LateLoader has any.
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
	// Stored is set if the upstream keeps the reply, so that a later request can continue it.
	Stored bool
	// Structured is set if the request asks for an answer in JSON.
	Structured bool
	// HiddenInput is set if the upstream adds words of its own to the model's input,
	// such as a stored prompt.
	HiddenInput bool
	// Credit is the token with which the request retries a refusal on another model, if it does.
	Credit string

	// Body and History are for codecs alone. History has the JSON of each entry, and is nil if the history is no array.
	Body    *rawjson.Object
	History []string
	// ToolHolder is the member of Body that has the tool list, on a protocol that nests it. It is for codecs alone.
	ToolHolder *rawjson.Object
	maxTools   int
	changes    []toolChange // made outside Toolset
}

// Limits bound a request.
type Limits struct {
	Depth int // of JSON nesting
	Tools int
	// Admit, if it is set, is told how many JSON values a body has, before any
	// of them is read into memory. Its error refuses the request.
	Admit func(values int) error
}

// Known is what earlier requests have left, so that it is not read again. Any field may be unset.
type Known struct {
	// Tools gets the bytes from the start of the tool list, and must not keep them. If it
	// returns a Toolset whose Raw they begin with, the list is not scanned.
	Tools func(rest string) *Toolset
	// Histories has the parts of histories that Caller has sent, and gets the new ones.
	Histories *HistoryCache
	Caller    string
}

// RequestReader is a Request that its Protocol is filling in.
type RequestReader struct {
	*Request
	inline  inlineReader
	history historyReader
	inTurn  bool // The latest entry of the history is the model's.
}

// ReadRequest reads a request body. known may be nil. Any error is an *Error.
func (e Endpoint) ReadRequest(body []byte, limits Limits, known *Known) (*Request, error) {
	known = cmp.Or(known, &Known{})
	r := &Request{Protocol: e.Protocol, Framing: e.Framing, Model: e.Model, Stream: e.Stream, maxTools: limits.Tools}
	history := historyReader{cache: known.Histories, scope: runScope{known.Caller, e.Protocol.String(), limits.Depth, limits.Tools}}
	toolLists, unique := e.Protocol.Members()
	holderKey, listKey, nested := strings.Cut(toolLists[0], ".")
	if nested {
		r.ToolHolder, toolLists = &rawjson.Object{}, []string{listKey}
	}
	knownTools := func(key, rest string) (rawjson.Pieces, int) { //nolint:unparam // Package rawjson sets the signature.
		if known.Tools != nil && r.Toolset == nil && slices.Contains(toolLists, key) {
			if r.Toolset = known.Tools(rest); r.Toolset != nil {
				return rawjson.Pieces{r.Toolset.Raw}, 0
			}
		}
		return nil, 0
	}
	var err, holderErr error
	r.Body, err = rawjson.Cut(body, limits.Depth, func(key, rest string) (rawjson.Pieces, int) {
		switch {
		case key == e.Protocol.HistoryKey() && len(body) > MaxCopiedBytes:
			return rawjson.Borrow(rest, limits.Depth-1)
		case key == e.Protocol.HistoryKey():
			return history.cut(rest)
		case nested && key == holderKey && strings.HasPrefix(rest, "{") && holderErr == nil:
			if r.ToolHolder, holderErr = rawjson.CutValue(rest, limits.Depth-1, knownTools); holderErr == nil {
				return r.ToolHolder.Pieces(), r.ToolHolder.Values
			}
		}
		return knownTools(key, rest)
	})
	switch err = cmp.Or(err, holderErr); {
	case errors.Is(err, rawjson.ErrTooDeep):
		return nil, badRequest("json_too_deep", "the request nests JSON deeper than limits.json_depth (%d)", limits.Depth)
	case errors.Is(err, rawjson.ErrTooWide):
		return nil, badRequest("too_many_keys", "the request has more than %d top-level keys", rawjson.MaxMembers)
	case err != nil && e.TakesOthers:
		return nil, ErrOtherFormat
	case err != nil:
		return nil, badRequest("invalid_json", "the request body is not valid JSON: %v", err)
	}
	if limits.Admit != nil {
		if err := limits.Admit(r.Body.Values); err != nil {
			return nil, err
		}
	}
	key := r.Body.Repeated(unique)
	if nested {
		key = cmp.Or(key, r.ToolHolder.Repeated(unique))
	}
	if key != "" {
		return nil, badRequest("repeated_key", "the request has more than one %q key", key)
	}

	reader := &RequestReader{Request: r, inline: inlineReader{request: r}, history: history}
	if r.Codec = e.Protocol.ReadRequest(reader); r.Codec == nil {
		return nil, ErrOtherFormat
	}
	if reader.inline.overLimit() {
		return nil, badRequest("too_many_tools", "the request declares or changes more tools than limits.tools (%d) allows", limits.Tools)
	}
	return r, nil
}

// ReadToolset reads the tool list with read, unless that list is known. read may stop
// once it has more than limit tools.
func (r *RequestReader) ReadToolset(list gjson.Result, read func(list string, limit int) *Toolset) {
	switch {
	case !rawjson.HasElements(list):
		r.Toolset = &Toolset{}
	case r.Toolset == nil || r.Toolset.Raw != list.Raw:
		r.Toolset = read(list.Raw, r.maxTools)
		r.Toolset.Protocol = r.Protocol.String()
	}
	r.Defers, r.Named = r.Toolset.defers, slices.Clone(r.Toolset.urlSources)
}

// Changes returns the filter that must be given each piece of the request that may
// change tools. It notes them all.
func (r *RequestReader) Changes() ChangeFilter { return ChangeFilter{r.inline.note, r.maxTools} }

// HasBreakpoints reports whether the client marks what the provider should
// cache. Such a provider caches nothing else.
func (r *Request) HasBreakpoints() bool { return r.Toolset.marked || r.Codec.MarksCache() }

func badRequest(code, format string, args ...any) *Error {
	return &Error{Status: http.StatusBadRequest, Code: code, Message: fmt.Sprintf(format, args...)}
}
