package llm

import (
	"testing"

	"toolsift/rewrite"
	"toolsift/rewrite/chat"
	"toolsift/rewrite/messages"
	"toolsift/rewrite/responses"
)

func TestTheProtocolAndTheKeyFollowTheURLAndTheModel(t *testing.T) {
	for _, test := range []struct {
		url, model, named string
		protocol          rewrite.Protocol
		variable          string
	}{
		{"https://api.openai.com/v1", "gpt-4o", "", responses.Protocol, "OPENAI_API_KEY"},
		{"https://api.anthropic.com", "claude-opus-5-5", "", messages.Protocol, anthropicKey},
		{"https://gateway.example/anthropic", "deepseek-v4", "", messages.Protocol, anthropicKey},
		{"https://gateway.example/v1", "gpt-6.2", "", responses.Protocol, "OPENAI_API_KEY"},
		{"https://gateway.example/v1", "llama", "", chat.Protocol, "OPENAI_API_KEY"},
		// Neither vendor gets the other's key.
		{"https://api.anthropic.com", "claude-opus-5-5", "Chat", chat.Protocol, anthropicKey},
		{"https://api.openai.com/v1", "claude-opus-5-5", "messages", messages.Protocol, "OPENAI_API_KEY"},
	} {
		protocol, _ := ChooseProtocol(test.named, test.url, test.model)
		key, _ := FindKey("", test.url, protocol, func(variable string) string { return "key of " + variable + "\r\n" })
		if protocol != test.protocol || key.secret != "key of "+test.variable {
			t.Errorf("%+v: got %s and %q", test, protocol, key.secret)
		}
	}
}
