package policy

import (
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

// reminders matches what known agents add to a user's message. Text in any other
// tag may be the user's own, and may take the yes back.
var reminders = func() *regexp.Regexp {
	var elements []string
	for tag := range strings.FieldsSeq("system-reminder environment_context environment_details ide_opened_file ide_selection") {
		elements = append(elements, "<"+tag+">.*?</"+tag+">")
	}
	return regexp.MustCompile("(?s)" + strings.Join(elements, "|"))
}()

const punctuation = `[\s.,!~〜"'“”„«»「」。、¡،।]`

// plainYes matches words of assent and courtesy with nothing else among them:
// no condition, no question mark, no new value.
var plainYes = sync.OnceValue(func() *regexp.Regexp {
	var yes, courtesy []string
	for _, language := range languages {
		yes, courtesy = append(yes, language.word(language.yes)), append(courtesy, language.word(language.courtesy))
	}
	filler := `(?:` + strings.Join(courtesy, "|") + `|` + punctuation + `)*`
	return regexp.MustCompile(`^` + filler + `(?:(?:` + strings.Join(yes, "|") + `)` + filler + `)+$`)
})

// word returns a pattern for one of the alternatives as a whole word.
func (l *Language) word(alternatives string) string {
	if l.script == han || l.script == thai {
		return alternatives // These scripts put no space between words.
	}
	return `(?:` + alternatives + `)(?:` + punctuation + `|$)`
}

// IsYes reports whether all that a user has said since a question is a plain yes.
func IsYes(answer string, user *Language) bool {
	const longest = 200
	answer = strings.TrimSpace(reminders.ReplaceAllString(answer, " "))
	if len(answer) > longest {
		return false
	}
	answer = strings.ReplaceAll(strings.ToLower(norm.NFKC.String(answer)), "’", "'")
	if user.ownYes != "" {
		answer = strings.ReplaceAll(answer, user.ownYes, "yes")
	}
	return plainYes().MatchString(answer)
}
