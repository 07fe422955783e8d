package llm

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"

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
	} else if name := http.StatusText(cause.Status); name != "" {
		text += " " + name
	}
	switch status := cause.Status; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		text += "; " + c.Key.advice()
	case status == http.StatusNotFound && strings.Contains(strings.ToLower(cause.Message), "model"):
		text += fmt.Sprintf("; check --model, and whether it needs another --protocol than %s", c.Protocol)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed:
		text += "; " + c.pathAdvice()
	case status < http.StatusMultipleChoices:
		text += fmt.Sprintf(", but not with a reply on %s; %s", c.Protocol, c.pathAdvice())
	case status < http.StatusBadRequest:
		text += ", a redirect, which the key does not follow; give --upstream the final URL"
	}
	return &Error{Status: cause.Status, Code: cause.Code, Complaint: cause.Complaint(), text: text}
}

var versionInPath = regexp.MustCompile(`/v\d`)

// pathAdvice says what to do when an upstream does not seem to serve the protocol's path.
func (c *Client) pathAdvice() string {
	path := c.endpoint.EscapedPath()
	if !versionInPath.MatchString(path) {
		return fmt.Sprintf("the request went to %s, so --upstream may need /v1 at its end", path)
	}
	return fmt.Sprintf("the request went to %s, so check --upstream, --protocol and --model", path)
}

// explainNoAnswer words a failed connection for the user, with the likely remedy.
func (c *Client) explainNoAnswer(cause error) error {
	err := fmt.Errorf("no answer from %s: %w", c.address(), cause)
	if failed, ok := errors.AsType[*net.OpError](cause); ok && failed.Op == "dial" {
		return fmt.Errorf("%w; check --upstream, and that the server is running", err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](cause); ok {
		return fmt.Errorf("%w; --upstream may need http:// in place of https://", err)
	}
	if errors.Is(cause, io.EOF) {
		return fmt.Errorf("%w; the server closed the connection", err)
	}
	return err
}
