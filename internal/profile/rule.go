package profile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolsift/internal/guard"
	"toolsift/internal/text/glob"
	"toolsift/routing"
)

// Rule is an entry of the config's `tools`: traits of every tool that matches.
type Rule struct {
	Match      string           `yaml:"match"`
	Validation guard.Validation `yaml:"validate"`
	Traits     `yaml:",inline"`
}

// Traits are the keys that a rule and a skill's front matter share.
type Traits struct {
	Tags     Tags     `yaml:"tags"`
	Route    string   `yaml:"route"`
	Family   string   `yaml:"family"`
	Keywords []string `yaml:"keywords"`
	Risk     Risk     `yaml:"risk"`
	Scope    []string `yaml:"scope"`
	Requires []string `yaml:"requires"`
	Grounded []string `yaml:"grounded"`
	Own      *bool    `yaml:"own"`
}

// Tags are routing.Tags as they are written. A plain list gives the domain.
type Tags struct {
	Domain     []string `yaml:"domain" shorthand:"true"`
	Capability []string `yaml:"capability"`
	Input      []string `yaml:"input"`
	Risk       []string `yaml:"risk"`
}

// Validate reports what makes the rule unusable.
func (r Rule) Validate() error {
	if err := glob.Check(r.Match); err != nil {
		return fmt.Errorf("match: %w", err)
	}
	return r.Traits.Validate()
}

// Validate refuses traits that look like a restriction and would not be one.
func (t Traits) Validate() error {
	if t.Scope != nil && (len(t.Scope) == 0 || slices.Contains(t.Scope, "")) {
		return errors.New("scope is empty: name the tenants that may use the tool, or remove it to admit all")
	}
	for _, name := range slices.Concat(t.Scope, t.Grounded) {
		if strings.ContainsAny(name, "“”‘’;；，、,") {
			return fmt.Errorf("%q is not one name: quotes must be straight, and each name is a list item of its own", name)
		}
	}
	for _, tag := range t.Tags.Risk {
		var risk Risk
		if risk.UnmarshalText([]byte(tag)) == nil && risk == ConfirmRequired && t.Risk != risk {
			return errors.New(`tags only rank: to require confirmation, write "risk: confirm_required" outside tags`)
		}
	}
	return nil
}

// Profile returns what the rule says.
func (r Rule) Profile() Profile {
	p := r.Traits.Profile()
	p.Validation = r.Validation
	return p
}

// Profile returns what the traits say.
func (t Traits) Profile() Profile {
	return Profile{
		Hints: routing.Hints{
			Tags:     routing.Tags(t.Tags),
			Route:    t.Route,
			Family:   t.Family,
			Keywords: t.Keywords,
			Requires: t.Requires,
		},
		Risk:     t.Risk,
		Scope:    t.Scope,
		Grounded: t.Grounded,
		Own:      t.Own,
	}
}
