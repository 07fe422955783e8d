package rewrite

import "net/url"

// Endpoint is an API route whose requests may declare tools, or whose replies may hold calls.
type Endpoint struct {
	Protocol Protocol
	// Framing is that of the replies that are streamed.
	Framing Framing
	// Provider is the vendor of the API, as OpenTelemetry names it.
	Provider string
	// Generates is false for a route that takes a model's input and returns no
	// calls, such as a token counter.
	Generates bool
	// TakesLateTools is set if the codecs of its requests are LateLoaders.
	TakesLateTools bool
	// TakesOthers is set if the route also takes bodies in other formats, which need not be JSON.
	TakesOthers bool
	// Model and Stream are set if the route names the model, or asks for a stream.
	Model  string
	Stream bool
	// ReplyID and Store are set if the route fetches a reply that the upstream has stored.
	ReplyID string
	Store   ReplyStore
}

// ReplyStore reads the replies that an upstream has stored, and that a client fetches by their ids.
type ReplyStore interface {
	// Target returns the URL of the whole reply that the upstream has as storedID, given
	// the one at which the client asks for replyID. It also returns how many events of
	// the reply's stream the client already has.
	Target(u url.URL, replyID, storedID string) (target *url.URL, seenEvents int)
	// Opening returns the reply object in the first event of a stream.
	Opening(e Event) string
	// HasCalls reports whether a reply object holds anything that the application may run.
	HasCalls(reply string) bool
	// Request returns the body of a request with the model and the tools that a reply
	// object echoes. It continues the reply, so it has the history that is known under id.
	Request(reply, id string) []byte
}
