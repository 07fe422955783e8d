package skills

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolsift/internal/profile"
	"toolsift/internal/text/strictyaml"
)

// This file tells what was written for toolsift from what was written for other
// programs that read SKILL.md. A mistake in the first must be refused, and the
// second must load.

var (
	ownKeys         = append(strictyaml.Keys(new(frontMatter)), "tags")
	restrictionKeys = []string{"risk", "scope", "grounded"}
	// agentSkillKeys are the other keys of https://agentskills.io/specification.
	// Nobody expects them to affect toolsift, so they are not reported.
	agentSkillKeys = []string{"license", "compatibility", "metadata", "allowed-tools"}
	safetyWord     = regexp.MustCompile(`risk|scop|\bground|confirm|tenant|风险|范围|<<`)

	// These read lines and not YAML, because they also judge front matter that does not parse.
	nameLine        = regexp.MustCompile(`(?m)^name:`)
	descriptionLine = regexp.MustCompile(`(?m)^description:`)
	keyLine         = regexp.MustCompile(`(?m)^[^\s:：=#][^\n:：=]*`)
	ourWord         = regexp.MustCompile(`(?i)confirm.required|toolsift|\brisk\W+write\b`)
)

// advice says what to write in place of a key that looks as if it had an effect.
var advice = map[string]string{
	"enabled": hideAdvice, "disabled": hideAdvice, "hidden": hideAdvice,
	"deprecated": "give the tool and its successor one family, and each a version",
	"summary":    "write description", "synonyms": "write keywords", "triggers": "write keywords",
	"examples": "list them in a section named Examples",
}

const hideAdvice = "to hide a tool, deny it to the tenants"

// forgive returns err, unless the skill is published. Then it only notes it,
// since one such skill must not keep a whole folder from loading.
func (s *skill) forgive(err error) error {
	if !s.published {
		return err
	}
	s.ignored = append(s.ignored, err.Error())
	return nil
}

// dropForeignKeys removes the keys of other skill formats. It refuses one that
// holds a restriction, since its author would believe that to be enforced. Where
// the format is free-form, a nested key's name alone does not make it one.
func (s *skill) dropForeignKeys(doc *strictyaml.Document, freeForm bool) (err error) {
	doc.Drop(func(key string, nested []strictyaml.Entry) bool {
		if resembles(key, ownKeys) || safetyWord.MatchString(key) {
			return false // Decoding reads it, or reports the misspelling.
		}
		for _, e := range nested {
			path := strings.Join(e.Path, ".")
			misplaced := fmt.Errorf("%s: %s is not enforced under %q; move it to the top level", s.file, path, key)
			switch ambiguous := slices.Contains(restrictionKeys, path); {
			case isRestriction(key, e), ambiguous && !freeForm:
				err = misplaced
			case ambiguous:
				s.ignored = append(s.ignored, misplaced.Error()+" if it is meant for toolsift")
			}
		}
		if !slices.Contains(agentSkillKeys, key) {
			s.ignored = append(s.ignored, strings.TrimSuffix(fmt.Sprintf("%s: the key %q has no effect; %s", s.file, key, advice[key]), "; "))
		}
		return true
	})
	return err
}

// isAgentSkill reports whether front matter has the two keys that the Agent Skills format requires.
func isAgentSkill(front string) bool {
	return nameLine.MatchString(front) && descriptionLine.MatchString(front)
}

// mayRestrict reports whether front matter may be meant to restrict a tool.
func mayRestrict(front string) bool {
	return ourWord.MatchString(front) || slices.ContainsFunc(keyLine.FindAllString(strings.ToLower(front), -1), func(key string) bool {
		return safetyWord.MatchString(key) || resembles(strings.Trim(key, ` "'`), restrictionKeys)
	})
}

// isRestriction reports whether an entry under another format's key can only be meant for toolsift to enforce.
func isRestriction(key string, e strictyaml.Entry) bool {
	path, value := strings.Join(e.Path, "."), profile.Key("", e.Value)
	return value == profile.ConfirmRequired.String() || path == "risk" && value == profile.Write.String() ||
		strings.Contains(key+path, "toolsift") && safetyWord.MatchString(strings.ReplaceAll(path, "_", " "))
}

// resembles reports whether key is one of keys, or a misspelling of one.
func resembles(key string, keys []string) bool {
	nearest, edits := strictyaml.Nearest(key, keys)
	return edits <= 1 || edits == 2 && len(nearest) >= len("aliases") ||
		slices.ContainsFunc(keys, func(own string) bool { return sortedLetters(own) == sortedLetters(key) })
}

func sortedLetters(word string) string { return string(slices.Sorted(slices.Values([]rune(word)))) }
