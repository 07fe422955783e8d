package llm

import (
	"errors"
	"fmt"
	"net/http"

	"toolsift/rewrite"
)

// Error is an upstream's answer that is not a model's reply. Its text never holds the key.
type Error struct {
	Status    int
	Code      string
	Complaint rewrite.Complaint

	text string
}

func (e *Error) Error() string { return e.text }

// Refusal returns err as an *Error if the upstream objects to the content of the request.
func Refusal(err error) (*Error, bool) {
	e, ok := errors.AsType[*Error](err)
	return e, ok && (e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity)
}

// transient reports whether waiting may help. OpenAI gives an empty account status
// 429 too: https://developers.openai.com/api/docs/guides/error-codes.
func (e *Error) transient() bool {
	const statusOverloaded = 529 // https://platform.claude.com/docs/en/api/errors
	return e.Status == http.StatusTooManyRequests && e.Code != "insufficient_quota" ||
		e.Status == http.StatusServiceUnavailable || e.Status == statusOverloaded
}

// explain words an upstream's error for the user, with the likely remedy.
func (c *Client) explain(cause *rewrite.Error) *Error {
	text := fmt.Sprintf("the upstream answered %d", cause.Status)
	if cause.FromUpstream() && cause.Message != text {
		// Quoting keeps the upstream's words from acting on the terminal.
		text += fmt.Sprintf(" %.300q", c.Key.redact(cause.Message))
	}
	switch status := cause.Status; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		text += "; " + c.Key.advice()
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		text += fmt.Sprintf("; check --model and --upstream, and whether it serves %s or needs another --protocol", c.Protocol)
	case status < http.StatusMultipleChoices:
		text += fmt.Sprintf(", but not with a reply on %s; check --upstream and --protocol", c.Protocol)
	case status < http.StatusBadRequest:
		text += ", a redirect, which the key does not follow; give --upstream the final URL"
	}
	return &Error{Status: cause.Status, Code: cause.Code, Complaint: cause.Complaint(), text: text}
}
