package profile

import (
	"fmt"
	"slices"

	"toolsift/internal/text/glob"
	"toolsift/routing"
)

// Source is a skill, a rule or a pattern, as messages name it.
type Source struct {
	Name string
	// Protects is set if some call would pass without it that does not with it.
	Protects bool
}

func (s Skill) source() Source { return Source{s.File, s.Profile.Protects()} }

// Source names the rule.
func (r Rule) Source() Source {
	return Source{fmt.Sprintf("tools: the rule for %q", r.Match), r.Profile().Protects()}
}

// DenySource names one pattern of a tenant's deny list.
func DenySource(tenant, pattern string) Source {
	return Source{fmt.Sprintf("policy: deny %q of the tenant %s", pattern, tenant), true}
}

// Sources returns the skills of tools, and the rules. The caller must not change them.
func (s *Set) Sources() []Source { return s.sources }

// Unmatched returns those of the Sources that apply to none of these tools.
func (s *Set) Unmatched(tools []routing.Tool) []Source {
	matched := map[Source]bool{}
	for _, tool := range tools {
		s.each(tool.Namespace, tool.Name, func(_ Profile, source func() Source) { matched[source()] = true })
	}
	return slices.DeleteFunc(slices.Clone(s.sources), func(source Source) bool { return matched[source] })
}

// UnmatchedPatterns returns the patterns that match none of the tools, by its name or an alias.
func (s *Set) UnmatchedPatterns(patterns []string, match func(patterns []string, namespace, name string) bool, tools []routing.Tool) []string {
	if len(patterns) == 0 {
		return nil
	}
	index, matched := glob.NewIndex(patterns), map[string]bool{}
	for _, tool := range tools {
		for _, name := range s.Names(tool.Namespace, tool.Name) {
			for _, pattern := range index.Narrow(patterns, tool.Namespace, name) {
				matched[pattern] = matched[pattern] || match([]string{pattern}, tool.Namespace, name)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool { return matched[pattern] })
}
