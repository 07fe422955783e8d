package llm

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"toolsift/internal/config"
	"toolsift/rewrite"
	"toolsift/rewrite/chat"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/responses"
)

const openAIHost, anthropicHost = "api.openai.com", "api.anthropic.com"

// Target is a model, and how to reach it.
type Target struct {
	BaseURL  string
	Model    string
	Protocol rewrite.Protocol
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

// ChooseProtocol returns the protocol of the given name. Without a name it returns
// the one that the URL implies, or else the one that the model's vendor prefers.
func ChooseProtocol(name, baseURL, model string) (rewrite.Protocol, error) {
	for protocol := range dialects {
		if strings.EqualFold(name, protocol.String()) {
			return protocol, nil
		}
	}
	if name != "" {
		return nil, fmt.Errorf("%q is not chat, responses or messages", name)
	}
	host, path := hostAndPath(baseURL)
	switch {
	case host == anthropicHost, strings.Contains(path+"/", "/anthropic/"):
		return messages.Protocol, nil
	case host == openAIHost:
		return responses.Protocol, nil
	case strings.Contains(strings.ToLower(model), "claude"):
		return messages.Protocol, nil
	case config.Default().Spec(model).LateTools.On(responses.Protocol.String()):
		return responses.Protocol, nil
	}
	return chat.Protocol, nil
}

func hostAndPath(baseURL string) (host, path string) {
	parsed, err := url.Parse(strings.ToLower(baseURL))
	if err != nil {
		return "", ""
	}
	return parsed.Hostname(), parsed.Path
}

// Key is an API key from the environment. It is empty if its variable is not set,
// which suits a server that needs none.
type Key struct{ variable, secret string }

// Anthropic's SDKs send the first of these as x-api-key, and the second as a bearer token.
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/_client.py
const anthropicKey, anthropicToken = "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"

// FindKey reads the key from the named variable. Without a name it reads the variable
// that the protocol's SDK would, but never gives one vendor's key to the other's API.
func FindKey(variable, baseURL string, protocol rewrite.Protocol, getenv func(string) string) (Key, error) {
	read := func(variable string) Key { return Key{variable, strings.TrimSpace(getenv(variable))} }
	host, _ := hostAndPath(baseURL)
	switch {
	case variable != "" && read(variable).secret == "":
		// The name is not repeated, because a user may have given the key in its place.
		return Key{}, errors.New("that variable is not set; give the name of one that holds the key, such as OPENAI_API_KEY")
	case variable != "":
		return read(variable), nil
	case host == openAIHost, host != anthropicHost && protocol != messages.Protocol:
		return read("OPENAI_API_KEY"), nil
	case read(anthropicKey).secret == "" && read(anthropicToken).secret != "":
		return read(anthropicToken), nil
	}
	return read(anthropicKey), nil
}

func (k Key) addTo(header http.Header, protocol rewrite.Protocol) {
	switch {
	case k.secret == "":
	case protocol == messages.Protocol && k.variable != anthropicToken:
		header.Set("X-Api-Key", k.secret)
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
