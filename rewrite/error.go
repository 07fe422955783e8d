package rewrite

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"github.com/tidwall/gjson"
)

// Error is a failure as a client is told of it.
type Error struct {
	Status  int
	Code    string
	Message string

	upstream string // the upstream's own error object, if it is the source
}

func (e *Error) Error() string { return e.Message }

// FromUpstream reports whether the upstream wrote e. Its message may then
// quote the prompt.
func (e *Error) FromUpstream() bool { return e.upstream != "" }

// ErrorBody returns e as the body of a reply.
func (p Protocol) ErrorBody(e *Error) string { return formats[p].errorBody(e) }

// ReadError reads the body of an upstream's error reply, whatever its shape.
func ReadError(status int, body string) *Error {
	e := &Error{Status: status, Code: "upstream_error", Message: "the upstream answered " + strconv.Itoa(status)}
	if list := gjson.Parse(body); list.IsArray() {
		body = list.Get("0").Raw // Gemini wraps its errors in an array
	}
	if !isObject(body) {
		return e
	}
	detail := gjson.Parse(body)
	if nested := detail.Get("error"); nested.IsObject() {
		detail = nested
	}
	// OpenRouter has its provider's words under metadata.
	e.Message = cmp.Or(firstOf(detail, "metadata.raw", "message", "error", "detail").String(), e.Message)
	e.Code = cmp.Or(detail.Get("code").Str, detail.Get("type").Str, e.Code)
	e.upstream = detail.Get("@ugly").Raw
	if !detail.Get("message").Exists() {
		e.upstream = setString(e.upstream, "message", e.Message)
	}
	return e
}

func brokenReply(format string, args ...any) *Error {
	return &Error{Status: http.StatusBadGateway, Code: "upstream_broken_reply", Message: fmt.Sprintf(format, args...)}
}

// openAIError returns the error object of Chat Completions and Responses.
func openAIError(e *Error) string {
	kind := "invalid_request_error"
	if e.Status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return cmp.Or(e.upstream, fmt.Sprintf(`{"message":%s,"type":%q,"param":null,"code":%s}`, quote(e.Message), kind, quote(e.Code)))
}

func (chat) errorBody(e *Error) string {
	return `{"error":` + openAIError(e) + `}`
}

func (responses) errorBody(e *Error) string { return chat{}.errorBody(e) }

func (messages) errorBody(e *Error) string {
	kind := "invalid_request_error"
	switch {
	case e.Status == http.StatusForbidden:
		kind = "permission_error"
	case e.Status == http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	case e.Status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	detail := fmt.Sprintf(`{"type":%q,"code":%s,"message":%s}`, kind, quote(e.Code), quote(e.Message))
	return `{"type":"error","error":` + cmp.Or(e.upstream, detail) + `}`
}
