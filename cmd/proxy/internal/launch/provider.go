package launch

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// provider is an API whose SDKs take their base URL from the environment.
type provider struct {
	// name is what --upstream calls the provider.
	name string
	// official and others are the variables that hold the base URL. --upstream sets the
	// official ones. The others, such as LangChain's and LiteLLM's, count only if they are set.
	official, others []string
	// vendorURL is the vendor's own API. It is used only where the user asks for it, and
	// is empty if it depends on a region.
	vendorURL string
	// address matches the host and the path of this provider's base URLs.
	address *regexp.Regexp
}

// providers are in the order in which they claim an address. OpenAI's protocol is
// served under a path of nearly every host, so it goes ahead of the hosts' own.
var providers = []provider{
	{
		"anthropic", []string{"ANTHROPIC_BASE_URL"}, []string{"ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"},
		"https://api.anthropic.com", regexp.MustCompile(`^api\.anthropic\.com(?:$|[:/])|/anthropic(?:/v1)?$`),
	},
	{
		"openai", []string{"OPENAI_BASE_URL"}, []string{"OPENAI_API_BASE"},
		"https://api.openai.com/v1", regexp.MustCompile(`^api\.openai\.com(?:$|[:/])|/(?:v\d+|openai)$`),
	},
	{
		"gemini", []string{"GOOGLE_GEMINI_BASE_URL"}, []string{"GEMINI_API_BASE"},
		"https://generativelanguage.googleapis.com", regexp.MustCompile(`^generativelanguage\.googleapis\.com$`),
	},
	{
		"vertex", []string{"GOOGLE_VERTEX_BASE_URL"}, []string{"ANTHROPIC_VERTEX_BASE_URL"},
		"", regexp.MustCompile(`^(?:[\w-]+-)?aiplatform\.googleapis\.com$`),
	},
	{
		"bedrock", []string{"AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL"}, []string{"ANTHROPIC_BEDROCK_MANTLE_BASE_URL"},
		"", regexp.MustCompile(`^bedrock-runtime(?:-fips)?\.[\w-]+\.amazonaws\.com$`),
	},
	{
		"ollama", []string{ollamaHost}, []string{"OLLAMA_API_BASE"},
		"http://127.0.0.1:" + ollamaPort, regexp.MustCompile(`^ollama\.com$|:` + ollamaPort + `$`),
	},
}

const ollamaHost, ollamaPort = "OLLAMA_HOST", "11434"

func (p provider) variables() []string { return slices.Concat(p.official, p.others) }

// baseURLIn returns the base URL that a variable holds, or "". Ollama's may lack the
// scheme, the host or the port: https://github.com/ollama/ollama/blob/main/envconfig/config.go.
func baseURLIn(variable string, getenv func(string) string) string {
	value := strings.TrimSpace(getenv(variable))
	if variable != ollamaHost {
		return value
	}
	switch value = strings.Trim(value, `"'`); {
	case value == "" || strings.Contains(value, "://"):
		return value
	case value == "ollama.com":
		return "https://" + value
	}
	address, path, _ := strings.Cut(value, "/")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), ollamaPort
	}
	return strings.TrimSuffix("http://"+net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)+"/"+path, "/")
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
// their variables, or else by its address.
func providersOf(baseURL string, getenv func(string) string) []string {
	var byVariable, byAddress []string
	address := parse(baseURL)
	for _, p := range providers {
		if slices.ContainsFunc(p.variables(), func(name string) bool { return sameURL(baseURLIn(name, getenv), baseURL) }) {
			byVariable = append(byVariable, p.name)
		}
		if byAddress == nil && p.address.MatchString(strings.ToLower(address.Host)+address.Path) {
			byAddress = []string{p.name}
		}
	}
	if byVariable != nil {
		return byVariable
	}
	return byAddress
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
