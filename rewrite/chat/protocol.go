// Package chat owns OpenAI's Chat Completions format, with its legacy form of functions.
package chat

import (
	"net/url"
	"strings"

	"toolsift/rewrite"
	"toolsift/rewrite/framing"
	"toolsift/rewrite/internal/usual"
)

// Protocol is Chat Completions.
var Protocol rewrite.Protocol = protocol{}

type protocol struct{ usual.Protocol }

func (protocol) String() string { return "chat" }

func (protocol) HistoryKey() string { return "messages" }

func (p protocol) Route(_ string, u *url.URL) (rewrite.Endpoint, bool) {
	e := rewrite.Endpoint{Protocol: p, Framing: framing.SSE{}, Provider: "openai", Generates: true}
	path := strings.ToLower(u.Path)
	if strings.HasSuffix(path, "/chat/completions") {
		return e, true
	}
	e.Model = usual.VertexModel(path, "mistralai")
	return e, e.Model != ""
}

// codec is the rewrite.Codec of one request.
type codec struct {
	*rewrite.Request
	listKey string // the member that holds Toolset
}

// reply is the reply to one request.
type reply struct {
	*rewrite.Draft
	request *codec
}

// These are the interfaces that are asked for at run time.
var (
	_ rewrite.TextCallReader = (*codec)(nil)
)
