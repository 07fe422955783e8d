package protocols

import (
	"net/http"
	"regexp"
	"strings"
)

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
			`|/model/.+/count-tokens$|/guardrail/.+/version/[^/]+/apply$` +
			`|:(?:embedcontent|batchembedcontents)$`),
}

// CarriesNoTools reports whether a request that is not for an Endpoint is known to
// give no model tools, and to return no calls.
func CarriesNoTools(method, urlPath string) bool {
	if routes, ok := toolFreeRoutes[method]; ok {
		return routes.MatchString(strings.ToLower(cleanPath(urlPath)))
	}
	return method == http.MethodDelete || method == http.MethodHead || method == http.MethodOptions
}
