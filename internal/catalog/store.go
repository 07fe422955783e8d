// Package catalog owns the first layer of routing: it recognises a request's
// tool list by its bytes, and joins it with the operator's profiles, the
// tenant's policy and the ranker's index.
package catalog

import (
	"context"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/singleflight"

	"toolsift/internal/policy"
	"toolsift/internal/profile"
	"toolsift/internal/skills"
	"toolsift/internal/text/glob"
	"toolsift/rewrite"
	"toolsift/routing"
)

// knownLengths is how many lengths of tool lists Recognise tries.
const knownLengths = 1024

// Options are the operator's settings for catalogs.
type Options struct {
	// SmallCatalog is the most tools that pass whole, unranked.
	SmallCatalog int
	// Pinned are globs of the tools that are always sent.
	Pinned []string
	// Guidance adds what the skills say to the tools' descriptions.
	Guidance bool
	// Searchable offers the model a search tool, whose index has at most IndexTokens.
	Searchable  bool
	IndexTokens int
	// CacheBytes bounds the catalogs that are kept.
	CacheBytes int
}

// Store makes catalogs, by one version of the settings and the skills, and keeps
// those in use. It is safe for concurrent use.
type Store struct {
	options  Options
	pinned   *glob.Index
	profiles *profile.Set
	router   *routing.Router
	builds   singleflight.Group
	*shared
}

// shared is what a Store has in common with those that succeed it.
type shared struct {
	skills *skills.Registry
	owned  []io.Closer
	cache  *cache

	mu      sync.RWMutex
	lengths []int // These are the lengths of the lists seen last, oldest first.
}

// NewStore returns an empty Store. When it is closed it closes router, and then
// owned, which is what the router uses.
func NewStore(options Options, registry *skills.Registry, router *routing.Router, owned ...io.Closer) *Store {
	return (&shared{skills: registry, owned: owned, cache: newCache(options.CacheBytes)}).newStore(options, router)
}

func (s *shared) newStore(options Options, router *routing.Router) *Store {
	return &Store{options: options, pinned: glob.NewIndex(options.Pinned), profiles: s.skills.Profiles(), router: router, shared: s}
}

// With returns a Store for other settings and the latest skills. It makes each
// catalog anew when that is next used, from the work that s has done on its tools.
// s stays as it is, for the requests that have it, and closing either closes both.
func (s *Store) With(options Options, rules []profile.Rule, ranking routing.Options) *Store {
	s.skills.SetRules(rules)
	return s.newStore(options, s.router.With(ranking))
}

func (s *Store) isPinned(namespace, name string) bool {
	return glob.MatchTool(s.pinned.Narrow(s.options.Pinned, namespace, name), namespace, name)
}

// WatchSkills reloads the skills as they change, until ctx is done, and calls reloaded
// with the outcome. The new skills hold for the Store that With returns next.
func (s *Store) WatchSkills(ctx context.Context, reloaded func(error)) { s.skills.Watch(ctx, reloaded) }

// Restricts reports whether a policy applies to a tenant's requests.
func (s *Store) Restricts(tenant *policy.Tenant) bool { return tenant.Restricts(s.profiles) }

// Unmatched names the restrictions that match none of the tools in use.
func (s *Store) Unmatched() []string { return s.skills.Unmatched() }

// Pending counts the model load and the tool embeddings that are outstanding.
func (s *Store) Pending() int { return s.router.Pending() }

// Wait returns when nothing is pending or ctx is done.
func (s *Store) Wait(ctx context.Context) { s.router.Wait(ctx) }

// Close stops the background work. No catalog may be used after it.
func (s *Store) Close() {
	s.router.Close()
	for _, owned := range s.owned {
		_ = owned.Close() // It has logged a failure.
	}
}

// Of returns the catalog of a tool list as tenant may use it. A nil tenant may
// use every tool.
func (s *Store) Of(toolset *rewrite.Toolset, tenant *policy.Tenant) *Catalog {
	if len(toolset.Tools) == 0 {
		return s.build(toolset, tenant)
	}
	s.noteLength(len(toolset.Raw))
	known := s.cache.get(idOf(toolset), tenant)
	if s.isCurrent(known) && known.tenant == tenant {
		return known
	}
	// Requests that bring the same new list at once wait for one of them to index it.
	built, _, _ := s.builds.Do(toolset.Raw, func() (any, error) { return s.add(toolset, tenant), nil })
	if c, ok := built.(*Catalog); ok && c.tenant == tenant && c.toolset.Protocol == toolset.Protocol {
		return c
	}
	return s.add(toolset, tenant)
}

// add makes a catalog, from as much of another tenant's as can be shared.
func (s *Store) add(toolset *rewrite.Toolset, tenant *policy.Tenant) *Catalog {
	var c *Catalog
	if other := s.cache.get(idOf(toolset), tenant); other != nil {
		toolset = other.toolset
		if s.isCurrent(other) {
			c = other.forTenant(tenant)
		}
	}
	if c == nil {
		c = s.build(toolset, tenant)
	}
	s.cache.put(c)
	s.skills.Observe(toolset.Tools, tenant)
	return c
}

// isCurrent reports whether c exists and was made by s.
func (s *Store) isCurrent(c *Catalog) bool { return c != nil && c.profiles == s.profiles }

// forTenant returns a copy of c that shares all its data, or nil if policy says otherwise of some tool for tenant.
func (c *Catalog) forTenant(tenant *policy.Tenant) *Catalog {
	twin := *c
	twin.tenant = tenant
	for _, tool := range c.declared {
		if theirs := twin.Describe(*tool.Tool); theirs.Forbidden != tool.Forbidden || theirs.Confirm != tool.Confirm {
			return nil
		}
	}
	return &twin
}

func (s *Store) noteLength(length int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.lengths, length) {
		s.lengths = append(s.lengths[max(len(s.lengths)-knownLengths+1, 0):], length)
	}
}

// Recognise returns the known catalog whose tool list opens rest, or nil. It
// neither scans nor keeps rest. Where a list ends is not known without a scan,
// so it tries the lengths seen before.
func (s *Store) Recognise(protocol rewrite.Protocol, rest string, tenant *policy.Tenant) *Catalog {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, length := range slices.Backward(s.lengths) {
		if length <= len(rest) && rest[length-1] == ']' {
			if c := s.cache.get(listID{protocol.String(), rest[:length]}, tenant); s.isCurrent(c) && c.tenant == tenant {
				return c
			}
		}
	}
	return nil
}
