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
	// AfterOutput is set if the upstream sent it inside a stream, after output that
	// the client has got. Another try would repeat that output.
	AfterOutput bool

	upstream string // the upstream's own error object, if it is the source
	// The events in which the upstream reported it, if it did so in a stream:
	event  event // the error event
	failed event // response.failed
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
		// Gemini wraps its errors in an array: https://github.com/FuzzAnything/PromptFuzz/issues/42.
		body = list.Get("0").Raw
	}
	if !isObject(body) {
		return e
	}
	detail := gjson.Parse(body)
	if nested := detail.Get("error"); nested.IsObject() {
		detail = nested
	}
	// OpenRouter has its provider's words under metadata:
	// https://openrouter.ai/docs/api-reference/errors.
	e.Message = cmp.Or(firstOf(detail, "metadata.raw", "message", "error", "detail").String(), e.Message)
	e.Code = cmp.Or(detail.Get("code").Str, detail.Get("type").Str, e.Code)
	e.upstream = detail.Get("@ugly").Raw
	if !detail.Get("message").Exists() {
		e.upstream = setString(e.upstream, "message", e.Message)
	}
	return e
}

// statusOverloaded is Anthropic's status for an overloaded API.
const statusOverloaded = 529

// busyStatuses give the status that goes with an error's code, type or status name. See
// https://platform.claude.com/docs/en/api/errors,
// https://github.com/openai/codex/blob/main/codex-rs/codex-api/src/sse/responses_error.rs and
// https://ai.google.dev/gemini-api/docs/troubleshooting.
var busyStatuses = map[string]int{
	"429":                  http.StatusTooManyRequests,
	"rate_limit_error":     http.StatusTooManyRequests,
	"rate_limit_exceeded":  http.StatusTooManyRequests,
	"slow_down":            http.StatusTooManyRequests,
	"too_many_requests":    http.StatusTooManyRequests,
	"RESOURCE_EXHAUSTED":   http.StatusTooManyRequests,
	"503":                  statusOverloaded,
	"529":                  statusOverloaded,
	"overloaded_error":     statusOverloaded,
	"server_is_overloaded": statusOverloaded,
	"UNAVAILABLE":          statusOverloaded,
}

// replyError reads an error inside a reply whose status was a success. It gets
// the status of a rate limit or an overload if it is one, and otherwise 502.
func replyError(body string) *Error {
	e := ReadError(http.StatusBadGateway, body)
	for _, key := range []string{"code", "type", "status"} {
		if status, ok := busyStatuses[gjson.Get(e.upstream, key).String()]; ok {
			e.Status = status
			break
		}
	}
	return e
}

func endedEarly() *Error { return brokenReply("the upstream's stream ended before its reply did") }

func tooManyParts() *Error {
	return brokenReply("the upstream sent more than %d choices, calls or blocks", maxParts)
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

// errorBody has the code in details too, where the SDKs read it:
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/_exceptions.py.
func (messages) errorBody(e *Error) string {
	kind := "invalid_request_error"
	switch {
	case e.Status == http.StatusForbidden:
		kind = "permission_error"
	case e.Status == http.StatusRequestEntityTooLarge:
		kind = "request_too_large"
	case e.Status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case e.Status == statusOverloaded:
		kind = "overloaded_error"
	case e.Status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	detail := fmt.Sprintf(`{"type":%q,"code":%s,"message":%s,"details":{"error_code":%[2]s}}`, kind, quote(e.Code), quote(e.Message))
	return `{"type":"error","error":` + cmp.Or(e.upstream, detail) + `}`
}
