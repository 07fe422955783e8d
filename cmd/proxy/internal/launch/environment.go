package launch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolsift/internal/config"
)

// Route is a variable that is pointed at the proxy, and where its requests go from there.
type Route struct {
	Variable string
	// Upstream is the name under which the proxy serves BaseURL.
	Upstream, BaseURL string
}

// String says where the variable's requests go. It gives only the host, since the rest may hold a key.
func (r Route) String() string { return r.Variable + " goes to " + parse(r.BaseURL).Host }

// Routes returns a route for each variable whose address the settings or the
// environment give, and makes those the settings' upstreams. It never supplies an
// address itself: the application may have another one, in a .env file or in its
// code, and its key would go to the wrong company.
func Routes(settings *config.Config, getenv func(string) string) ([]Route, error) {
	if err := nameUpstream(settings, getenv); err != nil {
		return nil, err
	}
	var routes []Route
	for _, p := range providers {
		more, err := p.routes(settings, getenv)
		if err != nil {
			return nil, err
		}
		routes = append(routes, more...)
	}
	if len(routes) == 0 {
		return nil, errors.New("run: say which API the command calls. For a vendor's own, add --upstream openai, or anthropic, gemini or ollama in its place. " +
			"For any other, add " + namedFlag + ", and URL is the base URL that the command uses now")
	}
	return routes, nil
}

// nameUpstream gives the settings' plain upstream the name of its provider.
func nameUpstream(settings *config.Config, getenv func(string) string) error {
	if settings.Upstream == "" {
		return nil
	}
	names := providersOf(settings.Upstream, getenv)
	if len(names) == 0 {
		return errors.New("run: the upstream's URL does not show whose requests and keys it should get; give it as " + namedFlag)
	}
	for _, name := range names {
		if _, err := settings.AddUpstream(name + "=" + cmp.Or(settings.Upstreams[name], settings.Upstream)); err != nil {
			return err
		}
	}
	settings.Upstream = ""
	return nil
}

const namedFlag = "--upstream openai=URL, where anthropic, gemini, vertex, bedrock or ollama may stand for openai"

// routes returns the provider's routes, and adds their upstreams to the settings.
// An upstream of the provider's name takes the place of its first variable, of the others
// that agree with that one, and of official ones that are unset. Every other variable keeps its own address.
func (p provider) routes(settings *config.Config, getenv func(string) string) ([]Route, error) {
	var routes []Route
	given, first := settings.Upstreams[p.name], baseURLIn(p.official[0], getenv)
	for i, variable := range p.variables() {
		baseURL := baseURLIn(variable, getenv)
		if given != "" && (baseURL == "" && i < len(p.official) || baseURL != "" && sameURL(baseURL, first)) {
			baseURL = given
		}
		if baseURL == "" {
			continue
		}
		name := p.name
		if same := slices.IndexFunc(routes, func(r Route) bool { return sameURL(r.BaseURL, baseURL) }); same >= 0 {
			name = routes[same].Upstream
		} else if len(routes) > 0 {
			name = strings.TrimSuffix(strings.ToLower(variable), "_base_url")
		}
		if _, err := settings.AddUpstream(name + "=" + baseURL); err != nil {
			return nil, fmt.Errorf("%s: %w", variable, err)
		}
		routes = append(routes, Route{variable, name, baseURL})
	}
	return routes, nil
}

// Variables returns the entries of the environment that point a command at the
// proxy, which listens on a loopback host and port.
func Variables(routes []Route, host, port string, getenv func(string) string) []string {
	var entries []string
	for _, r := range routes {
		entry := fmt.Sprintf("%s=http://%s:%s/%s", r.Variable, host, port, r.Upstream)
		// Clients add /v1 or not by what their base URL ends in, so the new one ends as the old.
		if strings.HasSuffix(parse(r.BaseURL).Path, "/v1") {
			entry += "/v1"
		}
		entries = append(entries, entry)
	}
	// Python's and Node's clients would send even a loopback request to a forward proxy.
	if cmp.Or(getenv("HTTP_PROXY"), getenv("http_proxy"), getenv("ALL_PROXY"), getenv("all_proxy")) != "" {
		direct := cmp.Or(getenv("no_proxy"), getenv("NO_PROXY"))
		if direct != "*" {
			direct = strings.TrimPrefix(direct+","+host, ",")
		}
		entries = append(entries, "no_proxy="+direct, "NO_PROXY="+direct)
	}
	return entries
}
