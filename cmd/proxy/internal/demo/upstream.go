package demo

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
)

// The parts of Chat Completions that the demo speaks.
type (
	request struct {
		Model    string            `json:"model"`
		Messages []message         `json:"messages"`
		Tools    []json.RawMessage `json:"tools"`
	}
	completion struct {
		Choices []completionChoice `json:"choices"`
		Usage   map[string]int     `json:"usage"`
	}
	completionChoice struct {
		Message      message `json:"message"`
		FinishReason string  `json:"finish_reason"`
	}
	message struct {
		Role      string     `json:"role"`
		Content   string     `json:"content"`
		ToolCalls []toolCall `json:"tool_calls,omitempty"`
	}
	toolCall struct {
		ID       string `json:"id"`
		Type     string `json:"type"`
		Function call   `json:"function"`
	}
	call struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	}
)

// round is one request as the upstream received it, and its answer.
type round struct {
	tokens int
	tools  []string
	told   string // the last message
	call   call
}

// upstream stands in for an LLM API. It plays the scene that a request opens
// with, and keeps every round.
type upstream struct {
	mu     sync.Mutex
	rounds map[string][]round // by the scene's title
}

func tokens(bytes int) int { return bytes / 4 }

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var received request
	raw, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(raw, &received)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	i := slices.IndexFunc(scenes, func(s scene) bool { return len(received.Messages) > 0 && received.Messages[0].Content == s.user })
	if i < 0 {
		http.Error(w, "the script has no answer to this", http.StatusBadRequest)
		return
	}
	played, number := u.play(scenes[i], received, len(raw))
	answer := message{Role: "assistant", ToolCalls: []toolCall{{fmt.Sprint("call_", number), "function", played.call}}}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(completion{ // the application reports a reply that breaks off
		Choices: []completionChoice{{answer, "tool_calls"}},
		Usage:   map[string]int{"prompt_tokens": played.tokens, "completion_tokens": tokens(len(played.call.Arguments))},
	})
}

// play returns the scene's next round, and its number.
func (u *upstream) play(s scene, received request, size int) (round, int) {
	r := round{tokens: tokens(size), told: received.Messages[len(received.Messages)-1].Content}
	for _, t := range received.Tools {
		r.tools = append(r.tools, gjson.GetBytes(t, "function.name").Str)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	r.call = s.next(r.tools, u.rounds[s.title])
	u.rounds[s.title] = append(u.rounds[s.title], r)
	return r, len(u.rounds[s.title])
}

func (u *upstream) played(s scene) []round {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.rounds[s.title]
}
