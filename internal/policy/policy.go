// Package policy decides who a caller is, which tools it may use, and whether
// the user has confirmed a call. It keeps no state and knows no wire format.
package policy

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolsift/internal/profile"
	"toolsift/internal/text/glob"
)

// ErrUnknownCaller is the error for a caller whom the operator has chosen to reject.
var ErrUnknownCaller = errors.New("the caller is not one of the configured tenants")

// Policy identifies callers. It is immutable.
type Policy struct {
	header  string
	byName  map[string]*Tenant
	byKey   map[keyHash]*Tenant
	unknown *Tenant // nil rejects

	uncheckedRoutes []string
}

// New returns the policy that a valid Config describes.
func New(c Config) *Policy {
	p := &Policy{header: c.TenantHeader, byName: map[string]*Tenant{}, byKey: map[keyHash]*Tenant{}, uncheckedRoutes: c.UncheckedRoutes}
	for _, t := range c.Tenants {
		t.allowIndex, t.denyIndex = glob.NewIndex(t.Allow), glob.NewIndex(t.Deny)
		p.byName[strings.ToLower(t.Name)] = &t
		for _, text := range t.KeySHA256 {
			if hash, err := parseHash(text); err == nil {
				p.byKey[hash] = &t
			}
		}
	}
	p.unknown = p.byName[strings.ToLower(c.Unknown)]
	if len(c.Tenants) == 0 {
		p.unknown = &Tenant{}
	}
	return p
}

// Header returns the name of the trusted header, which is not for the upstream
// to see. It is empty if there is none.
func (p *Policy) Header() string { return p.header }

// LetsPass reports whether the operator lets a path through that toolsift cannot read.
func (p *Policy) LetsPass(path string) bool {
	return slices.ContainsFunc(p.uncheckedRoutes, func(route string) bool { return glob.Match(route, path) })
}

// Identify returns the tenant of a request, given its bare API key and a way to
// read its headers. The trusted header decides where it is present, and the key
// otherwise. One tenant is always the same pointer. With no tenants configured,
// every caller is the anonymous tenant, whose name is empty.
func (p *Policy) Identify(credential string, header func(name string) string) (*Tenant, error) {
	var claimed string
	if p.header != "" {
		claimed = strings.TrimSpace(header(p.header))
	}
	var t *Tenant
	if claimed != "" {
		t = p.byName[strings.ToLower(claimed)]
	} else if len(p.byKey) > 0 {
		t = p.byKey[sha256.Sum256([]byte(credential))]
	}
	switch {
	case t != nil:
		return t, nil
	case p.unknown != nil:
		return p.unknown, nil
	}
	return nil, ErrUnknownCaller
}

// Named returns the tenant of a name. For an empty name it returns the tenant of
// unknown callers, or nil if those are rejected.
func (p *Policy) Named(name string) (*Tenant, error) {
	if name == "" {
		return p.unknown, nil
	}
	if t, ok := p.byName[strings.ToLower(name)]; ok {
		return t, nil
	}
	return nil, fmt.Errorf("the config has no tenant %q", name)
}

// IsDefault reports whether t is the tenant of every caller who is no other.
func (p *Policy) IsDefault(t *Tenant) bool { return t == p.unknown }

// Restricts reports whether some tool may be forbidden to the tenant, or need
// confirming, given what the operator has said of tools.
func (t *Tenant) Restricts(profiles *profile.Set) bool {
	return t.Allow != nil || len(t.Deny) > 0 || t.MaxRisk != profile.Undeclared || profiles.Restricts()
}

// Permits reports whether the tenant may use a tool. A tool with no declared
// risk counts as one that writes.
func (t *Tenant) Permits(namespace, name string, p profile.Profile) bool {
	names := append([]string{name}, p.Aliases...)
	allowed := func(name string) bool {
		return glob.MatchTool(t.allowIndex.Narrow(t.Allow, namespace, name), namespace, name)
	}
	denied := func(name string) bool {
		return glob.MatchRestricted(t.denyIndex.Narrow(t.Deny, namespace, name), namespace, name)
	}
	return p.Admits(t.Name) &&
		(t.MaxRisk == profile.Undeclared || cmp.Or(p.Risk, profile.Write) <= t.MaxRisk) &&
		(t.Allow == nil || slices.ContainsFunc(names, allowed)) &&
		!slices.ContainsFunc(names, denied)
}
