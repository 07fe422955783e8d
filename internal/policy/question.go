package policy

import (
	"cmp"
	"crypto/rand"
	"errors"
	"regexp"
	"strings"
)

// Clients keep a question in their history, and toolsift reads it back from there.
// So its form is a stored format: a change voids the questions that are pending.
const (
	placeholder = "{call}"
	// marker opens the block that shows the calls. The question's id follows it.
	marker   = "```toolsift-confirm "
	blockEnd = "\n```"
)

var questionID = regexp.MustCompile(`^[A-Z2-7]{12}$`)

// Question asks the user whether some calls may run.
type Question struct {
	// ID is random, so that two conversations that are alike have different questions.
	ID    string
	Calls []Call
}

// NewQuestion returns a question about these calls.
func NewQuestion(calls []Call) Question { return Question{rand.Text()[:12], calls} }

// Wording is the text around the calls of a Question, with {call} in their place.
// The empty Wording is a default in the user's language.
type Wording string

// UnmarshalText reads a wording from the config.
func (w *Wording) UnmarshalText(text []byte) error {
	*w = Wording(text)
	return nil
}

func (w Wording) check() error {
	head, _ := w.parts()
	_, openFence := withoutCode(head)
	switch {
	case w == "":
	case strings.Count(string(w), placeholder) != 1:
		return errors.New("it must have {call} exactly once, where the call is shown")
	case CloseMarkup(head) != "" || openFence != "" || strings.Contains(string(w), marker):
		return errors.New("{call} must not stand in a code block, or in markup that hides it")
	}
	return nil
}

// parts returns what stands before and after the block, which has a paragraph of its own.
func (w Wording) parts() (head, foot string) {
	head, foot, _ = strings.Cut(strings.ReplaceAll(string(w), "\r\n", "\n"), placeholder)
	if head = strings.TrimSpace(head); head != "" {
		head += "\n\n"
	}
	if foot = strings.TrimSpace(foot); foot != "" {
		foot = "\n\n" + foot
	}
	return head, foot
}

// Ask returns the text of a question. It must end the assistant's message, after a
// blank line if text precedes it.
func (w Wording) Ask(q Question, user *Language) string { return cmp.Or(w, user.wording).write(q) }

func (w Wording) write(q Question) string {
	head, foot := w.parts()
	return head + marker + q.ID + "\n" + showCalls(q.Calls) + blockEnd + foot
}

// Asked returns the question that an assistant's message ends in, if there is one.
// A model can imitate a question. That is harmless only if the user saw the calls
// exactly as Ask shows them, so any other text is no question.
func (w Wording) Asked(message string) (Question, bool) {
	message = strings.TrimSpace(strings.ReplaceAll(message, "\r\n", "\n"))
	at := strings.LastIndex(message, marker)
	if at < 0 {
		return readBilingual(message)
	}
	block, _, _ := strings.Cut(message[at+len(marker):], blockEnd)
	id, lines, _ := strings.Cut(block, "\n")
	q := Question{id, readCalls(lines)}
	if !questionID.MatchString(id) || len(q.Calls) == 0 {
		return Question{}, false
	}
	if w != "" && endsVisibly(message, w.write(q)) {
		return q, true
	}
	for _, language := range languages {
		if endsVisibly(message, language.wording.write(q)) {
			return q, true
		}
	}
	return Question{}, false
}

// endsVisibly reports whether a message ends in a question that no markup hides.
func endsVisibly(message, question string) bool {
	before, ok := strings.CutSuffix(message, question)
	return ok && (before == "" || strings.HasSuffix(before, "\n")) && CloseMarkup(before) == ""
}
