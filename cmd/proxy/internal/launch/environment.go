package launch

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"toolsift/internal/config"
)

// vendor is an API whose SDKs take their base URL from the environment.
type vendor struct {
	// upstream is the name under which the proxy serves the API.
	upstream string
	// variables hold the base URL. The first is the official SDK's. LangChain and
	// LiteLLM read the others, which are changed only if they are set.
	variables []string
	// defaultURL is where the SDKs go if no variable is set.
	defaultURL string
	// suffix ends a base URL as the SDKs expect it.
	suffix string
}

var vendors = []vendor{
	{"openai", []string{"OPENAI_BASE_URL", "OPENAI_API_BASE"}, "https://api.openai.com/v1", "/v1"},
	{"anthropic", []string{"ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"}, "https://api.anthropic.com", ""},
}

// AddUpstreams gives the settings an upstream for each vendor that they do not
// name. That is the settings' plain upstream if they have one, and otherwise
// where the vendor's SDK would have gone in this environment.
func AddUpstreams(settings *config.Config, getenv func(string) string) error {
	for _, v := range vendors {
		if settings.Upstreams[v.upstream] != "" {
			continue
		}
		baseURL, source := v.baseURL(getenv)
		if settings.Upstream != "" && !v.isRivalsURL(settings.Upstream) {
			baseURL = settings.Upstream
		}
		if _, err := settings.AddUpstream(v.upstream + "=" + baseURL); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
	}
	return nil
}

// baseURL returns where the vendor's SDKs go, and the variable that says so.
func (v vendor) baseURL(getenv func(string) string) (baseURL, variable string) {
	for _, name := range v.variables {
		if value := strings.TrimSpace(getenv(name)); value != "" {
			return value, name
		}
	}
	return v.defaultURL, v.variables[0]
}

// isRivalsURL reports whether a URL is another vendor's own, which must not get this vendor's keys.
func (v vendor) isRivalsURL(baseURL string) bool {
	return slices.ContainsFunc(vendors, func(other vendor) bool {
		return other.upstream != v.upstream && strings.EqualFold(hostname(other.defaultURL), hostname(baseURL))
	})
}

func hostname(baseURL string) string {
	parsed, err := url.Parse(baseURL)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// Variables returns the entries of the environment that point a command at the
// proxy, which listens on a loopback host and port.
func Variables(host, port string, getenv func(string) string) []string {
	var entries []string
	for _, v := range vendors {
		for i, name := range v.variables {
			if i == 0 || getenv(name) != "" {
				entries = append(entries, fmt.Sprintf("%s=http://%s:%s/%s%s", name, host, port, v.upstream, v.suffix))
			}
		}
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
