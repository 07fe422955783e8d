package launch

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// provider is an API whose SDKs take their base URL from the environment.
type provider struct {
	// name is what --upstream calls the provider.
	name string
	// variables hold the base URL. The first is the official SDK's. LangChain and
	// LiteLLM read the others.
	variables []string
	// vendorURL is the vendor's own API. It is used only where the user asks for it.
	vendorURL string
	// path matches how this provider's base URLs end on other hosts.
	path *regexp.Regexp
}

var providers = []provider{
	{
		"openai", []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"},
		"https://api.openai.com/v1", regexp.MustCompile(`/(?:v\d+|openai)$`),
	},
	{
		"anthropic", []string{"ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"},
		"https://api.anthropic.com", regexp.MustCompile(`/anthropic(?:/v1)?$`),
	},
}

// ExpandUpstream returns a value of --upstream with a provider's bare name, such
// as "openai", replaced by NAME=URL for that vendor's own API.
func ExpandUpstream(value string) string {
	for _, p := range providers {
		if strings.EqualFold(strings.TrimSpace(value), p.name) {
			return p.name + "=" + p.vendorURL
		}
	}
	return value
}

// providersOf returns the providers that a base URL is shown to belong to: by
// their variables, or else by its host, or else by the longest match of its path.
func providersOf(baseURL string, getenv func(string) string) []string {
	var byVariable, byHost, byPath []string
	address, longest := parse(baseURL), 0
	for _, p := range providers {
		if slices.ContainsFunc(p.variables, func(name string) bool { return sameURL(getenv(name), baseURL) }) {
			byVariable = append(byVariable, p.name)
		}
		if strings.EqualFold(parse(p.vendorURL).Hostname(), address.Hostname()) {
			byHost = []string{p.name}
		}
		if match := p.path.FindString(address.Path); len(match) > longest {
			byPath, longest = []string{p.name}, len(match)
		}
	}
	switch {
	case byVariable != nil:
		return byVariable
	case byHost != nil:
		return byHost
	}
	return byPath
}

// parse reads a base URL that config has checked. Its path has no final slash.
func parse(baseURL string) *url.URL {
	address, _ := url.Parse(baseURL)
	address.Path = strings.TrimRight(address.Path, "/")
	return address
}

func sameURL(a, b string) bool {
	return strings.Trim(a, "/ \t\r\n") == strings.Trim(b, "/ \t\r\n")
}
