package rewrite

import (
	"net/http"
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

// storedReplyRoute matches the routes that return a response which the upstream has stored.
var storedReplyRoute = regexp.MustCompile(`^(?:GET .*/responses/[^/]+|POST .*/responses/[^/]+/cancel)$`)

// StoredReplyAt returns the id of the response that a request fetches, or "" if it fetches none.
func StoredReplyAt(method, urlPath string) string {
	if !storedReplyRoute.MatchString(method + " " + canonicalPath(urlPath)) {
		return ""
	}
	if method == http.MethodPost {
		return path.Base(path.Dir(cleanPath(urlPath)))
	}
	return path.Base(cleanPath(urlPath))
}

// toolFreeRoutes match, by method, the paths on which no model is given tools and
// no call comes back. A POST must end in a known word, since any segment before
// that may be the name of a model.
var toolFreeRoutes = map[string]*regexp.Regexp{
	http.MethodGet: regexp.MustCompile(`^/(?:v1)?$` +
		`|/(?:models|files|vector_stores|videos|audio)(?:/|$)` +
		`|/conversations/[^/]+$` +
		`|/(?:health|healthz|version|props|api/tags|api/ps)$`),
	http.MethodPost: regexp.MustCompile(
		`/(?:embeddings|embed|rerank|moderations|completions|tokenize|detokenize|api/show|conversations|files|uploads|videos|vector_stores)$` +
			`|/audio/(?:speech|transcriptions|translations)$` +
			`|/images/(?:generations|edits|variations)$` +
			`|/uploads/[^/]+/(?:parts|complete|cancel)$` +
			`|/vector_stores/[^/]+/(?:search|file_batches)$` +
			`|/conversations/[^/]+/items$` +
			`|:(?:embedcontent|batchembedcontents|counttokens)$`),
}

// CarriesNoTools reports whether a request that is not for an Endpoint is known to
// give no model tools, and to return no calls.
func CarriesNoTools(method, urlPath string) bool {
	if routes, ok := toolFreeRoutes[method]; ok {
		return routes.MatchString(canonicalPath(urlPath))
	}
	return method == http.MethodDelete || method == http.MethodHead || method == http.MethodOptions
}

func canonicalPath(urlPath string) string { return strings.ToLower(cleanPath(urlPath)) }

func cleanPath(urlPath string) string {
	segments := strings.Split(urlPath, "/")
	for i, segment := range segments {
		segments[i], _, _ = strings.Cut(segment, ";") // Servlet containers ignore the rest.
	}
	return path.Clean(strings.Join(segments, "/"))
}
