package rewrite

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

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

// Complaint is what an upstream's error asks to have changed in the request.
// The zero value asks for nothing that toolsift knows how to give.
type Complaint struct {
	MaxTools   int    // it takes no more tools than this
	Missing    string // the request, or the model's call, needs this tool declared
	Usage      bool   // it does not take the request for usage
	Signature  bool   // reasoning was signed over another tool set or history
	Orphan     string // this reasoning item lacks the item that followed it
	Unanswered string // this stored call has no result
}

var (
	tooManyTools = regexp.MustCompile(`(?i)\b(?:tools|functions)\b\W.{0,60}?(?:maximum (?:length|number of items is|of)|at most|more than) (\d+)` +
		`|(?:maximum (?:of )?|at most |more than |up to )(\d+) (?:tools|function)` +
		`|maximum (?:number of )?tools\D{0,40}(\d+)`)
	missingTool = regexp.MustCompile("(?i)['\"`](?:functions\\.)?([\\w.-]+)['\"`].{0,40}?" +
		`(?:not in request\.tools|not found in .{0,12}tools)`)
	orphanItem     = regexp.MustCompile(`'([\w-]+)' of type 'reasoning' was provided without its required following item`)
	unansweredCall = regexp.MustCompile(`No tool output found for \w+(?: tool)? call ([\w-]+)`)
)

// Complaint recognises the upstream errors that another request can cure.
func (e *Error) Complaint() Complaint {
	if !e.FromUpstream() {
		return Complaint{}
	}
	message := e.Message[:min(len(e.Message), 4096)]
	limit, _ := strconv.Atoi(capture(tooManyTools, message))
	if strings.Contains(message, "tools[") || strings.Contains(message, "tools.") {
		limit = 0 // a bound on a field of one tool
	}
	return Complaint{
		MaxTools:   limit,
		Missing:    capture(missingTool, message),
		Usage:      strings.Contains(e.upstream, "stream_options"),
		Signature:  strings.Contains(message, "bound to a different conversation"),
		Orphan:     capture(orphanItem, message),
		Unanswered: capture(unansweredCall, message),
	}
}

// capture returns the group of pattern that matched.
func capture(pattern *regexp.Regexp, text string) string {
	if groups := pattern.FindStringSubmatch(text); groups != nil {
		return cmp.Or(groups[1:]...)
	}
	return ""
}
