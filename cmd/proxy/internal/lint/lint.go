// Package lint owns the checks of a config, its skills and an application's
// tools against each other, which need no upstream.
package lint

import (
	"fmt"
	"slices"
	"strings"

	"toolsift/internal/config"
	"toolsift/internal/policy"
	"toolsift/internal/profile"
	"toolsift/internal/skills"
	"toolsift/internal/text/glob"
	"toolsift/rewrite"
	"toolsift/routing"
)

// Finding is one thing that Check objects to.
type Finding struct {
	// Error is set if something that the operator wrote does not work.
	// Otherwise the finding is a warning.
	Error   bool
	Message string // Message starts with the file, setting or tool.
}

// Check compares the skills, rules and pins of a config with each other and
// with an application's tools. Without tools it checks what it can.
func Check(settings config.Config, declared []rewrite.Tool) []Finding {
	var folder skills.Folder
	if settings.Skills != "" {
		folder = skills.Inspect(settings.Skills)
	}
	l := linter{settings: settings, declared: declared, profiles: profile.NewSet(settings.Tools, folder.Loaded)}
	for _, t := range declared {
		l.tools = append(l.tools, routing.Tool{Name: t.Name, Namespace: t.Namespace, Description: t.Description, Schema: t.Schema})
	}
	targets := slices.Clone(l.tools)
	for _, s := range folder.Written {
		targets = append(targets, routing.Tool{Namespace: s.Namespace, Name: s.Name})
	}
	l.targets = profile.NewNames(targets, l.profiles.Names)

	for _, err := range folder.Errors {
		l.report(true, "%v", err)
	}
	for _, note := range folder.Ignored {
		l.report(false, "%s", note)
	}
	for _, s := range folder.Written {
		l.checkSkill(s)
	}
	for _, rule := range settings.Tools {
		l.checkProfile(rule.Source().Name, "", rule.Profile())
	}
	l.checkUnmatched()
	l.checkTools()
	return l.findings
}

type linter struct {
	settings config.Config
	profiles *profile.Set
	declared []rewrite.Tool
	tools    []routing.Tool // These are the declared tools, in the form that profiles take.
	targets  profile.Names  // It finds the tools and skills that a pointer may name.
	findings []Finding
}

func (l *linter) report(isError bool, format string, args ...any) {
	l.findings = append(l.findings, Finding{isError, fmt.Sprintf(format, args...)})
}

func (l *linter) checkSkill(s profile.Skill) {
	hints := s.Profile.Hints
	for _, avoid := range hints.Avoid {
		l.checkPointer(s.File, s.Namespace, "Do not use when", avoid.Instead)
	}
	for _, step := range s.Steps {
		l.checkPointer(s.File, s.Namespace, "steps", step)
	}
	l.checkProfile(s.File, s.Namespace, s.Profile)
	if len(s.Steps) > 0 && hints.Summary == "" && len(hints.UseWhen)+len(hints.Examples)+len(hints.Keywords) == 0 {
		l.report(false, "%s: empty description: nothing says when these steps apply", s.File)
	}
}

func (l *linter) checkProfile(where, namespace string, p profile.Profile) {
	for _, name := range p.Hints.Requires {
		l.checkPointer(where, namespace, "requires", name)
	}
	tenants := l.settings.Policy.Tenants
	for _, name := range p.Scope {
		if !slices.ContainsFunc(tenants, func(t policy.Tenant) bool { return strings.EqualFold(t.Name, name) }) {
			l.report(len(tenants) > 0, "%s: scope names %q, which is no tenant of the config", where, name)
		}
	}
}

// checkPointer reports a name that leads nowhere. Without the tools, it may yet
// be one that has no skill.
func (l *linter) checkPointer(where, namespace, key, name string) {
	if _, found := l.targets.Find(namespace, name); found || name == "" {
		return
	}
	if len(l.tools) > 0 {
		l.report(true, "%s: %s points to %q, which is neither a skill nor a tool", where, key, name)
	} else {
		l.report(false, "%s: %s points to %q, which is not a skill; only the list of tools can show whether it exists", where, key, name)
	}
}

// checkUnmatched reports what applies to no tool. For a restriction that is an
// error, because the tool may have been renamed and now runs without it.
func (l *linter) checkUnmatched() {
	if len(l.tools) == 0 {
		return
	}
	sources := l.profiles.Unmatched(l.tools)
	for _, pin := range l.profiles.UnmatchedPatterns(l.settings.Routing.Pinned, glob.MatchTool, l.tools) {
		sources = append(sources, profile.Source{Name: fmt.Sprintf("routing.pinned: stale pin %q", pin)})
	}
	for _, tenant := range l.settings.Policy.Tenants {
		for _, pattern := range l.profiles.UnmatchedPatterns(tenant.Allow, glob.MatchTool, l.tools) {
			sources = append(sources, profile.Source{Name: fmt.Sprintf("policy: allow %q of the tenant %s", pattern, tenant.Name)})
		}
		for _, pattern := range l.profiles.UnmatchedPatterns(tenant.Deny, glob.MatchRestricted, l.tools) {
			sources = append(sources, profile.DenySource(tenant.Name, pattern))
		}
	}
	for _, source := range sources {
		if source.Protects {
			l.report(true, "%s: %s", source.Name, skills.ProtectsNothing)
		} else {
			l.report(false, "%s: matches none of the tools", source.Name)
		}
	}
}
