// Package rewrite owns the neutral form of requests and replies, and the interfaces
// behind which each wire format reads them and writes them back with only the edited
// bytes changed. Each format is a subfolder, and package protocols lists them. It knows
// nothing of ranking, validation or sockets.
package rewrite

import (
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"
)

// Protocol is one wire format: it says what a body means. It holds no state.
type Protocol interface {
	// String returns the name that logs, metrics and traces give it.
	String() string
	// Route recognises a request for one of its endpoints, under any prefix. The
	// URL's path is decoded and clean, and keeps the client's case.
	Route(method string, u *url.URL) (Endpoint, bool)
	// Members names top-level members of a request. One of toolLists may hold the tool
	// list, which is not scanned again if it is known. The first may be a path "a.b", which
	// makes a the request's ToolHolder. Neither that nor the request may repeat one of
	// unique, since the upstream might then read other tools than toolsift does.
	Members() (toolLists, unique []string)
	// HistoryKey names the member that ReadHistory reads. It must be one of unique.
	HistoryKey() string
	// ReadRequest fills in r from r.Body, and returns the codec of that request.
	// It must call r.ReadToolset first, or else return nil for a body in another format.
	ReadRequest(r *RequestReader) Codec
	// ReadError reads an upstream's reply whose status is not a success.
	ReadError(status int, header http.Header, body string) *Error
	// WriteError returns the headers and the body of a reply that reports e.
	WriteError(e *Error) (http.Header, string)
}

// VersionOmitter is a Protocol whose base URLs leave out the /v1 that its paths begin with.
type VersionOmitter interface {
	// OmitsVersion reports whether a request comes from one of its clients. The
	// endpoint is zero if no protocol knows the path.
	OmitsVersion(e Endpoint, path string, header http.Header) bool
}

// Codec writes one request for the upstream, and reads and writes its replies. It may
// also be a LateLoader, a Retractor or a TextCallReader.
type Codec interface {
	// WriteRequest applies e to a clone of the request's body.
	WriteRequest(e Edit) Outgoing
	// MarksCache reports whether the request has a cache breakpoint outside its tool list.
	MarksCache() bool
	// FixedID returns the id that Request.FixID gives a call.
	FixedID(c Call, token string) string
	// ReadBody reads a reply that is one JSON object.
	ReadBody(body string) *Round
	// WriteBody returns the reply that is not streamed, given each choice's last turn.
	WriteBody(d *Draft, turns []*Turn) string
	// NewSplicer is called ahead of the first event of a reply's first round.
	NewSplicer(d *Draft) Splicer
}

// LateLoader is a Codec that applies Edit.Late.
type LateLoader interface {
	// DeclaresDeferred reports whether the tool list still has the late tools, which
	// then count towards the upstream's limit on tools.
	DeclaresDeferred() bool
}

// Retractor is a Codec whose requests may have an UpstreamHistory.
type Retractor interface {
	// Retractions returns the paths, relative to the request's own, whose deletion takes
	// out of that history what t put there and the client did not get. With all set,
	// the client got nothing of t.
	Retractions(t *Turn, all bool) []string
}

// TextCallReader is a Codec that can make real calls of those that a model writes as text.
type TextCallReader interface {
	// MaxTextCalls returns how many such calls a turn of this request can take.
	MaxTextCalls() int
	// RecoverBody returns a whole reply with real calls in place of those that it has as text.
	RecoverBody(t *TextCalls, body string) string
	// NewTextFilter returns a filter that does the same to a stream.
	NewTextFilter(t *TextCalls) EventFilter
	// LastThought returns the text of the reasoning with which a turn ends, if any.
	LastThought(t *Turn) string
	// IsOpaque reports whether a member, at any depth of what the model has read, gives
	// it words that are not there as text, as an image does.
	IsOpaque(key string, value gjson.Result) bool
}

// Splicer joins the streams of a reply's rounds into one. Each string that it returns
// is frames for the client. It may also be a SequelReader or a RetryStopper.
type Splicer interface {
	// Begin starts another round, which replaces the calls that are held.
	Begin() string
	// Read takes an event that has data. It reports whether that was the last.
	Read(e Event) (frames string, last bool, err error)
	// HasOutput reports whether the round so far has anything that the client
	// would get even if another round replaced it.
	HasOutput() bool
	// End returns the round that was read, or an error if it is incomplete.
	End() (*Round, error)
	// Heartbeat tells the client that the stream is alive.
	Heartbeat() string
	// Finish ends the stream, given each choice's last turn.
	Finish(turns []*Turn) string
	// Fail ends the stream in an error.
	Fail(e *Error) string
}

// SequelReader is a Splicer whose upstream may follow an error event with one that says more.
type SequelReader interface {
	// IsSequel reports whether e, the event after an error, is such a one.
	IsSequel(e Event) bool
}

// RetryStopper is a Splicer that knows agents which send a request again after a final
// error, although each try costs several rounds. Its Fail has the one form that stops them.
type RetryStopper interface {
	// WouldRetry reports whether the client is such an agent, and e such an error.
	WouldRetry(e *Error) bool
}
