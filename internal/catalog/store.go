// Package catalog owns the first layer of routing: it recognises a request's
// tool list by its bytes, and joins it with the operator's profiles, the
// tenant's policy and the ranker's index.
package catalog

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/dgraph-io/ristretto/v2"
	"github.com/zeebo/xxh3"

	"toolsift/internal/config"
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

// NewStore returns an empty Store. It closes router when it is closed itself.
func NewStore(settings config.Config, registry *skills.Registry, router *routing.Router) *Store {
	cache, _ := ristretto.NewCache(&ristretto.Config[uint64, *Catalog]{NumCounters: 1e4, MaxCost: cacheBytes, BufferItems: 64}) // It fails only on a zero size.
	return &Store{settings: settings, skills: registry, router: router, cache: cache}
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

// Recognise returns the known catalog whose tool list opens body, or nil. It
// neither scans nor keeps body. Where a list ends is not known without a scan,
// so it tries the lengths seen before.
func (s *Store) Recognise(body []byte, tenant *policy.Tenant) *Catalog {
	rest := unsafe.String(unsafe.SliceData(body), len(body))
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
