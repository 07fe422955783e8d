// Package messages owns Anthropic's Messages format.
package messages

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"toolsift/rewrite"
	"toolsift/rewrite/framing"
	"toolsift/rewrite/internal/bedrock"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// Protocol is Messages.
var Protocol rewrite.Protocol = protocol{}

type protocol struct{ usual.Protocol }

func (protocol) String() string { return "messages" }

func (protocol) HistoryKey() string { return "messages" }

func (p protocol) Route(_ string, u *url.URL) (rewrite.Endpoint, bool) {
	if model, verb := bedrock.Route(u.Path); verb != "" {
		return routeInvoke(model, verb)
	}
	e := rewrite.Endpoint{Protocol: p, Framing: framing.SSE{}, Provider: "anthropic", TakesLateTools: true}
	route := strings.ToLower(u.Path)
	rest, counts := strings.CutSuffix(route, "/count_tokens")
	if prefix, ok := strings.CutSuffix(rest, "/messages"); ok {
		e.Generates = !counts
		// OpenAI's Assistants API has messages too, at /threads/{id}/messages.
		return e, path.Base(path.Dir(prefix)) != "threads"
	}
	model := usual.VertexModel(route, "anthropic")
	if model != "count-tokens" {
		e.Generates, e.Model, e.Stream = true, model, strings.HasSuffix(route, ":streamrawpredict")
	}
	return e, model != ""
}

// OmitsVersion also knows Anthropic's other routes, by the header that its SDKs send or by their paths.
// https://platform.claude.com/docs/en/api/overview
func (p protocol) OmitsVersion(e rewrite.Endpoint, path string, header http.Header) bool {
	_, verb := bedrock.Route(path) // Bedrock's paths have no version.
	return verb == "" && (e.Protocol == p || header.Get("Anthropic-Version") != "" || ownRoute.MatchString(path))
}

var ownRoute = regexp.MustCompile(`^(?:/v1)*/messages/`)

func (p protocol) WriteError(e *rewrite.Error) (http.Header, string) {
	header, _ := p.Protocol.WriteError(e)
	return header, errorBody(e)
}

// errorBody has the code in details too, where the SDKs read it:
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/_exceptions.py.
func errorBody(e *rewrite.Error) string {
	kind := "invalid_request_error"
	switch {
	case e.Status == http.StatusForbidden:
		kind = "permission_error"
	case e.Status == http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	case e.Status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case e.Status == rewrite.StatusOverloaded:
		kind = "overloaded_error"
	case e.Status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	detail := fmt.Sprintf(`{"type":%q,"code":%s,"message":%s,"details":{"error_code":%[2]s}}`, kind, rawjson.Quote(e.Code), rawjson.Quote(e.Message))
	return `{"type":"error","error":` + cmp.Or(e.Raw, detail) + `}`
}

// codec is the rewrite.Codec of one request.
type codec struct {
	*rewrite.Request
	marksHistory bool // The history has a cache breakpoint.
}

// These are the interfaces that are asked for at run time.
var (
	_ rewrite.VersionOmitter = protocol{}
	_ rewrite.LateLoader     = (*codec)(nil)
	_ rewrite.TextCallReader = (*codec)(nil)
	_ rewrite.RetryStopper   = (*splicer)(nil)
)
