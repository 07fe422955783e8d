// Package protocols owns the only list of the wire formats, and says which of them a request speaks.
package protocols

import (
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"toolsift/rewrite"
	"toolsift/rewrite/chat"
	"toolsift/rewrite/converse"
	"toolsift/rewrite/gemini"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/ollama"
	"toolsift/rewrite/responses"
)

// All are the protocols, in the order in which they are asked for a route.
var All = []rewrite.Protocol{
	chat.Protocol,
	responses.Protocol,
	messages.Protocol,
	converse.Protocol,
	gemini.Protocol,
	ollama.Protocol,
}

// Fallback is the protocol in whose shape errors are written on a route that has none.
var Fallback = chat.Protocol

// At recognises a request by its method, its decoded path and its query. It accepts every
// spelling that a lenient upstream might, so that none slips past policy.
func At(method, urlPath, query string) (rewrite.Endpoint, bool) {
	u := &url.URL{Path: cleanPath(urlPath), RawQuery: query}
	for _, p := range All {
		if e, ok := p.Route(method, u); ok {
			return e, true
		}
	}
	return rewrite.Endpoint{}, false
}

// OmitsVersion reports whether a request comes from a client whose base URL has no /v1.
func OmitsVersion(e rewrite.Endpoint, urlPath string, header http.Header) bool {
	return slices.ContainsFunc(All, func(p rewrite.Protocol) bool {
		omitter, ok := p.(rewrite.VersionOmitter)
		return ok && omitter.OmitsVersion(e, urlPath, header)
	})
}

func cleanPath(urlPath string) string {
	segments := strings.Split(urlPath, "/")
	for i, segment := range segments {
		segments[i], _, _ = strings.Cut(segment, ";") // Servlet containers ignore the rest.
	}
	return path.Clean(strings.Join(segments, "/"))
}
