package profile

import (
	"slices"
	"strings"

	"toolsift/internal/text/glob"
	"toolsift/routing"
)

// Skill is the profile of one named tool or, with steps, of a task that takes several.
type Skill struct {
	File      string
	Namespace string // It is empty for a tool of that name in any namespace.
	Name      string
	Aliases   []string // These are other names of the same tool.
	Profile   Profile
	Steps     []string
}

// names returns the tool's name and its aliases.
func (s Skill) names() []string { return append([]string{s.Name}, s.Aliases...) }

// Set holds every profile. It is immutable.
type Set struct {
	rules      []Rule
	ruleIndex  *glob.Index
	skills     map[string][]*Skill // Each is under the keys of all its names.
	composites []Skill
	stepKeys   map[string]bool
	sources    []Source
	restricts  bool
}

// NewSet returns the set of these rules and skills.
func NewSet(rules []Rule, skills []Skill) *Set {
	s := &Set{rules: rules, skills: map[string][]*Skill{}, stepKeys: map[string]bool{}}
	for _, skill := range skills {
		s.addSkill(skill)
	}
	patterns := make([]string, len(rules))
	for i, rule := range rules {
		patterns[i] = rule.Match
		s.restricts = s.restricts || rule.Profile().restricts()
		s.sources = append(s.sources, rule.Source())
	}
	s.ruleIndex = glob.NewIndex(patterns)
	return s
}

func (s *Set) addSkill(skill Skill) {
	s.restricts = s.restricts || skill.Profile.restricts()
	if len(skill.Steps) > 0 {
		s.composites = append(s.composites, skill)
		for _, step := range skill.Steps {
			for _, key := range slices.Concat(skillKeys(skill.Namespace, step), skillKeys("", step)) {
				s.stepKeys[key] = true
			}
		}
		return
	}
	s.sources = append(s.sources, skill.source())
	for _, name := range skill.names() {
		for _, key := range skillKeys(skill.Namespace, name) {
			s.skills[key] = append(s.skills[key], &skill)
		}
	}
}

// Restricts reports whether some tool has a scope or needs confirming.
func (s *Set) Restricts() bool { return s.restricts }

// For merges all that is said about a tool: by its skills, the most specific
// first, then by the rules in their order. Behind a server's prefix only limits
// count. Other tools are named as the operator wrote them;
// to rank a catalog, use [Set.Apply].
func (s *Set) For(namespace, name string) Profile {
	var p Profile
	s.each(namespace, name, func(said Profile, _ func() Source) { p = p.merge(said) })
	p.Aliases = s.aliases(namespace, name)
	if p.Risk != Undeclared && len(p.Hints.Tags.Risk) == 0 {
		p.Hints.Tags.Risk = []string{p.Risk.String()}
	}
	return p
}

// each calls visit with what each skill and rule says of a tool, in the order of For.
func (s *Set) each(namespace, name string, visit func(Profile, func() Source)) {
	for _, skill := range s.skillsOf(namespace, name) {
		visit(skill.Profile, skill.source)
	}
	if len(s.skills) > 0 {
		for _, rest := range glob.Unprefixed(namespace, name)[1:] {
			for _, skill := range s.skills[Key("", rest)] {
				if limits, ok := skill.Profile.Limits(); ok {
					visit(limits, skill.source)
				}
			}
		}
	}
	names := s.Names(namespace, name)
	for _, i := range s.ruleIndex.Candidates(namespace, names...) {
		rule := &s.rules[i]
		limits, hasLimits := rule.Profile().Limits()
		switch match := []string{rule.Match}; {
		case slices.ContainsFunc(names, func(name string) bool { return glob.MatchTool(match, namespace, name) }):
			visit(rule.Profile(), rule.Source)
		case hasLimits && slices.ContainsFunc(names, func(name string) bool { return glob.MatchRestricted(match, namespace, name) }):
			visit(limits, rule.Source)
		}
	}
}

// HasSkill reports whether some skill is about this tool.
func (s *Set) HasSkill(namespace, name string) bool { return len(s.skillsOf(namespace, name)) > 0 }

// Names returns a tool's name, and then its aliases.
func (s *Set) Names(namespace, name string) []string {
	return append([]string{name}, s.aliases(namespace, name)...)
}

// aliases returns the other names that a tool's skills give it, spelt as its own is.
func (s *Set) aliases(namespace, name string) []string {
	var aliases []string
	for _, skill := range s.skillsOf(namespace, name) {
		if len(skill.Aliases) == 0 {
			continue
		}
		names, prefix := skill.names(), ""
		for _, own := range names {
			// The tool's name may begin with the skill's namespace, as github__star does.
			if cut := len(name) - len(own); cut > 0 && Key("", name[cut:]) == Key("", own) && skill.Namespace != "" {
				prefix = name[:cut]
			}
		}
		for _, other := range names {
			if prefix+other != name {
				aliases = append(aliases, prefix+other)
			}
		}
	}
	return aliases
}

// IsStep reports whether a tool is a step of some composite skill.
func (s *Set) IsStep(namespace, name string) bool {
	return slices.ContainsFunc(s.Names(namespace, name), func(name string) bool {
		return slices.ContainsFunc(toolKeys(namespace, name), func(key string) bool { return s.stepKeys[key] })
	})
}

// Apply sets the Hints of a catalog's tools, and returns the workflows whose
// steps are all among them. Both then name tools as this catalog does: where a
// skill in the namespace github requires get_issue, that may be
// mcp__github__get_issue.
func (s *Set) Apply(tools []routing.Tool) []routing.Workflow {
	if len(s.sources)+len(s.composites) == 0 {
		return nil
	}
	names := NewNames(tools, s.Names)
	for i, tool := range tools {
		tools[i].Hints = names.respell(s.namespaceOf(tool), s.For(tool.Namespace, tool.Name).Hints)
	}
	var workflows []routing.Workflow
	for _, skill := range s.composites {
		if steps := names.resolveAll(skill.Namespace, skill.Steps); len(steps) == len(skill.Steps) {
			workflows = append(workflows, routing.Workflow{Name: skill.Name, Hints: names.respell(skill.Namespace, skill.Profile.Hints), Steps: steps})
		}
	}
	return workflows
}

func (s *Set) skillsOf(namespace, name string) []*Skill {
	if len(s.skills) == 0 {
		return nil
	}
	var found []*Skill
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
