package rewrite

import (
	"path"
	"regexp"
	"strings"
)

// Endpoint is an API route whose requests may declare tools.
type Endpoint struct {
	Protocol Protocol
	// Generates is false for a route that takes a model's input and returns no
	// calls, such as a token counter.
	Generates bool
	// Model is set if the route names the model, which the body then does not.
	Model string
}

var endpoints = []struct {
	suffix    string
	protocol  Protocol
	generates bool
}{
	{"/chat/completions", Chat, true},
	{"/responses", Responses, true},
	{"/responses/input_tokens", Responses, false},
	{"/responses/compact", Responses, false},
	{"/messages", Messages, true},
	{"/messages/count_tokens", Messages, false},
}

// vertexRoute matches the routes on which Vertex AI takes a partner's own format.
// https://platform.claude.com/docs/en/build-with-claude/claude-on-vertex-ai
// https://docs.cloud.google.com/vertex-ai/generative-ai/docs/partner-models/mistral
var vertexRoute = regexp.MustCompile(`/publishers/(anthropic|mistralai)/models/([^/]+):(?:stream)?rawpredict$`)

// EndpointAt recognises a decoded URL path under any prefix. It accepts every
// spelling that a lenient upstream might, so that none slips past policy.
func EndpointAt(urlPath string) (Endpoint, bool) {
	urlPath = canonicalPath(urlPath)
	for _, e := range endpoints {
		prefix, ok := strings.CutSuffix(urlPath, e.suffix)
		// The Assistants API has messages too, at /threads/{id}/messages.
		if ok && (e.protocol != Messages || path.Base(path.Dir(prefix)) != "threads") {
			return Endpoint{Protocol: e.protocol, Generates: e.generates}, true
		}
	}
	switch match := vertexRoute.FindStringSubmatch(urlPath); {
	case match == nil:
		return Endpoint{}, false
	case match[1] == "mistralai":
		return Endpoint{Protocol: Chat, Generates: true, Model: match[2]}, true
	case match[2] == "count-tokens":
		return Endpoint{Protocol: Messages}, true
	default:
		return Endpoint{Protocol: Messages, Generates: true, Model: match[2]}, true
	}
}

// unreadRoutes can give a model tools, in a format that this package does not read.
var unreadRoutes = []struct {
	api     string
	pattern *regexp.Regexp
}{
	{"Bedrock", regexp.MustCompile(`/model/.+/(?:invoke|invoke-with-(?:response|bidirectional)-stream|converse|converse-stream)$`)},
	{"Gemini", regexp.MustCompile(`:(?:stream|batch)?generatecontent$|\.bidigeneratecontent$|/interactions$`)},
	{"Vertex AI prediction", regexp.MustCompile(`:(?:stream)?rawpredict$`)},
	{"batches", regexp.MustCompile(`/batches$`)},
	{"Assistants", regexp.MustCompile(`/threads(?:/[^/]+)?/runs$`)},
	{"Realtime", regexp.MustCompile(`/realtime(?:/calls)?$`)},
	{"native chat", regexp.MustCompile(`/(?:api|v[12])/chat$`)}, // Ollama and Cohere
}

// UnreadAPIAt names the API of a decoded URL path on which a model can be given
// tools, and which EndpointAt does not recognise. It is empty for any other path.
func UnreadAPIAt(urlPath string) string {
	if _, read := EndpointAt(urlPath); read {
		return ""
	}
	urlPath = canonicalPath(urlPath)
	for _, route := range unreadRoutes {
		if route.pattern.MatchString(urlPath) {
			return route.api
		}
	}
	return ""
}

func canonicalPath(urlPath string) string {
	segments := strings.Split(strings.ToLower(urlPath), "/")
	for i, segment := range segments {
		segments[i], _, _ = strings.Cut(segment, ";") // Servlet containers ignore the rest.
	}
	return path.Clean(strings.Join(segments, "/"))
}
