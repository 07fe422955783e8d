package skills

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolsift/internal/profile"
	"toolsift/internal/text/strictyaml"
)

type frontMatter struct {
	Name           string   `yaml:"name"`
	Namespace      string   `yaml:"namespace"`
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

// parseFrontMatter returns the front matter of a SKILL.md, and the rest.
func parseFrontMatter(file, text string) (front frontMatter, markdown string, err error) {
	text = lineEnds.Replace(text)
	head := opening.FindString(text)
	if head == "" {
		return front, text, nil
	}
	text = text[len(head):]
	end := closing.FindStringIndex(text)
	if end == nil {
		return front, "", fmt.Errorf("%s: the front matter has no closing --- line", file)
	}
	// Blank lines stand in for the opening, so that errors count lines as the file does.
	doc, err := strictyaml.Parse(file, strings.Repeat("\n", strings.Count(head, "\n"))+text[:end[0]])
	if err != nil {
		return front, "", err
	}
	var misplaced error
	doc.Drop(func(key string, nested []strictyaml.Entry) bool {
		isForeign := !resemblesOwnKey(key)
		i := slices.IndexFunc(nested, func(e strictyaml.Entry) bool { return isRestriction(key, e) })
		if isForeign && i >= 0 {
			misplaced = fmt.Errorf("%s: %s is not enforced under %q; move it to the top level", file, strings.Join(nested[i].Path, "."), key)
		}
		return isForeign
	})
	if misplaced != nil {
		return front, "", misplaced
	}
	err = doc.Decode(&front)
	return front, text[end[1]:], err
}

var (
	ownKeys    = append(strictyaml.Keys(new(frontMatter)), "tags")
	safetyWord = regexp.MustCompile(`risk|scop|\bground|confirm|tenant|风险|范围|<<`)
)

// isRestriction reports whether an entry under another format's key was meant for toolsift to enforce.
func isRestriction(key string, e strictyaml.Entry) bool {
	path := strings.Join(e.Path, ".")
	asksToConfirm := profile.Key("", e.Value) == profile.ConfirmRequired.String()
	return path == "risk" || path == "scope" || path == "grounded" || asksToConfirm ||
		strings.Contains(key+path, "toolsift") && safetyWord.MatchString(strings.ReplaceAll(path, "_", " "))
}

// resemblesOwnKey tells our keys and their misspellings, which must be
// reported, from the keys of other skill formats.
func resemblesOwnKey(key string) bool {
	nearest, edits := strictyaml.Nearest(key, ownKeys)
	return edits <= 1 || edits == 2 && len(nearest) >= len("grounded") || safetyWord.MatchString(key) ||
		slices.ContainsFunc(ownKeys, func(own string) bool { return sortedLetters(own) == sortedLetters(key) })
}

func sortedLetters(word string) string { return string(slices.Sorted(slices.Values([]rune(word)))) }
