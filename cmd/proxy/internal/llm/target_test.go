package llm

import (
	"testing"
)

func TestTheProtocolAndTheKeyFollowTheURLAndTheModel(t *testing.T) {
	for _, test := range []struct {
		url, model, named string
		protocol          string
		variable          string
	}{
		{"https://api.openai.com/v1", "gpt-4o", "", "responses", "OPENAI_API_KEY"},
		{"https://api.anthropic.com", "claude-opus-5-5", "", "messages", "ANTHROPIC_API_KEY"},
		{"https://gateway.example/anthropic", "deepseek-v4", "", "messages", "ANTHROPIC_API_KEY"},
		{"https://gateway.example/v1", "gpt-6.2", "", "responses", "OPENAI_API_KEY"},
		{"https://gateway.example/v1", "llama", "", "chat", "OPENAI_API_KEY"},
		{"https://generativelanguage.googleapis.com/", "gemini-3-pro", "", "gemini", "GEMINI_API_KEY"},
		{"https://generativelanguage.googleapis.com/v1beta/openai", "gemini-3-pro", "", "chat", "OPENAI_API_KEY"},
		{"https://us-east1-aiplatform.googleapis.com/v1/projects/p/locations/us-east1", "gemini-3-pro", "", "vertex", "GOOGLE_API_KEY"},
		{"https://bedrock-runtime.eu-west-1.amazonaws.com", "eu.anthropic.claude-opus-5-5", "", "converse", "AWS_BEARER_TOKEN_BEDROCK"},
		{"https://bedrock-runtime.eu-west-1.amazonaws.com", "eu.anthropic.claude-opus-5-5", "invoke", "invoke", "AWS_BEARER_TOKEN_BEDROCK"},
		{"http://localhost:11434", "qwen3", "", "ollama", "OLLAMA_API_KEY"},
		{"http://localhost:11434/v1", "qwen3", "", "chat", "OPENAI_API_KEY"},
		// Neither vendor gets the other's key.
		{"https://api.anthropic.com", "claude-opus-5-5", "Chat", "chat", "ANTHROPIC_API_KEY"},
		{"https://api.openai.com/v1", "claude-opus-5-5", "messages", "messages", "OPENAI_API_KEY"},
	} {
		protocol, _ := ChooseProtocol(test.named, test.url, test.model)
		key, _ := FindKey("", test.url, protocol, func(variable string) string { return "key of " + variable + "\r\n" })
		if protocol != test.protocol || key.secret != "key of "+test.variable {
			t.Errorf("%+v: got %s and %q", test, protocol, key.secret)
		}
	}
}
