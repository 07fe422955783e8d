package skills

import (
	"fmt"
	"regexp"
	"strings"

	"toolsift/internal/profile"
	"toolsift/internal/text/strictyaml"
)

type frontMatter struct {
	Name           string   `yaml:"name"`
	Namespace      string   `yaml:"namespace"`
	Aliases        []string `yaml:"aliases"`
	Format         int      `yaml:"toolsift_format" min:"1" max:"1"` // Format is the version of this file format, if stated.
	Version        string   `yaml:"version"`
	Description    string   `yaml:"description"` // Other skill formats keep the summary here.
	Steps          []string `yaml:"steps"`
	profile.Traits `yaml:",inline"`
}

var (
	opening  = regexp.MustCompile(`\A\s*---+[^\S\n]*\n`)
	closing  = regexp.MustCompile(`(?m)^[^\S\n]?(?:---+|\.\.\.)[^\S\n]*$`)
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\u3000", " ")
)

// readFrontMatter reads the front matter of a SKILL.md, and returns the rest.
func (s *skill) readFrontMatter(text string) (markdown string, err error) {
	text = lineEnds.Replace(text)
	head := opening.FindString(text)
	if head == "" {
		return text, nil
	}
	text = text[len(head):]
	end := closing.FindStringIndex(text)
	if end == nil {
		return "", fmt.Errorf("%s: the front matter has no closing --- line", s.file)
	}
	front, markdown := text[:end[0]], text[end[1]:]
	s.published = isAgentSkill(front) && !mayRestrict(front) && s.schemaFile == ""
	// Blank lines stand in for the opening, so that errors count lines as the file does.
	doc, err := strictyaml.Parse(s.file, strings.Repeat("\n", strings.Count(head, "\n"))+front)
	if err != nil {
		return markdown, s.forgive(err)
	}
	if err := s.dropForeignKeys(doc, isAgentSkill(front)); err != nil {
		return "", err
	}
	if s.published {
		for _, err := range doc.DropUnreadable(new(frontMatter)) {
			s.ignored = append(s.ignored, err.Error())
		}
	}
	return markdown, doc.Decode(&s.frontMatter)
}
