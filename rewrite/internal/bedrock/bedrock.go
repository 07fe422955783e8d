// Package bedrock owns what the APIs of Amazon Bedrock's runtime share: their routes and their errors.
package bedrock

import (
	"cmp"
	"net/http"
	"regexp"
	"strings"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// Provider is Bedrock's name in OpenTelemetry.
const Provider = "aws.bedrock"

// route takes a model's id with slashes, which an ARN has.
var route = regexp.MustCompile(`(?i)/model/(.+)/(converse(?:-stream)?|invoke(?:-with-[a-z]+-stream)?|count-tokens)$`)

// Route returns the model that a decoded path names, and the verb in lower case. Both are empty for any other path.
func Route(path string) (model, verb string) {
	if match := route.FindStringSubmatch(path); match != nil {
		return match[1], strings.ToLower(match[2])
	}
	return "", ""
}

// typeHeader has the exception that an SDK raises. A colon and a URL may follow it.
const typeHeader = "X-Amzn-Errortype"

// ReadError takes the exception for the error's code.
func ReadError(status int, header http.Header, body string) *rewrite.Error {
	e := rewrite.ReadError(status, body)
	exception, _, _ := strings.Cut(header.Get(typeHeader), ":")
	e.Code = cmp.Or(exception, e.Code)
	return e
}

// WriteError returns the headers and the body of a reply that reports e.
func WriteError(e *rewrite.Error) (http.Header, string) {
	exception, _ := exceptions(e.Status)
	return http.Header{"Content-Type": {"application/json"}, typeHeader: {exception}}, payload(e)
}

// ErrorFrame returns the frame that ends a stream in e.
func ErrorFrame(f rewrite.Framing, e *rewrite.Error) string {
	if e.Event.Name == "error" {
		return e.Event.Raw
	}
	_, exception := exceptions(e.Status)
	return f.Frame("error", `{"error":`+rawjson.SetString(payload(e), "type", exception)+`}`)
}

func payload(e *rewrite.Error) string {
	return `{"message":` + rawjson.Quote(e.Message) + `,"code":` + rawjson.Quote(e.Code) + `}`
}

// exceptions returns the one that goes with a status in a reply, and in a stream, which has fewer:
// https://github.com/boto/botocore/tree/develop/botocore/data/bedrock-runtime.
func exceptions(status int) (whole, streamed string) {
	switch status {
	case http.StatusForbidden:
		return "AccessDeniedException", "validationException"
	case http.StatusNotFound:
		return "ResourceNotFoundException", "validationException"
	case http.StatusUnprocessableEntity, http.StatusFailedDependency:
		return "ModelErrorException", "modelStreamErrorException"
	case http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return "ModelTimeoutException", "modelStreamErrorException"
	case http.StatusTooManyRequests:
		return "ThrottlingException", "throttlingException"
	case http.StatusServiceUnavailable, rewrite.StatusOverloaded:
		return "ServiceUnavailableException", "serviceUnavailableException"
	}
	if status >= http.StatusInternalServerError {
		return "InternalServerException", "internalServerException"
	}
	return "ValidationException", "validationException"
}
