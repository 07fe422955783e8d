package profile

import (
	"slices"
	"strings"

	"toolsift/internal/glob"
	"toolsift/routing"
)

// Skill is the profile of one named tool.
type Skill struct {
	Namespace string // empty for a tool of that name in any namespace
	Name      string
	Profile   Profile
}

// Set holds every profile. It is immutable, and a nil Set says nothing.
type Set struct {
	version   uint64
	rules     []Rule
	skills    map[string]Profile // by Key
	workflows []routing.Workflow
}

// NewSet returns the set of these rules, skills and workflows.
func NewSet(version uint64, rules []Rule, skills []Skill, workflows []routing.Workflow) *Set {
	s := &Set{version: version, rules: rules, skills: map[string]Profile{}, workflows: workflows}
	for _, skill := range skills {
		key := Key(skill.Namespace, skill.Name)
		s.skills[key] = s.skills[key].merge(skill.Profile)
	}
	return s
}

// Version differs between two sets of one registry that may say different things.
func (s *Set) Version() uint64 {
	if s == nil {
		return 0
	}
	return s.version
}

// Workflows returns the composite skills.
func (s *Set) Workflows() []routing.Workflow {
	if s == nil {
		return nil
	}
	return s.workflows
}

// For merges all that is said about a tool: by its skills, the most specific
// first, then by the rules in their order. Its cost grows with the number of
// rules, so keep the result for as long as Version stays the same.
func (s *Set) For(namespace, name string) Profile {
	var p Profile
	if s == nil {
		return p
	}
	if len(s.skills) > 0 {
		for _, key := range Keys(namespace, name) {
			if skill, ok := s.skills[key]; ok {
				p = p.merge(skill)
			}
		}
	}
	for _, rule := range s.rules {
		if glob.MatchTool([]string{rule.Match}, namespace, name) {
			p = p.merge(rule.Profile())
		}
	}
	if p.Risk != Undeclared && len(p.Hints.Tags.Risk) == 0 {
		p.Hints.Tags.Risk = []string{p.Risk.String()}
	}
	return p
}

var separators = strings.NewReplacer("__", ".", "::", ".", ":", ".", "/", ".")

// Key spells a namespace and name in one way, whatever their letter case and
// the separator between them.
func Key(namespace, name string) string {
	if namespace != "" {
		name = strings.TrimSuffix(namespace, "__") + "." + name
	}
	return separators.Replace(strings.ToLower(name))
}

// Keys lists the keys of the skills that describe a tool, the most specific
// first. Clients prefix the tools of an MCP server with "mcp", so that may go.
func Keys(namespace, name string) []string {
	full := Key(namespace, name)
	return slices.Compact([]string{full, strings.TrimPrefix(full, "mcp."), strings.TrimPrefix(Key("", name), "mcp.")})
}
