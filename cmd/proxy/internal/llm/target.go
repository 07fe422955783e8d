package llm

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"toolsift/internal/config"
)

const openAIHost, anthropicHost = "api.openai.com", "api.anthropic.com"

// Target is a model, and how to reach it.
type Target struct {
	BaseURL  string
	Model    string
	Protocol string // It is one of Protocols.
	Key      Key
}

// String describes the target without a secret, which a URL's query may hold too.
func (t Target) String() string {
	key := "no key"
	if t.Key.secret != "" {
		key = "the key in " + t.Key.variable
	}
	return fmt.Sprintf("%s at %s, on %s, with %s", t.Model, t.address(), t.Protocol, key)
}

func (t Target) address() string {
	address, _, _ := strings.Cut(t.BaseURL, "?")
	return address
}

// ChooseProtocol checks the name of a protocol. Without a name it returns
// the one that the URL implies, or else the one that the model's vendor prefers.
func ChooseProtocol(name, baseURL, model string) (string, error) {
	if _, known := dialects[strings.ToLower(name)]; known {
		return strings.ToLower(name), nil
	}
	if name != "" {
		return "", fmt.Errorf("%q is not %s", name, Protocols)
	}
	address := parse(baseURL)
	for name, d := range dialects {
		if d.address != nil && d.address.MatchString(address.Host+strings.TrimRight(address.Path, "/")) {
			return name, nil
		}
	}
	switch host := address.Hostname(); {
	case host == anthropicHost, strings.Contains(address.Path+"/", "/anthropic/"):
		return "messages", nil
	case host == openAIHost:
		return "responses", nil
	case strings.Contains(strings.ToLower(model), "claude"):
		return "messages", nil
	case config.Default().Spec(model).LateTools.On("responses"):
		return "responses", nil
	}
	return "chat", nil
}

func parse(baseURL string) *url.URL {
	parsed, _ := url.Parse(strings.ToLower(baseURL))
	return cmp.Or(parsed, &url.URL{})
}

// Key is an API key from the environment. It is empty if its variable is not set,
// which suits a server that needs none.
type Key struct{ variable, secret string }

// anthropicToken is the variable whose value Anthropic's SDKs send as a bearer token.
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/_client.py
const anthropicToken = "ANTHROPIC_AUTH_TOKEN"

// FindKey reads the key from the named variable. Without a name it reads the variable
// that the protocol's SDK would, but never gives OpenAI or Anthropic another vendor's key.
func FindKey(variable, baseURL, protocol string, getenv func(string) string) (Key, error) {
	vendors := map[string]string{openAIHost: "responses", anthropicHost: "messages"}
	variables := dialects[cmp.Or(vendors[parse(baseURL).Hostname()], protocol)].keys
	if variable != "" {
		variables = []string{variable}
	}
	for _, name := range variables {
		if secret := strings.TrimSpace(getenv(name)); secret != "" {
			return Key{name, secret}, nil
		}
	}
	if variable != "" {
		// The name is not repeated, because a user may have given the key in its place.
		return Key{}, errors.New("that variable is not set; give the name of one that holds the key, such as OPENAI_API_KEY")
	}
	return Key{variable: variables[0]}, nil
}

func (k Key) addTo(header http.Header, protocol string) {
	const googleToken = "ya29." // Google's OAuth access tokens begin so.
	switch name := dialects[protocol].keyHeader; {
	case k.secret == "":
	case name != "" && k.variable != anthropicToken && !strings.HasPrefix(k.secret, googleToken):
		header.Set(name, k.secret)
	default:
		header.Set("Authorization", "Bearer "+k.secret)
	}
}

// redact takes the key out of what an upstream has said. A placeholder of a few
// letters, as local servers are given, is no secret and would match other words.
func (k Key) redact(text string) string {
	const shortestSecret = 6
	if len(k.secret) < shortestSecret {
		return text
	}
	return strings.ReplaceAll(text, k.secret, "[key]")
}

// advice says what to do when an upstream has refused the key.
func (k Key) advice() string {
	if k.secret == "" {
		return "no key was sent: set " + k.variable + ", or name another variable with --key-env"
	}
	return "check the key in " + k.variable + ", or name another variable with --key-env"
}
