package upstream

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"toolsift/rewrite"
)

// Set holds the upstreams of one proxy, by name. The one with the empty name is
// served at the root.
type Set map[string]*Upstream

// NewSet returns an upstream for each name and base URL.
func NewSet(baseURLs map[string]string, silence time.Duration) (Set, error) {
	set := Set{}
	for name, baseURL := range baseURLs {
		u, err := New(name, baseURL, silence)
		if err != nil {
			return nil, err
		}
		set[name] = u
	}
	return set, nil
}

// Names returns the names in order, the empty one first.
func (s Set) Names() []string { return slices.Sorted(maps.Keys(s)) }

// String lists the upstreams by their names and hosts, which hold no secret.
func (s Set) String() string {
	var entries []string
	for _, name := range s.Names() {
		entries = append(entries, strings.TrimPrefix(name+"="+s[name].base.Host, "="))
	}
	return strings.Join(entries, " ")
}

// Close closes the idle connections of every upstream.
func (s Set) Close() {
	for _, u := range s {
		u.Close()
	}
}

// Route returns the upstream that a request's target, its path and query, names,
// and the target without that name. Any error is for the client.
//
// A request carries a key, so a path that could be meant for two upstreams, such
// as /a/../b, goes to neither, and a misspelt name does not go to the root.
func (s Set) Route(target string) (*Upstream, string, *rewrite.Error) {
	root := s[""]
	if root != nil && len(s) == 1 {
		return root, target, nil
	}
	parsed, err := url.ParseRequestURI(target)
	if err != nil {
		return nil, "", errInvalidPath
	}
	first, rest, _ := strings.Cut(strings.TrimLeft(parsed.EscapedPath(), "/"), "/")
	first, _ = url.PathUnescape(first) // It was escaped by net/url.
	cleanFirst, _, _ := strings.Cut(strings.TrimPrefix(path.Clean(parsed.Path), "/"), "/")

	named := s.named(first)
	switch {
	case named != s.named(cleanFirst):
		return nil, "", errInvalidPath
	case named != nil:
		return named, strings.TrimSuffix("/"+rest+"?"+parsed.RawQuery, "?"), nil
	case root != nil && root.owns(parsed.Path):
		return root, target, nil
	}
	// The root, whose name is empty, comes first, and takes any path under a version.
	names := s.Names()
	names[0] = cmp.Or(names[0], "v1")
	return nil, "", &rewrite.Error{
		Status: http.StatusNotFound, Code: "unknown_upstream",
		Message: fmt.Sprintf("the path names no upstream; it must begin with /%s/", strings.Join(names, "/ or /")),
	}
}

// apiPath matches how the paths of LLM APIs begin: with a version, with a resource
// of OpenAI's or Anthropic's API, or as those of Azure, Ollama and Bedrock do.
var apiPath = regexp.MustCompile(`^/(?:v\d+[a-z\d]*|assistants|audio|batches|chat|chatkit|completions|containers|conversations|` +
	`embeddings|evals|files|fine_tuning|images|messages|models|moderations|organization|realtime|rerank|responses|skills|` +
	`threads|uploads?|vector_stores|videos|openai/deployments|api|model)(?:/|$)`)

// owns reports whether a path that names no upstream is one of u's own, and so
// does not begin with a misspelt name.
func (u *Upstream) owns(client string) bool {
	client = path.Clean(strings.ToLower(client))
	return client == "/" || apiPath.MatchString(client) ||
		u.base.Path != "" && under(client, strings.ToLower(u.base.Path)) ||
		u.isAzure() && (under(client, "/openai") || under(client, "/anthropic"))
}

func (s Set) named(segment string) *Upstream {
	if segment == "" {
		return nil
	}
	return s[strings.ToLower(segment)]
}
