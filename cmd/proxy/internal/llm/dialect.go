package llm

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"toolsift/rewrite"
	"toolsift/rewrite/protocols"
)

// dialect is what a client must know of an API in order to write requests of its own.
type dialect struct {
	route string // It may have a place for the {model}.
	body  func(Prompt, []message) object
	// header has what the API's SDKs add to every request, beside the key.
	header http.Header
	// keys are the variables in which those SDKs look for the key. keyHeader carries it, unless it is a bearer token.
	keys      []string
	keyHeader string
	// address matches the host and the path of the base URLs that imply the API, if any do.
	address *regexp.Regexp
}

// Protocols lists the names of the dialects for a person.
const Protocols = "chat, responses, messages, gemini, vertex, converse, invoke or ollama"

var dialects = map[string]dialect{
	"chat":      {route: "/v1/chat/completions", body: chatBody, keys: []string{"OPENAI_API_KEY"}},
	"responses": {route: "/v1/responses", body: responsesBody, keys: []string{"OPENAI_API_KEY"}},
	"messages": {
		route: "/v1/messages", body: messagesBody, header: http.Header{"Anthropic-Version": {"2023-06-01"}},
		keys: []string{"ANTHROPIC_API_KEY", anthropicToken}, keyHeader: "X-Api-Key",
	},
	"gemini": {
		route: "/v1beta/models/{model}:generateContent", body: geminiBody,
		keys: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}, keyHeader: "X-Goog-Api-Key",
		address: regexp.MustCompile(`^generativelanguage\.googleapis\.com(?:/v1beta)?$`),
	},
	"vertex": {
		route: "/v1/publishers/google/models/{model}:generateContent", body: geminiBody,
		keys: []string{"GOOGLE_API_KEY"}, keyHeader: "X-Goog-Api-Key",
		address: regexp.MustCompile(`^(?:[\w-]+-)?aiplatform\.googleapis\.com(?:/v1\w*(?:/projects/[^/]+/locations/[^/]+)?)?$`),
	},
	"converse": {
		route: "/model/{model}/converse", body: converseBody, keys: []string{"AWS_BEARER_TOKEN_BEDROCK"},
		address: regexp.MustCompile(`^bedrock-runtime(?:-fips)?\.[\w-]+\.amazonaws\.com$`),
	},
	"invoke": {route: "/model/{model}/invoke", body: invokeBody, keys: []string{"AWS_BEARER_TOKEN_BEDROCK"}},
	"ollama": {route: "/api/chat", body: ollamaBody, keys: []string{"OLLAMA_API_KEY"}, address: regexp.MustCompile(`^ollama\.com$|:11434$`)},
}

// route returns the path at which the target is called, escaped. Google lists its models with a prefix that the path has already.
func (t Target) route() string {
	return strings.Replace(dialects[t.Protocol].route, "{model}", url.PathEscape(strings.TrimPrefix(t.Model, "models/")), 1)
}

// Endpoint returns the endpoint at which the target is called. It is zero if the model is not served there.
func (t Target) Endpoint() rewrite.Endpoint {
	path, _ := url.PathUnescape(t.route()) // It has just been escaped.
	e, _ := protocols.At(http.MethodPost, path, "")
	return e
}
