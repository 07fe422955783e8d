package rewrite

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/internal/rawjson"
)

// Error is a failure as a client is told of it.
type Error struct {
	Status  int
	Code    string
	Message string
	// AfterOutput is set if the upstream sent it inside a stream, after output that
	// the client has got. Another try would repeat that output.
	AfterOutput bool

	// The rest is for codecs alone.

	// Raw is the upstream's own error object, if it is the source.
	Raw string
	// Event and Sequel are the events in which the upstream reported it, if it did so in
	// a stream: the error event, and one that ends the reply as failed.
	Event, Sequel Event
}

func (e *Error) Error() string { return e.Message }

// FromUpstream reports whether the upstream wrote e. Its message may then
// quote the prompt.
func (e *Error) FromUpstream() bool { return e.Raw != "" }

// IsFinal reports whether toolsift has given up on the model's calls, so that sending
// the request again would only repeat its rounds.
func (e *Error) IsFinal() bool {
	return !e.FromUpstream() && e.Status == http.StatusUnprocessableEntity
}

// RetryDelay returns how long the error's body asks its client to wait, as Google's do in a RetryInfo.
func (e *Error) RetryDelay() (time.Duration, bool) {
	delay, err := time.ParseDuration(gjson.Get(e.Raw, "details.#.retryDelay|0").Str)
	return delay, err == nil && delay >= 0
}

// Restate edits each text in which e can reach a client. edit must leave JSON valid.
func (e *Error) Restate(edit func(string) string) {
	e.Message, e.Raw = edit(e.Message), edit(e.Raw)
	e.Event, e.Sequel = e.Event.WithData(edit(e.Event.Data)), e.Sequel.WithData(edit(e.Sequel.Data))
}

// ReadError reads the body of an upstream's error reply, whatever its shape.
func ReadError(status int, body string) *Error {
	e := &Error{Status: status, Code: "upstream_error", Message: "the upstream answered " + strconv.Itoa(status)}
	if list := gjson.Parse(body); list.IsArray() {
		// Gemini wraps its errors in an array: https://github.com/FuzzAnything/PromptFuzz/issues/42.
		body = list.Get("0").Raw
	}
	if !rawjson.IsObject(body) {
		return e
	}
	detail := gjson.Parse(body)
	if nested := detail.Get("error"); nested.IsObject() {
		detail = nested
	}
	// OpenRouter has its provider's words under metadata:
	// https://openrouter.ai/docs/api-reference/errors.
	e.Message = cmp.Or(rawjson.FirstOf(detail, "metadata.raw", "message", "Message", "error", "detail").String(), e.Message)
	e.Code = cmp.Or(detail.Get("code").Str, detail.Get("type").Str, detail.Get("status").Str, e.Code)
	e.Raw = detail.Get("@ugly").Raw
	if !detail.Get("message").Exists() {
		e.Raw = rawjson.SetString(e.Raw, "message", e.Message)
	}
	return e
}

// ErrOtherFormat says that a body is not in the format of its route, which also takes others.
var ErrOtherFormat = badRequest("other_format", "the request's body is in a format that toolsift does not read")

// StatusOverloaded is Anthropic's status for an overloaded API.
const StatusOverloaded = 529

// busyStatuses give the status that goes with an error's code, type or status name. See
// https://platform.claude.com/docs/en/api/errors,
// https://github.com/openai/codex/blob/main/codex-rs/codex-api/src/sse/responses_error.rs and
// https://ai.google.dev/gemini-api/docs/troubleshooting.
var busyStatuses = map[string]int{
	"429":                         http.StatusTooManyRequests,
	"rate_limit_error":            http.StatusTooManyRequests,
	"rate_limit_exceeded":         http.StatusTooManyRequests,
	"slow_down":                   http.StatusTooManyRequests,
	"too_many_requests":           http.StatusTooManyRequests,
	"RESOURCE_EXHAUSTED":          http.StatusTooManyRequests,
	"throttlingException":         http.StatusTooManyRequests,
	"503":                         StatusOverloaded,
	"529":                         StatusOverloaded,
	"overloaded_error":            StatusOverloaded,
	"server_is_overloaded":        StatusOverloaded,
	"serviceUnavailableException": StatusOverloaded,
	"UNAVAILABLE":                 StatusOverloaded,
}

// ReplyError reads an error inside a reply whose status was a success. It gets
// the status of a rate limit or an overload if it is one, and otherwise 502.
func ReplyError(body string) *Error {
	e := ReadError(http.StatusBadGateway, body)
	for _, key := range []string{"code", "type", "status"} {
		if status, ok := busyStatuses[gjson.Get(e.Raw, key).String()]; ok {
			e.Status = status
			break
		}
	}
	return e
}

// EndedEarly reports a stream that broke off.
func EndedEarly() *Error { return BrokenReply("the upstream's stream ended before its reply did") }

// TooManyParts reports a round that is past MaxParts.
func TooManyParts() *Error {
	return BrokenReply("the upstream sent more than %d choices, calls or blocks", MaxParts)
}

// BrokenReply reports a reply that does not keep to its protocol or to a limit.
func BrokenReply(format string, args ...any) *Error {
	return &Error{Status: http.StatusBadGateway, Code: "upstream_broken_reply", Message: fmt.Sprintf(format, args...)}
}
