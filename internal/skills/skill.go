// Package skills owns the registry: a folder of SKILL.md files that teach
// toolsift about tools. It reads, watches and scaffolds that folder.
package skills

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolsift/internal/guard"
	"toolsift/internal/guard/schema"
	"toolsift/internal/profile"
)

// skill is one folder, read on its own.
type skill struct {
	file       string // It is the path of its SKILL.md.
	schemaFile string
	frontMatter
	body
	schema string

	// published is set for an Agent Skill that restricts nothing. It may have been
	// written for another program, so what cannot be read in it is no error.
	published bool
	ignored   []string // Each item says what in the file has no effect.
}

func parseSkill(src source) (*skill, error) {
	if strings.TrimSpace(src.text) == "" {
		return nil, fmt.Errorf("%s: the file is empty", src.file)
	}
	s := &skill{file: src.file, schemaFile: src.schemaFile, schema: strings.TrimSpace(src.schema)}
	markdown, err := s.readFrontMatter(src.text)
	if err != nil {
		return nil, err
	}
	s.Name = cmp.Or(s.Name, strings.TrimSpace(src.folder))
	s.body = parseBody(markdown)
	for _, line := range s.misplaced {
		err := fmt.Errorf("%s: %q is not enforced here; put it between two --- lines at the very top", src.file, line)
		if ourWord.MatchString(line) || s.forgive(err) != nil {
			return nil, err
		}
	}
	for _, title := range s.unknown {
		s.ignored = append(s.ignored, fmt.Sprintf("%s: the section %q is not read; ranking reads Use when, Do not use when, Parameters and Examples", src.file, title))
	}
	if len(s.Steps) > 0 && (len(s.Aliases) > 0 || s.Own != nil) {
		s.ignored = append(s.ignored, src.file+": aliases and own have no effect in a skill with steps")
	}
	if src.schemaFile != "" {
		if err := checkSchema(s.schema); err != nil {
			return nil, fmt.Errorf("%s: %w", src.schemaFile, err)
		}
	}
	if len(s.Steps) > 0 && (s.Risk != profile.Undeclared || s.Scope != nil || len(s.Grounded) > 0 || s.schema != "") {
		return nil, fmt.Errorf("%s: a skill with steps is never called, so risk, scope, grounded and schema.json would not be enforced; give them to its tools", src.file)
	}
	return s, nil
}

// checkSchema refuses a schema.json that could not be enforced in full.
func checkSchema(source string) error {
	if !strings.HasPrefix(source, "{") {
		return errors.New("not a JSON object")
	}
	return cmp.Or(guard.Lint(source), schema.CheckKeywords(source))
}

// summary is what the skill says its tool does. A title that only repeats the
// name says nothing.
func (s *skill) summary() string {
	lines := s.sections[summary]
	if s.Description != "" && !slices.Contains(lines, s.Description) {
		lines = append([]string{s.Description}, lines...)
	}
	key := profile.Key("", plain(s.title))
	if key != "" && key != profile.Key("", s.Name) && key != profile.Key(s.Namespace, s.Name) {
		lines = append([]string{s.title}, lines...)
	}
	return plain(strings.Join(lines, "\n"))
}

// profile returns what the skill says. isOther tells the names of other skills.
func (s *skill) profile(isOther func(name string) bool) profile.Profile {
	p := s.Profile()
	p.Schema = s.schema
	p.Hints.Version = s.Version
	p.Hints.Summary = s.summary()
	p.Hints.Parameters = plain(strings.Join(s.sections[parameters], "\n"))
	for _, item := range s.sections[useWhen] {
		p.Hints.UseWhen = append(p.Hints.UseWhen, plain(item))
	}
	for _, item := range s.sections[examples] {
		p.Hints.Examples = append(p.Hints.Examples, plain(item))
	}
	for _, item := range s.sections[doNotUseWhen] {
		p.Hints.Avoid = append(p.Hints.Avoid, parseAvoid(item, isOther)...)
	}
	return p
}
