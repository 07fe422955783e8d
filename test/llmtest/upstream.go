// Package llmtest owns a stand-in for an LLM API, for tests that need a model's
// whole replies. It follows the vendors' documentation, not a live API.
package llmtest

import (
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// Behaviour is how an upstream differs from one that takes late tools, has no cache and binds no reasoning.
type Behaviour struct {
	// Key is the only key that it takes. If that is empty it takes any.
	Key         string
	Fingerprint string

	Caches, ReportsCache, OmitsUsage bool

	RefusesLateTools, DropsInsertions, IgnoresDeferral bool
	// MovesInsertions adds inserted tools to the tool list, as a gateway may.
	MovesInsertions bool

	RefusesToReason, StripsReasoning bool
	// OnMismatch is what becomes of reasoning whose prompt has changed.
	OnMismatch Mismatch
}

// Mismatch is a way to treat reasoning whose prompt has changed.
type Mismatch int

// The ways.
const (
	Keep Mismatch = iota
	Refuse
	DropAndReport
	DropSilently
)

// View is what the model has before it.
type View struct {
	Tools []string
	// Last is the text of the last message or result.
	Last string
}

// Turn is the model's reply: a call if Tool is set, and otherwise Text.
type Turn struct{ Tool, Arguments, Text string }

// Upstream serves a model on every protocol.
type Upstream struct {
	URL string

	behaviour Behaviour
	model     func(View) Turn

	mu       sync.Mutex
	requests int
	cached   map[[sha256.Size]byte]bool
	now      time.Time
}

// Start serves on loopback until the test ends.
func Start(t *testing.T, behaviour Behaviour, model func(View) Turn) *Upstream {
	u := &Upstream{behaviour: behaviour, model: model, cached: map[[sha256.Size]byte]bool{}}
	server := httptest.NewServer(http.HandlerFunc(u.serve))
	t.Cleanup(server.Close)
	u.URL = server.URL
	return u
}

// Requests counts the requests so far, refused or not.
func (u *Upstream) Requests() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.requests
}

// Now is a clock that advances only as the upstream reads tokens that it has not cached.
func (u *Upstream) Now() time.Time {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.now
}

func (u *Upstream) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/api/ps" {
		_, _ = io.WriteString(w, `{"models":[{"name":"m:405b","context_length":4096}]}`)
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.requests++
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	fail := func(status int, message string) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(object{"error": object{"type": "invalid_request_error", "message": message}})
	}

	route := r.URL.Path[1+strings.LastIndexAny(r.URL.Path, "/:"):]
	key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if name, ok := map[string]string{messages: "X-Api-Key", gemini: "X-Goog-Api-Key"}[route]; ok {
		key = r.Header.Get(name)
	}
	if u.behaviour.Key != "" && key != u.behaviour.Key {
		fail(http.StatusUnauthorized, "Incorrect API key provided: "+key)
		return
	}
	p, err := readPrompt(u.behaviour, route, r.Header, string(body))
	if err != nil {
		fail(http.StatusBadRequest, err.Error())
		return
	}
	reply := reply{Behaviour: u.behaviour, Turn: u.model(p.View), prompt: p, serial: u.requests}
	reply.input, reply.cached = u.bill(p.blocks)
	_ = json.NewEncoder(w).Encode(reply.body(route))
}

// bill counts four bytes as a token, and finds the longest prefix in the cache.
func (u *Upstream) bill(blocks []string) (input, cached int) {
	var prefix [sha256.Size]byte
	for _, block := range blocks {
		input += len(block) / 4
		prefix = sha256.Sum256(append(prefix[:], block...))
		if u.cached[prefix] {
			cached = input
		}
		u.cached[prefix] = u.behaviour.Caches
	}
	u.now = u.now.Add(200*time.Millisecond + time.Duration(input-cached)*time.Millisecond)
	return input, cached
}
