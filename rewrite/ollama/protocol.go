// Package ollama owns the format of Ollama's own route for chats, /api/chat:
// https://docs.ollama.com/api/chat.
package ollama

import (
	"net/http"
	"net/url"
	"strings"

	"toolsift/rewrite"
	"toolsift/rewrite/framing"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// Protocol is Ollama's chat.
var Protocol rewrite.Protocol = protocol{}

// fingerprint is what Ollama calls itself on OpenAI's routes. On its own it gives none.
const fingerprint = "fp_ollama"

type protocol struct{ usual.Protocol }

func (protocol) String() string { return "ollama" }

func (protocol) HistoryKey() string { return "messages" }

func (p protocol) Route(_ string, u *url.URL) (rewrite.Endpoint, bool) {
	e := rewrite.Endpoint{Protocol: p, Framing: framing.NDJSON{}, Provider: "ollama", Generates: true}
	return e, strings.HasSuffix(strings.ToLower(u.Path), "/api/chat")
}

// WriteError adds a code, which Ollama's errors lack and its clients ignore.
func (protocol) WriteError(e *rewrite.Error) (http.Header, string) {
	return http.Header{"Content-Type": {"application/json"}}, `{"error":` + rawjson.Quote(e.Message) + `,"code":` + rawjson.Quote(e.Code) + `}`
}

// codec is the rewrite.Codec of one request.
type codec struct {
	*rewrite.Request
	listKey string // the member that holds Toolset
}

// This interface is asked for at run time.
var _ rewrite.TextCallReader = (*codec)(nil)
