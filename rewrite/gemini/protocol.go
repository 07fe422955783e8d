// Package gemini owns the format of Google's generateContent, on AI Studio and Vertex AI.
// https://ai.google.dev/api/generate-content
package gemini

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// Protocol is Gemini's.
var Protocol rewrite.Protocol = protocol{}

type protocol struct {
	usual.Protocol
	vertex bool // Vertex AI gives the finish reasons other numbers.
}

func (protocol) String() string { return "gemini" }

func (protocol) HistoryKey() string { return "contents" }

func (protocol) Members() (toolLists, unique []string) { return uniqueKeys[:1], uniqueKeys }

var uniqueKeys = []string{"tools", "contents", toolConfig.camel, toolConfig.snake}

var (
	// route matches the verbs of a model, and of an endpoint to which Vertex AI has deployed one.
	route       = regexp.MustCompile(`(?i)/(?:models|tunedModels|endpoints)/(.+):(generateContent|streamGenerateContent|countTokens)$`)
	vertexRoute = regexp.MustCompile(`(?i)/(?:publishers|endpoints)/`)
)

func (p protocol) Route(_ string, u *url.URL) (rewrite.Endpoint, bool) {
	match := route.FindStringSubmatch(u.Path)
	if match == nil {
		return rewrite.Endpoint{}, false
	}
	e := rewrite.Endpoint{
		Protocol: p, Framing: arrayFraming{}, Provider: "gcp.gemini", Model: match[1],
		Generates: !strings.EqualFold(match[2], "countTokens"), Stream: strings.EqualFold(match[2], "streamGenerateContent"),
	}
	if vertexRoute.MatchString(u.Path) {
		e.Protocol, e.Provider = protocol{vertex: true}, "gcp.vertex_ai"
	}
	if query := u.Query(); strings.HasPrefix(cmp.Or(query.Get("alt"), query.Get("$alt")), "sse") {
		e.Framing = eventFraming{}
	}
	return e, true
}

// OmitsVersion knows Google's other routes by the header that its SDKs send. Those SDKs
// put the version into the path, and one other than /v1 needs no help.
func (protocol) OmitsVersion(e rewrite.Endpoint, path string, header http.Header) bool {
	_, own := e.Protocol.(protocol)
	return (own || e.Protocol == nil && header.Get("X-Goog-Api-Client") != "") && strings.HasPrefix(path, "/v1/")
}

func (p protocol) WriteError(e *rewrite.Error) (http.Header, string) {
	header, _ := p.Protocol.WriteError(e)
	return header, errorBody(e)
}

// statusNames are the names of Google's error codes: https://google.aip.dev/193.
var statusNames = map[int]string{
	http.StatusForbidden: "PERMISSION_DENIED", http.StatusTooManyRequests: "RESOURCE_EXHAUSTED", http.StatusInternalServerError: "INTERNAL",
	http.StatusBadGateway: "UNAVAILABLE", http.StatusServiceUnavailable: "UNAVAILABLE", http.StatusGatewayTimeout: "DEADLINE_EXCEEDED",
}

// errorBody has toolsift's code as the reason in the details, since Google's code is a number.
func errorBody(e *rewrite.Error) string {
	own := fmt.Sprintf(`{"code":%d,"message":%s,"status":%q,"details":[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":%s,"domain":"toolsift"}]}`,
		e.Status, rawjson.Quote(e.Message), cmp.Or(statusNames[e.Status], "INVALID_ARGUMENT"), rawjson.Quote(e.Code))
	return `{"error":` + cmp.Or(e.Raw, own) + `}`
}

// codec is the rewrite.Codec of one request.
type codec struct {
	*rewrite.Request
	vertex bool
	// wrapped is the request whose tokens are to be counted, if the body holds it as a member.
	wrapped *rawjson.Object
}

// reply is the reply to one request.
type reply struct {
	*rewrite.Draft
	request *codec
}

// These are the interfaces that are asked for at run time.
var (
	_ rewrite.VersionOmitter = protocol{}
	_ rewrite.TextCallReader = (*codec)(nil)
)
