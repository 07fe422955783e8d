package skills

import (
	"fmt"
	"slices"
	"strings"

	"toolsift/internal/policy"
	"toolsift/internal/profile"
	"toolsift/internal/text/glob"
	"toolsift/routing"
)

// Finding is one thing that Lint objects to.
type Finding struct {
	// Error is set if something that the operator wrote does not work.
	// Otherwise the finding is a warning.
	Error   bool
	Message string // Message starts with the file, setting or tool.
}

// Setup is what a config says of tools.
type Setup struct {
	Skills  string
	Tools   []profile.Rule
	Pinned  []string
	Tenants []policy.Tenant
}

// Lint checks the skills, rules and pins of a config against each other and
// against an application's tools. Without tools it checks what it can.
func Lint(c Setup, tools []routing.Tool) []Finding {
	l := linter{config: c, tools: tools, declared: profile.NewNames(tools), library: &library{}}
	if c.Skills != "" {
		var errs []error
		l.library, errs = newLibrary(scan(c.Skills))
		l.fail(errs...)
		if len(l.skills)+len(errs) == 0 {
			l.report(false, "%s: %s", c.Skills, noSkills)
		}
	}
	list, stale := l.profiles()
	l.fail(stale...)
	for _, s := range l.skills {
		l.checkSkill(s)
	}
	l.checkConfig()
	l.checkTools(profile.NewSet(1, c.Tools, list))
	return l.findings
}

type linter struct {
	*library
	config   Setup
	tools    []routing.Tool
	declared profile.Names
	findings []Finding
}

func (l *linter) report(isError bool, format string, args ...any) {
	l.findings = append(l.findings, Finding{isError, fmt.Sprintf(format, args...)})
}

func (l *linter) fail(errs ...error) {
	for _, err := range errs {
		l.report(true, "%v", err)
	}
}

func (l *linter) checkSkill(s *skill) {
	for _, title := range s.unknown {
		l.report(false, "%s: the section %q is not read; ranking reads Use when, Do not use when, Parameters and Examples", s.file, title)
	}
	hints := l.profile(s).Hints
	for _, avoid := range hints.Avoid {
		l.checkPointer(s.file, s.Namespace, "Do not use when", avoid.Instead)
	}
	for _, step := range s.Steps {
		name, _ := splitStep(step)
		l.checkPointer(s.file, s.Namespace, "steps", name)
	}
	l.checkTraits(s.file, s.Namespace, s.Traits)

	named := profile.Skill{Namespace: s.Namespace, Name: s.Name, Profile: l.profile(s)}
	switch {
	case len(s.Steps) > 0 && hints.Summary == "" && len(hints.UseWhen)+len(hints.Examples)+len(hints.Keywords) == 0:
		l.report(false, "%s: empty description: nothing says when these steps apply", s.file)
	case len(s.Steps) == 0:
		l.checkUsed(s.file, func(t routing.Tool) bool {
			return named.Describes(t.Namespace, t.Name) || named.Limits(t.Namespace, t.Name)
		})
	}
}

func (l *linter) checkConfig() {
	matches := func(pattern string) func(routing.Tool) bool {
		return func(t routing.Tool) bool { return glob.MatchTool([]string{pattern}, t.Namespace, t.Name) }
	}
	for _, rule := range l.config.Tools {
		where := fmt.Sprintf("tools: the rule for %q", rule.Match)
		l.checkUsed(where, func(t routing.Tool) bool { return matches(rule.Match)(t) || rule.Limits(t.Namespace, t.Name) })
		l.checkTraits(where, "", rule.Traits)
	}
	for _, pin := range l.config.Pinned {
		l.checkUsed(fmt.Sprintf("routing.pinned: stale pin %q", pin), matches(pin))
	}
	for _, tenant := range l.config.Tenants {
		for i, pattern := range slices.Concat(tenant.Allow, tenant.Deny) {
			l.checkUsed(fmt.Sprintf("policy: %q of the tenant %s", pattern, tenant.Name), func(t routing.Tool) bool {
				return matches(pattern)(t) || i >= len(tenant.Allow) && glob.MatchRestricted([]string{pattern}, t.Namespace, t.Name)
			})
		}
	}
}

func (l *linter) checkUsed(where string, matches func(routing.Tool) bool) {
	if len(l.tools) > 0 && !slices.ContainsFunc(l.tools, matches) {
		l.report(false, "%s: matches none of the tools", where)
	}
}

func (l *linter) checkTraits(where, namespace string, traits profile.Traits) {
	for _, name := range traits.Requires {
		l.checkPointer(where, namespace, "requires", name)
	}
	for _, name := range traits.Scope {
		if !slices.ContainsFunc(l.config.Tenants, func(t policy.Tenant) bool { return strings.EqualFold(t.Name, name) }) {
			l.report(len(l.config.Tenants) > 0, "%s: scope names %q, which is no tenant of the config", where, name)
		}
	}
}

// checkPointer reports a name that leads nowhere. Without the tools, it may yet
// be one that has no skill.
func (l *linter) checkPointer(where, namespace, key, name string) {
	_, isTool := l.declared.Find(namespace, name)
	_, isSkill := l.names.Find(namespace, name)
	if name == "" || isTool || isSkill {
		return
	}
	if len(l.tools) > 0 {
		l.report(true, "%s: %s points to %q, which is neither a skill nor a tool", where, key, name)
	} else {
		l.report(false, "%s: %s points to %q, which is not a skill; only the list of tools can show whether it exists", where, key, name)
	}
}
