package upstream

import (
	"cmp"
	"strings"
	"time"

	"toolsift/internal/model"
	"toolsift/internal/state"
)

// limitTTL is how long a learnt limit stands. Upstreams raise their limits, and
// finding one out again costs only a refused request.
const limitTTL = time.Hour

// toldTTL is how long a told window stands if the server is not asked again, as
// when another kind of server has taken its place.
const toldTTL = 30 * 24 * time.Hour

// These begin the system_fingerprint of a server's replies. Ollama's is in
// https://github.com/ollama/ollama/blob/main/openai/openai.go.
const (
	vllmFingerprint   = "vllm-"
	ollamaFingerprint = "fp_ollama"
)

// Quirks is what an upstream's replies have shown about one of its models. It is
// plain data, and its zero value knows nothing.
type Quirks struct {
	model.Limits
	// RefusesUsage is set if it cannot be asked for the usage of a stream.
	RefusesUsage bool
	// SignsReasoning is set if it refuses reasoning that was made with other tools.
	SignsReasoning bool
	// FailsLateTools is set if it refuses tools inside a conversation, or drops them.
	FailsLateTools bool
	// Cache is how its server is known to cache prompts, in the words of model.Spec.
	Cache string
}

// quirkRecord is the stored form of Quirks.
type quirkRecord struct {
	Quirks     Quirks
	LearntAt   time.Time
	Told       toldWindow
	Inventions inventions
	Needs      knownNeeds
}

// toldWindow is what the server said of the model's window when it was last asked.
type toldWindow struct {
	Window int // It is 0 if the server did not tell.
	At     time.Time
}

// QuirkStore remembers Quirks, apart for each caller, upstream and model: an
// error may only echo its request, so one caller's must not shape another's. It
// is safe for concurrent use.
type QuirkStore struct{ records *state.Table[quirkRecord] }

// NewQuirkStore returns the quirks that are kept in store.
func NewQuirkStore(store *state.Store) *QuirkStore {
	return &QuirkStore{state.NewTable(store, state.Schema[quirkRecord]{
		Name: "quirks", Version: 1, MaxAge: 60 * 24 * time.Hour, MaxBytes: 1 << 20,
		Size: func(r *quirkRecord) int { return 224 + 32*len(r.Needs.Needs.Tools) },
	})}
}

// LearntQuirks is the Quirks of a model as one request knows them. The request sets
// a field when an error suggests it, and that outlives the request only if the
// next try succeeds. It belongs to the request's goroutine.
type LearntQuirks struct {
	Quirks
	Needs Needs

	confirmed          Quirks
	confirmedNeeds     Needs
	told               toldWindow
	inventions         inventions
	configured         model.Spec
	store              *QuirkStore
	caller, model, key string
}

// Open returns what is known of a model, for which the operator has set configured.
func (s *QuirkStore) Open(caller, upstream, name string, configured model.Spec) *LearntQuirks {
	key := upstream + "\x00" + name
	record, _ := s.records.Get(caller, key)
	known := record.Quirks
	if time.Since(record.LearntAt) > limitTTL {
		known.Limits, known.RefusesUsage, known.FailsLateTools = model.Limits{}, false, false
	}
	if time.Since(record.Told.At) > toldTTL {
		record.Told = toldWindow{}
	}
	if time.Since(record.Needs.At) > needsTTL {
		record.Needs = knownNeeds{}
	}
	return &LearntQuirks{
		Needs: record.Needs.Needs, confirmedNeeds: record.Needs.Needs,
		Quirks: known, confirmed: known, told: record.Told, inventions: record.Inventions,
		configured: configured, store: s, caller: caller, model: name, key: key,
	}
}

// Spec returns the operator's settings for the model, completed by its quirks.
func (l *LearntQuirks) Spec() model.Spec {
	t := l.configured
	t.Limits, t.FailsLateTools = t.Tightened(l.Limits).Tightened(model.Limits{ContextWindow: l.told.Window}), l.FailsLateTools
	t.SignedReasoning = t.SignedReasoning || l.SignsReasoning
	t.Size = l.size()
	t.Cache = cmp.Or(t.Cache, l.Cache)
	return t
}

// Confirm keeps the lessons, now that the upstream has answered. fingerprint is
// the reply's system_fingerprint, if it has one.
func (l *LearntQuirks) Confirm(fingerprint string) {
	if fingerprint != "" {
		l.Cache = CacheOfServer(fingerprint)
	}
	if !l.Needs.equal(l.confirmedNeeds) {
		l.confirmedNeeds = l.Needs
		l.saveNeeds()
	}
	if l.Quirks != l.confirmed {
		l.confirmed = l.Quirks
		l.store.records.Update(l.caller, l.key, func(record *quirkRecord) { record.Quirks, record.LearntAt = l.Quirks, time.Now() })
	}
}

// Discard drops the lessons that no answer has confirmed.
func (l *LearntQuirks) Discard() { l.Quirks, l.Needs = l.confirmed, l.confirmedNeeds }

// CacheOfServer recognises the servers that cache prompts without saying so in their usage.
func CacheOfServer(fingerprint string) string {
	switch {
	case strings.HasPrefix(fingerprint, vllmFingerprint):
		// vLLM caches every prefix by default, and reports that only with
		// --enable-prompt-tokens-details: https://github.com/gpustack/gpustack/issues/5189.
		return model.SharedCache
	case fingerprint == ollamaFingerprint:
		// Ollama serves few prompts at once, so only a conversation's own is counted on.
		return model.ConversationCache
	}
	return ""
}
