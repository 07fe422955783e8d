// Package converse owns the format of Amazon Bedrock's Converse and ConverseStream:
// https://docs.aws.amazon.com/bedrock/latest/APIReference/API_runtime_Converse.html.
package converse

import (
	"net/http"
	"net/url"

	"toolsift/rewrite"
	"toolsift/rewrite/framing"
	"toolsift/rewrite/internal/bedrock"
	"toolsift/rewrite/internal/rawjson"
)

// Protocol is Converse.
var Protocol rewrite.Protocol = protocol{}

type protocol struct{}

// modelFieldsKey names the members that Bedrock hands to the model in its vendor's
// own format. Anthropic's built-in tools are declared there.
const modelFieldsKey = "additionalModelRequestFields"

var (
	toolLists  = []string{"toolConfig.tools"}
	uniqueKeys = []string{"toolConfig", "tools", "toolChoice", "messages", modelFieldsKey}
)

func (protocol) String() string { return "converse" }

func (protocol) Members() (lists, unique []string) { return toolLists, uniqueKeys }

func (protocol) HistoryKey() string { return "messages" }

func (p protocol) Route(_ string, u *url.URL) (rewrite.Endpoint, bool) {
	model, verb := bedrock.Route(u.Path)
	e := rewrite.Endpoint{Protocol: p, Framing: framing.AWS{}, Provider: bedrock.Provider, Generates: true, Model: model, Stream: verb == "converse-stream"}
	return e, verb == "converse" || e.Stream
}

func (protocol) ReadError(status int, header http.Header, body string) *rewrite.Error {
	return bedrock.ReadError(status, header, body)
}

func (protocol) WriteError(e *rewrite.Error) (http.Header, string) { return bedrock.WriteError(e) }

// codec is the rewrite.Codec of one request.
type codec struct {
	*rewrite.Request
	modelFields  *rawjson.Object
	marksHistory bool // The history has a cachePoint.
	usesTools    bool // The history has a call or a result.
}

var _ rewrite.TextCallReader = (*codec)(nil)
