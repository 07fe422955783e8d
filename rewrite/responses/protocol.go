// Package responses owns OpenAI's Responses format.
package responses

import (
	"net/url"
	"strings"

	"toolsift/rewrite"
	"toolsift/rewrite/framing"
	"toolsift/rewrite/internal/usual"
)

// Protocol is Responses.
var Protocol rewrite.Protocol = protocol{}

type protocol struct{ usual.Protocol }

func (protocol) String() string { return "responses" }

func (protocol) HistoryKey() string { return "input" }

func (p protocol) Route(method string, u *url.URL) (rewrite.Endpoint, bool) {
	e := rewrite.Endpoint{Protocol: p, Framing: framing.SSE{}, Provider: "openai", Generates: true, TakesLateTools: true}
	if e.ReplyID = storedID(method, u.Path); e.ReplyID != "" {
		e.Store = store{}
		return e, true
	}
	path := strings.ToLower(u.Path)
	e.Generates = strings.HasSuffix(path, "/responses")
	return e, e.Generates || strings.HasSuffix(path, "/responses/input_tokens") || strings.HasSuffix(path, "/responses/compact")
}

// codec is the rewrite.Codec of one request.
type codec struct {
	*rewrite.Request
}

// reply is the reply to one request.
type reply struct {
	*rewrite.Draft
	request *codec
}

// These are the interfaces that are asked for at run time.
var (
	_ rewrite.LateLoader     = (*codec)(nil)
	_ rewrite.Retractor      = (*codec)(nil)
	_ rewrite.TextCallReader = (*codec)(nil)
	_ rewrite.SequelReader   = (*splicer)(nil)
	_ rewrite.RetryStopper   = (*splicer)(nil)
)
