package proxy_test

import (
	"io"
	"maps"
	"net/http"
	"sync/atomic"
	"testing"
)

// selfHosted is how a server shows itself, and where it tells a window of 1,024 tokens.
type selfHosted struct {
	header            http.Header
	fingerprint       string
	readTokens        int
	path, description string
}

func (s *scene) hostAs(server selfHosted) (questions *atomic.Int32) {
	questions = new(atomic.Int32)
	next := s.upstream.Config.Handler
	s.upstream.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		maps.Copy(w.Header(), server.header)
		if r.Method != http.MethodGet {
			next.ServeHTTP(w, r)
			return
		}
		questions.Add(1)
		if r.URL.Path == server.path && r.Header.Get("Authorization") == "Bearer test-key" {
			_, _ = io.WriteString(w, server.description)
		}
	})
	first := turn{text: "Done.", in: server.readTokens}
	if server.fingerprint != "" {
		if !s.is("chat") || s.stream {
			s.Skip("the script has a fingerprint only in a whole Chat reply")
		}
		first.wire = withField(s.direct(first), "system_fingerprint", quoted(server.fingerprint))
	}
	s.script(first, turn{text: "Done."})
	return questions
}

func TestWindowIsAskedOfServersThatTellIt(t *testing.T) {
	const loaded = `{"models":[{"name":"other:latest","context_length":99999},{"name":"some-model:latest","context_length":1024}]}`
	table := behaviours{
		"and of no other": func(s *scene) {
			questions := s.hostAs(selfHosted{})
			s.askApart(2)
			s.expect(questions.Load() == 0, "it was asked")
		},
	}
	for name, server := range map[string]selfHosted{
		"llama.cpp":         {header: http.Header{"Server": {"llama.cpp"}}, path: "/props", description: `{"default_generation_settings":{"n_ctx":1024}}`},
		"vLLM":              {fingerprint: "vllm-1", path: "/v1/models", description: `{"data":[{"id":"some-model","max_model_len":1024}]}`},
		"Ollama":            {fingerprint: "fp_ollama", path: "/api/ps", description: loaded},
		"Ollama by its cut": {readTokens: 1024, path: "/api/ps", description: loaded},
		"LM Studio": {
			header: http.Header{"X-Powered-By": {"Express"}}, fingerprint: "some-model", path: "/api/v1/models",
			description: `{"models":[{"loaded_instances":[]},{"loaded_instances":[{"id":"some-model","config":{"context_length":1024}}]}]}`,
		},
	} {
		table[name] = func(s *scene) {
			questions := s.hostAs(server)
			s.headers = []string{"X-Toolsift-Routing", "off"}
			s.say(aboutWeather)
			s.headers = nil
			s.searchTwice()
			for _, h := range s.asked()[1:] {
				s.expect(len(h.body)/4 <= 1024, "a request had %d tokens", len(h.body)/4)
			}
			s.expect(questions.Load() == 1, "it was asked %d times", questions.Load())
		}
	}
	play(t, table, dialects...)
}
