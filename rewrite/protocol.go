// Package rewrite owns the wire formats: OpenAI's Chat Completions and
// Responses, and Anthropic's Messages. It reads requests and replies into one
// neutral form and writes them back with only the edited bytes changed. It
// knows nothing of ranking, validation or sockets.
package rewrite

import (
	"path"
	"strings"
)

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
	readRequest(r *Request)
	// define returns the entry of the tool list that declares d.
	define(r *Request, d *Definition) string
	// writeRequest applies to body all of e but its choice of tools.
	writeRequest(r *Request, body *object, e Edit)
	readBody(r *Request, body string) *Round
	writeBody(r *Reply, turns []*Turn) string
	newSplicer(r *Reply) splicer
	errorBody(e *Error) string
}

var formats = [...]format{Chat: chat{}, Responses: responses{}, Messages: messages{}}

func (p Protocol) String() string {
	return [...]string{Chat: "chat", Responses: "responses", Messages: "messages"}[p]
}

// Endpoint is an API route whose requests may declare tools.
type Endpoint struct {
	Protocol Protocol
	// Generates is false for a route that takes a model's input and returns no
	// calls, such as a token counter.
	Generates bool
}

var endpoints = []struct {
	suffix string
	Endpoint
}{
	{"/chat/completions", Endpoint{Chat, true}},
	{"/responses", Endpoint{Responses, true}},
	{"/responses/input_tokens", Endpoint{Responses, false}},
	{"/responses/compact", Endpoint{Responses, false}},
	{"/messages", Endpoint{Messages, true}},
	{"/messages/count_tokens", Endpoint{Messages, false}},
}

// EndpointAt recognises a decoded URL path under any prefix. It accepts every
// spelling that a lenient upstream might, so that none slips past policy.
func EndpointAt(urlPath string) (Endpoint, bool) {
	segments := strings.Split(strings.ToLower(urlPath), "/")
	for i, segment := range segments {
		segments[i], _, _ = strings.Cut(segment, ";") // servlet containers ignore the rest
	}
	urlPath = path.Clean(strings.Join(segments, "/"))
	for _, e := range endpoints {
		prefix, ok := strings.CutSuffix(urlPath, e.suffix)
		// The Assistants API has messages too, at /threads/{id}/messages.
		if ok && (e.Protocol != Messages || path.Base(path.Dir(prefix)) != "threads") {
			return e.Endpoint, true
		}
	}
	return Endpoint{}, false
}
