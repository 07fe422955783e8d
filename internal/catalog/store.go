// Package catalog owns the first layer of routing: it recognises a request's
// tool list by its bytes, and joins it with the operator's profiles, the
// tenant's policy and the ranker's index.
package catalog

import (
	"context"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/dgraph-io/ristretto/v2"
	"github.com/zeebo/xxh3"

	"toolsift/internal/config"
	"toolsift/internal/embed"
	"toolsift/internal/policy"
	"toolsift/internal/skills"
	"toolsift/rewrite"
	"toolsift/routing"
)

const (
	cacheBytes   = 32 << 20
	knownLengths = 256
)

// Store makes catalogs and keeps those in use. It is safe for concurrent use.
type Store struct {
	settings config.Config
	skills   *skills.Registry
	router   *routing.Router
	cache    *ristretto.Cache[uint64, *Catalog]
	// latest serves while the cache has yet to admit a catalog, or if it never does.
	latest atomic.Pointer[Catalog]

	mu      sync.RWMutex
	lengths []int // of the lists seen last, oldest first
}

// Open reads the skills and starts to load the embedding model, whose download
// shows on progress unless that is nil.
func Open(settings config.Config, logger *slog.Logger, progress io.Writer) (*Store, error) {
	registry, err := skills.Open(settings.Skills, settings.Tools, logger)
	if err != nil {
		return nil, err
	}
	cache, err := ristretto.NewCache(&ristretto.Config[uint64, *Catalog]{NumCounters: 1e4, MaxCost: cacheBytes, BufferItems: 64})
	if err != nil {
		return nil, err
	}
	options := routing.Options{
		TopK:        settings.Routing.TopK,
		TokenBudget: settings.Routing.TokenBudget,
		Synonyms:    settings.Routing.Synonyms,
		Patience:    settings.Embeddings.Timeout,
		Logger:      logger,
	}
	if cascade := routing.Cascade(settings.Routing.Cascade); settings.Routing.Strategy == config.StrictCascade {
		options.Cascade = &cascade
	}
	if e := settings.Embeddings; e.Enabled {
		options.Open = func(ctx context.Context) (routing.Embedder, error) {
			return embed.Open(ctx, embed.Options{
				Model: e.Model, URL: e.URL, APIKey: os.Getenv(e.APIKeyEnv), Timeout: e.Timeout, Progress: progress, Logger: logger,
			})
		}
	}
	return &Store{settings: settings, skills: registry, router: routing.NewRouter(options), cache: cache}, nil
}

// Watch reloads the skills as they change, until ctx is done.
func (s *Store) Watch(ctx context.Context) { s.skills.Watch(ctx) }

// Pending counts the model load and the tool embeddings that are outstanding.
func (s *Store) Pending() int { return s.router.Pending() }

// Wait returns when nothing is pending or ctx is done.
func (s *Store) Wait(ctx context.Context) { s.router.Wait(ctx) }

// Close stops the background work. No catalog may be used after it.
func (s *Store) Close() {
	s.router.Close()
	s.cache.Close()
}

// Read reads a request, and returns it with the catalog of its tools as tenant
// may use them. A tool list that is known is neither scanned nor copied.
func (s *Store) Read(protocol rewrite.Protocol, body []byte, tenant *policy.Tenant) (r *rewrite.Request, c *Catalog, known bool, err error) {
	limits := rewrite.Limits{Depth: s.settings.Limits.JSONDepth, Tools: s.settings.Limits.Tools}
	r, err = protocol.ReadRequest(body, limits, func(rest []byte) *rewrite.Toolset {
		if c = s.recognise(unsafe.String(unsafe.SliceData(rest), len(rest)), tenant); c == nil {
			return nil
		}
		return c.toolset
	})
	if err != nil {
		return nil, nil, false, err
	}
	if known = c != nil && c.toolset == r.Toolset; !known {
		c = s.Of(r.Toolset, tenant)
	}
	return r, c, known, nil
}

// Of returns the catalog of a tool list as tenant may use it. A nil tenant may
// use every tool.
func (s *Store) Of(toolset *rewrite.Toolset, tenant *policy.Tenant) *Catalog {
	if len(toolset.Tools) == 0 {
		return s.build(toolset, tenant)
	}
	c := s.lookUp(toolset.Raw, tenant)
	if c == nil {
		c = s.build(toolset, tenant)
		s.cache.Set(cacheKey(toolset.Raw, tenant), c, int64(c.bytes()))
		s.latest.Store(c)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.lengths, len(toolset.Raw)) {
		s.lengths = append(s.lengths[max(len(s.lengths)-knownLengths+1, 0):], len(toolset.Raw))
	}
	return c
}

// recognise finds the catalog whose list opens rest. Where a list ends is not
// known without scanning it, so this tries the lengths seen before.
func (s *Store) recognise(rest string, tenant *policy.Tenant) *Catalog {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, length := range slices.Backward(s.lengths) {
		if length <= len(rest) && rest[length-1] == ']' {
			if c := s.lookUp(rest[:length], tenant); c != nil {
				return c
			}
		}
	}
	return nil
}

func (s *Store) lookUp(list string, tenant *policy.Tenant) *Catalog {
	// The hash is not collision-proof, so the bytes decide.
	fits := func(c *Catalog) bool {
		return c != nil && c.tenant == tenant && c.profiles == s.skills.Profiles() && c.toolset.Raw == list
	}
	if c := s.latest.Load(); fits(c) {
		return c
	}
	if c, _ := s.cache.Get(cacheKey(list, tenant)); fits(c) {
		return c
	}
	return nil
}

func cacheKey(list string, tenant *policy.Tenant) uint64 {
	if tenant == nil {
		return xxh3.HashString(list)
	}
	return xxh3.HashStringSeed(list, xxh3.HashString(tenant.Name))
}
