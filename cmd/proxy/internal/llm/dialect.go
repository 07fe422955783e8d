package llm

import (
	"net/http"

	"toolsift/rewrite"
	"toolsift/rewrite/chat"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/protocols"
	"toolsift/rewrite/responses"
)

// dialect is what a client must know of a protocol in order to write requests of its own.
type dialect struct {
	route string
	body  func(Prompt) (object, error)
	// header has what the protocol's SDKs add to every request, beside the key.
	header http.Header
}

// dialects has the protocols that a Client speaks.
var dialects = map[rewrite.Protocol]dialect{
	chat.Protocol:      {route: "/v1/chat/completions", body: chatBody},
	responses.Protocol: {route: "/v1/responses", body: responsesBody},
	messages.Protocol:  {route: "/v1/messages", body: messagesBody, header: http.Header{"Anthropic-Version": {"2023-06-01"}}},
}

// Endpoint returns the endpoint at which the target is called.
func (t Target) Endpoint() rewrite.Endpoint {
	e, _ := protocols.At(http.MethodPost, dialects[t.Protocol].route, "")
	return e
}
