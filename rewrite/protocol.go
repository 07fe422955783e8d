// Package rewrite owns the wire formats: OpenAI's Chat Completions and
// Responses, and Anthropic's Messages. It reads requests and replies into one
// neutral form and writes them back with only the edited bytes changed. It
// knows nothing of ranking, validation or sockets.
package rewrite

// Protocol is one of the wire formats.
type Protocol int

// The protocols.
const (
	Chat Protocol = iota
	Responses
	Messages
)

// format is all that differs between protocols.
type format interface {
	// readRequest passes to changes each entry of the history that may change tools.
	readRequest(r *Request, changes changeFilter)
	// define returns the entry of the tool list that declares d.
	define(r *Request, d *Definition) string
	// writeRequest applies to body all of e but its choice of tools.
	writeRequest(r *Request, body *object, e Edit)
	readBody(r *Request, body string) *Round
	writeBody(r *Reply, turns []*Turn) string
	newSplicer(r *Reply) splicer
	// recoverBody returns a whole reply with real calls in place of those that it has as text.
	recoverBody(t *textCalls, body string) string
	// lastThought returns the text of the reasoning with which a turn ends, if any.
	lastThought(t *Turn) string
	newTextFilter(t *textCalls) eventFilter
	errorBody(e *Error) string
}

var formats = [...]format{Chat: chat{}, Responses: responses{}, Messages: messages{}}

func (p Protocol) String() string {
	return [...]string{Chat: "chat", Responses: "responses", Messages: "messages"}[p]
}
