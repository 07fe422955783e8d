package demo

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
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
		Role       string     `json:"role"`
		Content    string     `json:"content"`
		ToolCalls  []toolCall `json:"tool_calls,omitempty"`
		ToolCallID string     `json:"tool_call_id,omitempty"`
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

// upstream stands in for an LLM API. It plays the errand that the user has last asked for.
type upstream struct {
	mu    sync.Mutex
	calls int
	// rounds, unless it is nil, keeps each round under its scene's title.
	rounds map[string][]round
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
	s, since, ok := latestErrand(received.Messages)
	if !ok {
		http.Error(w, "the script has no answer to this", http.StatusBadRequest)
		return
	}
	played := round{tokens: tokens(len(raw)), told: received.Messages[len(received.Messages)-1].Content}
	for _, t := range received.Tools {
		played.tools = append(played.tools, gjson.GetBytes(t, "function.name").Str)
	}
	answer := completionChoice{message{Role: "assistant", Content: "That is done."}, "stop"}
	if !strings.HasPrefix(played.told, resultLine) {
		played.call = s.next(played.tools, since)
		calls := []toolCall{{fmt.Sprint("call_", u.note(s, played)), "function", played.call}}
		answer = completionChoice{message{Role: "assistant", ToolCalls: calls}, "tool_calls"}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(completion{ // the application reports a reply that breaks off
		Choices: []completionChoice{answer},
		Usage:   map[string]int{"prompt_tokens": played.tokens, "completion_tokens": tokens(len(played.call.Arguments + answer.Message.Content))},
	})
}

// latestErrand returns what the user has last asked for, and the messages since.
func latestErrand(messages []message) (s scene, since []message, ok bool) {
	for i, m := range slices.Backward(messages) {
		if at := slices.IndexFunc(errands, func(s scene) bool { return strings.HasPrefix(m.Content, s.user) }); at >= 0 {
			return errands[at], messages[i+1:], true
		}
	}
	return scene{}, nil, false
}

// note counts a round with a call, and returns its number.
func (u *upstream) note(s scene, r round) int {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.rounds != nil {
		u.rounds[s.title] = append(u.rounds[s.title], r)
	}
	u.calls++
	return u.calls
}

func (u *upstream) played(s scene) []round {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.rounds[s.title]
}
