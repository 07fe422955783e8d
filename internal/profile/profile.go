// Package profile owns what the operator has said about each tool. The
// config's rules and the skill registry both feed this one model.
package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"toolsift/internal/guard"
	"toolsift/routing"
)

// Profile is all that the operator has said about one tool. The zero value
// says nothing. Its slices are shared and must not be changed.
type Profile struct {
	Hints    routing.Hints
	Risk     Risk
	Scope    []string // tenants that may use the tool; nil means all, empty means none
	Grounded []string // parameters whose values must come from the conversation
	Schema   string   // JSON Schema enforced on top of the client's; may be empty
	Own      *bool    // whether it is the application's own tool, which is always sent; nil leaves that to a guess
	// Validation loosens the client's schema.
	Validation guard.Validation
	// Aliases are the other names of the tool. What the config says of one holds for it too.
	Aliases []string
}

// merge adds what q says. Lists are joined, p's single values stand, and of
// two risks or scopes the stricter holds.
func (p Profile) merge(q Profile) Profile {
	a, b := p.Hints, q.Hints
	return Profile{
		Hints: routing.Hints{
			Summary: cmp.Or(a.Summary, b.Summary),
			Tags: routing.Tags{
				Domain:     union(a.Tags.Domain, b.Tags.Domain),
				Capability: union(a.Tags.Capability, b.Tags.Capability),
				Input:      union(a.Tags.Input, b.Tags.Input),
				Risk:       union(a.Tags.Risk, b.Tags.Risk),
			},
			Route:      cmp.Or(a.Route, b.Route),
			Family:     cmp.Or(a.Family, b.Family),
			Version:    cmp.Or(a.Version, b.Version),
			Keywords:   union(a.Keywords, b.Keywords),
			UseWhen:    union(a.UseWhen, b.UseWhen),
			Avoid:      union(a.Avoid, b.Avoid),
			Parameters: cmp.Or(a.Parameters, b.Parameters),
			Examples:   union(a.Examples, b.Examples),
			Requires:   union(a.Requires, b.Requires),
		},
		Risk:       max(p.Risk, q.Risk),
		Scope:      narrow(p.Scope, q.Scope),
		Grounded:   union(p.Grounded, q.Grounded),
		Schema:     cmp.Or(p.Schema, q.Schema),
		Own:        cmp.Or(p.Own, q.Own),
		Validation: cmp.Or(p.Validation, q.Validation),
	}
}

func union[T comparable](a, b []T) []T {
	if len(a) == 0 && len(b) > 0 {
		return b
	}
	a = slices.Clip(a)
	for _, item := range b {
		if !slices.Contains(a, item) {
			a = append(a, item)
		}
	}
	return a
}

// narrow returns the tenants that both scopes admit.
func narrow(a, b []string) []string {
	if a == nil {
		return b
	}
	both := []string{}
	for _, tenant := range a {
		if (Profile{Scope: b}).Admits(tenant) {
			both = append(both, tenant)
		}
	}
	return both
}

func (p Profile) restricts() bool { return p.Scope != nil || p.Risk == ConfirmRequired }

// Protects reports whether some call would pass without the profile that does not
// with it. That is not so for the risk write, which a tool has unless it is given another.
func (p Profile) Protects() bool { return p.restricts() || len(p.Grounded) > 0 || p.Schema != "" }

// Limits returns the part of the profile that only takes something away, and whether
// there is any. To say that a tool is read-only is a permission.
func (p Profile) Limits() (Profile, bool) {
	limits := Profile{Scope: p.Scope, Grounded: p.Grounded, Schema: p.Schema}
	if p.Risk > ReadOnly {
		limits.Risk = p.Risk
	}
	return limits, limits.Risk != Undeclared || p.Protects()
}

// Admits reports whether the tool's scope includes a tenant.
func (p Profile) Admits(tenant string) bool {
	return p.Scope == nil || slices.ContainsFunc(p.Scope, func(name string) bool { return strings.EqualFold(name, tenant) })
}

// Risk is the harm that the operator says a tool can do. Greater is stricter.
type Risk int

// The risks, in order.
const (
	Undeclared Risk = iota
	ReadOnly
	Write
	ConfirmRequired
)

var riskNames = []string{"", "read_only", "write", "confirm_required"}

func (r Risk) String() string { return riskNames[r] }

// UnmarshalText reads a risk's name.
func (r *Risk) UnmarshalText(text []byte) error {
	i := slices.Index(riskNames, strings.ReplaceAll(strings.ToLower(string(text)), "-", "_"))
	if i <= 0 {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(riskNames[1:], ", "))
	}
	*r = Risk(i)
	return nil
}
