// Package usual owns what Chat Completions, Responses and Messages spell alike, or so
// nearly alike that gateways mix their forms. Its readers take all those forms. Any codec
// may call it, and nothing else does.
package usual

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// Protocol has the methods of rewrite.Protocol that the formats share. Its errors have OpenAI's shape.
type Protocol struct{}

// Members has the keys of all the formats, since gateways take one's in another.
func (Protocol) Members() (toolLists, unique []string) { return listKeys, uniqueKeys }

var (
	listKeys   = []string{"tools", "functions"}
	uniqueKeys = []string{"tools", "functions", "tool_choice", "function_call", "input", "messages", "mcp_servers", "web_search_options"}
)

// ReadError finds all that it needs in the body.
func (Protocol) ReadError(status int, _ http.Header, body string) *rewrite.Error {
	return rewrite.ReadError(status, body)
}

// WriteError returns OpenAIError as a JSON reply.
func (Protocol) WriteError(e *rewrite.Error) (http.Header, string) {
	return http.Header{"Content-Type": {"application/json"}}, `{"error":` + OpenAIError(e) + `}`
}

// OpenAIError returns the error object of Chat Completions and Responses.
func OpenAIError(e *rewrite.Error) string {
	kind := "invalid_request_error"
	if e.Status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return cmp.Or(e.Raw, fmt.Sprintf(`{"message":%s,"type":%q,"param":null,"code":%s}`, rawjson.Quote(e.Message), kind, rawjson.Quote(e.Code)))
}

// vertexRoute matches the routes on which Vertex AI takes a partner's own format.
// https://platform.claude.com/docs/en/build-with-claude/claude-on-vertex-ai
// https://docs.cloud.google.com/vertex-ai/generative-ai/docs/partner-models/mistral
var vertexRoute = regexp.MustCompile(`/publishers/([^/]+)/models/([^/]+):(?:stream)?rawpredict$`)

// VertexModel returns the model of a publisher that a path in lower case names on Vertex AI, or "".
func VertexModel(path, publisher string) string {
	if match := vertexRoute.FindStringSubmatch(path); match != nil && match[1] == publisher {
		return match[2]
	}
	return ""
}
