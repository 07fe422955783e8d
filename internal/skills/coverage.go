package skills

import (
	"maps"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"toolsift/internal/policy"
	"toolsift/internal/profile"
	"toolsift/internal/text/glob"
	"toolsift/rewrite"
	"toolsift/routing"
)

// ProtectsNothing is what is said of a restriction that matches no tool.
const ProtectsNothing = "this restriction matches none of the tools, so it protects nothing; " +
	"if the tool was renamed, give its skill both names with aliases"

// coverage finds the restrictions that apply to none of the tools in use.
//
// Several applications may share a proxy, so a list that lacks a restricted tool
// is no fault in itself. It is one if no list has had that tool, or if the list
// looks like a later version of the one that had it.
type coverage struct {
	mu        sync.Mutex
	profiles  *profile.Set
	lastMatch map[string]*nameSet // It holds the latest list that each restriction matched.
	unmatched map[string]bool
	logged    map[string]bool
}

// nameSet holds the hashes of the names in a tool list.
type nameSet map[uint64]bool

// succeeds reports whether a list has a new name, and about half of an earlier one's or more.
func (s nameSet) succeeds(earlier nameSet) bool {
	kept := 0
	for name := range s {
		if earlier[name] {
			kept++
		}
	}
	return kept < len(s) && 2*kept >= len(earlier)-1
}

// Observe compares a tool list that a tenant has sent with the restrictions, and
// logs each that protects nothing, once for a version of the skills. The tenant may be nil.
func (r *Registry) Observe(declared []rewrite.Tool, tenant *policy.Tenant) {
	tools, names := make([]routing.Tool, len(declared)), make(nameSet, len(declared))
	for i, tool := range declared {
		tools[i] = routing.Tool{Namespace: tool.Namespace, Name: tool.Name}
		names[xxh3.HashStringSeed(tool.Name, xxh3.HashString(tool.Namespace))] = true
	}
	profiles := r.Profiles()
	for _, source := range r.coverage.update(profiles, &names, matchRestrictions(profiles, tools, tenant)) {
		r.logger.Warn(ProtectsNothing, "restriction", source)
	}
}

// matchRestrictions tells for each restriction whether it applies to one of the tools.
func matchRestrictions(profiles *profile.Set, tools []routing.Tool, tenant *policy.Tenant) map[string]bool {
	matches := map[string]bool{}
	note := func(matched bool, sources ...profile.Source) {
		for _, source := range sources {
			if source.Protects {
				matches[source.Name] = matched
			}
		}
	}
	note(true, profiles.Sources()...)
	if len(matches) > 0 {
		note(false, profiles.Unmatched(tools)...)
	}
	if tenant != nil {
		for _, pattern := range tenant.Deny {
			note(true, profile.DenySource(tenant.Name, pattern))
		}
		for _, pattern := range profiles.UnmatchedPatterns(tenant.Deny, glob.MatchRestricted, tools) {
			note(false, profile.DenySource(tenant.Name, pattern))
		}
	}
	return matches
}

// update returns the restrictions that are unmatched for the first time.
func (c *coverage) update(profiles *profile.Set, names *nameSet, matches map[string]bool) (news []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.profiles != profiles {
		c.profiles, c.lastMatch, c.unmatched, c.logged = profiles, map[string]*nameSet{}, map[string]bool{}, map[string]bool{}
	}
	succeeds := map[*nameSet]bool{nil: true}
	for source, matched := range matches {
		last := c.lastMatch[source]
		if _, known := succeeds[last]; !known && !matched {
			succeeds[last] = names.succeeds(*last)
		}
		switch {
		case matched:
			c.lastMatch[source] = names
			delete(c.unmatched, source)
		case succeeds[last]:
			c.unmatched[source] = true
			if !c.logged[source] {
				c.logged[source], news = true, append(news, source)
			}
		}
	}
	slices.Sort(news)
	return news
}

// Unmatched names the restrictions that protect nothing in the lists that were observed.
func (r *Registry) Unmatched() []string {
	r.coverage.mu.Lock()
	defer r.coverage.mu.Unlock()
	if r.coverage.profiles != r.Profiles() {
		return nil
	}
	return slices.Sorted(maps.Keys(r.coverage.unmatched))
}
