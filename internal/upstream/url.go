package upstream

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"toolsift/rewrite"
)

var (
	endsInVersion = regexp.MustCompile(`/v\d+[a-z\d]*$`)
	// ownVersion matches a path that Google's SDKs begin with a version other than /v1, or that Ollama's begin with none.
	ownVersion     = regexp.MustCompile(`^(?:(?:/upload|/download)?/v\d+(?:alpha|beta)\d*|/api)/`)
	errInvalidPath = &rewrite.Error{Status: http.StatusBadRequest, Code: "invalid_path", Message: "the request's path is malformed or ambiguous"}
)

// URL returns where the upstream serves a client's path and query. Whether the
// client's base URL ends in /v1 makes no difference. omitsVersion says that the
// base URLs of the client's API leave the version out.
func (u *Upstream) URL(target string, omitsVersion bool) (*url.URL, error) {
	client, err := url.ParseRequestURI(target)
	if err != nil {
		return nil, errInvalidPath
	}
	joined := *u.base
	joined.RawPath = u.path(client.EscapedPath(), omitsVersion)
	joined.Path, _ = url.PathUnescape(joined.RawPath) // Both of its parts were escaped by net/url.
	joined.RawQuery = strings.Trim(u.base.RawQuery+"&"+client.RawQuery, "&")
	return &joined, nil
}

func (u *Upstream) path(client string, omitsVersion bool) string {
	base := u.base.EscapedPath()
	rest := client
	for under(rest, "/v1") {
		rest = rest[len("/v1"):]
	}
	switch {
	case base != "" && under(rest, base) && (!omitsVersion || u.versioned || under(rest, base+"/v1")):
		// The client has kept the path of its old base URL.
		return rest
	case ownVersion.MatchString(rest):
		return endsInVersion.ReplaceAllString(base, "") + rest
	case u.versioned || under(rest, "/openai") || under(rest, "/anthropic"):
		return base + rest
	case omitsVersion:
		return base + "/v1" + rest
	case base == "" && u.isAzure():
		// An Azure resource serves OpenAI's API under this path:
		// https://learn.microsoft.com/azure/ai-foundry/openai/api-version-lifecycle
		return "/openai/v1" + rest
	case base != "":
		return base + rest
	}
	return client
}

func (u *Upstream) isAzure() bool { return strings.HasSuffix(u.base.Hostname(), ".azure.com") }

func under(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, prefix)
	return ok && (rest == "" || rest[0] == '/')
}
