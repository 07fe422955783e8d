package profile

import (
	"slices"
	"strings"

	"toolsift/internal/text/glob"
	"toolsift/routing"
)

// Skill is the profile of one named tool or, with steps, of a task that takes several.
type Skill struct {
	Namespace string // empty for a tool of that name in any namespace
	Name      string
	Profile   Profile
	Steps     []string
}

// Describes reports whether the skill is about this tool.
func (s Skill) Describes(namespace, name string) bool {
	return slices.ContainsFunc(toolKeys(namespace, name), func(key string) bool {
		return slices.Contains(skillKeys(s.Namespace, s.Name), key)
	})
}

// Limits reports whether the skill takes something away from this tool, whose name may have a server's prefix.
func (s Skill) Limits(namespace, name string) bool {
	_, limits := s.Profile.Limits()
	return limits && slices.ContainsFunc(glob.Unprefixed(namespace, name), func(rest string) bool { return s.Describes("", rest) })
}

// Set holds every profile. It is immutable, and a nil Set says nothing.
type Set struct {
	version    uint64
	rules      []Rule
	skills     map[string][]Skill // under each of their keys
	composites []Skill
	restricts  bool
}

// NewSet returns the set of these rules and skills.
func NewSet(version uint64, rules []Rule, skills []Skill) *Set {
	s := &Set{version: version, rules: rules, skills: map[string][]Skill{}}
	for _, rule := range rules {
		s.restricts = s.restricts || rule.Profile().restricts()
	}
	for _, skill := range skills {
		s.restricts = s.restricts || skill.Profile.restricts()
		if len(skill.Steps) > 0 {
			s.composites = append(s.composites, skill)
			continue
		}
		for _, key := range skillKeys(skill.Namespace, skill.Name) {
			s.skills[key] = append(s.skills[key], skill)
		}
	}
	return s
}

// Restricts reports whether some tool has a scope or needs confirming.
func (s *Set) Restricts() bool { return s != nil && s.restricts }

// Version differs between two sets of one registry that may say different things.
func (s *Set) Version() uint64 {
	if s == nil {
		return 0
	}
	return s.version
}

// For merges all that is said about a tool: by its skills, the most specific
// first, then by the rules in their order. Behind a server's prefix only limits
// count. Other tools are named as the operator wrote them;
// to rank a catalog, use [Set.Apply].
func (s *Set) For(namespace, name string) Profile {
	var p Profile
	if s == nil {
		return p
	}
	for _, skill := range s.skillsOf(namespace, name) {
		p = p.merge(skill.Profile)
	}
	if len(s.skills) > 0 {
		for _, rest := range glob.Unprefixed(namespace, name)[1:] {
			for _, skill := range s.skills[Key("", rest)] {
				limits, _ := skill.Profile.Limits()
				p = p.merge(limits)
			}
		}
	}
	for _, rule := range s.rules {
		if glob.MatchTool([]string{rule.Match}, namespace, name) {
			p = p.merge(rule.Profile())
		} else if rule.Limits(namespace, name) {
			limits, _ := rule.Profile().Limits()
			p = p.merge(limits)
		}
	}
	if p.Risk != Undeclared && len(p.Hints.Tags.Risk) == 0 {
		p.Hints.Tags.Risk = []string{p.Risk.String()}
	}
	return p
}

// Workflows returns the composite skills, with steps as the operator wrote them.
func (s *Set) Workflows() []routing.Workflow {
	if s == nil {
		return nil
	}
	var workflows []routing.Workflow
	for _, skill := range s.composites {
		workflows = append(workflows, routing.Workflow{Name: skill.Name, Hints: skill.Profile.Hints, Steps: skill.Steps})
	}
	return workflows
}

// IsStep reports whether a tool is a step of some composite skill.
func (s *Set) IsStep(namespace, name string) bool {
	if s == nil {
		return false
	}
	for _, composite := range s.composites {
		for _, step := range composite.Steps {
			inNamespace := Skill{Namespace: composite.Namespace, Name: step}
			if inNamespace.Describes(namespace, name) || (Skill{Name: step}).Describes(namespace, name) {
				return true
			}
		}
	}
	return false
}

// Apply sets the Hints of a catalog's tools, and returns the workflows whose
// steps are all among them. Both then name tools as this catalog does: where a
// skill in the namespace github requires get_issue, that may be
// mcp__github__get_issue.
func (s *Set) Apply(tools []routing.Tool) []routing.Workflow {
	if s == nil || len(s.rules)+len(s.skills)+len(s.composites) == 0 {
		return nil
	}
	names := NewNames(tools)
	for i, tool := range tools {
		tools[i].Hints = names.respell(s.namespaceOf(tool), s.For(tool.Namespace, tool.Name).Hints)
	}
	var workflows []routing.Workflow
	for i, w := range s.Workflows() {
		namespace := s.composites[i].Namespace
		if steps := names.resolveAll(namespace, w.Steps); len(steps) == len(w.Steps) {
			workflows = append(workflows, routing.Workflow{Name: w.Name, Hints: names.respell(namespace, w.Hints), Steps: steps})
		}
	}
	return workflows
}

func (s *Set) skillsOf(namespace, name string) []Skill {
	if len(s.skills) == 0 {
		return nil
	}
	var found []Skill
	for _, key := range toolKeys(namespace, name) {
		found = append(found, s.skills[key]...)
	}
	return found
}

// namespaceOf returns the namespace in which a tool's profile names other tools.
func (s *Set) namespaceOf(tool routing.Tool) string {
	for _, skill := range s.skillsOf(tool.Namespace, tool.Name) {
		if skill.Namespace != "" {
			return skill.Namespace
		}
	}
	if end := strings.LastIndex(tool.Name, "__"); end > 0 {
		return tool.Name[:end]
	}
	return tool.Namespace
}
