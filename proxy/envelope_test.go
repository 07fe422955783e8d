package proxy_test

import (
	"bufio"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// envelope is the part of a dialect that OpenAI's and Anthropic's protocols have in common.
// A dialect embeds usualEnvelope, and replaces the methods in which it differs.
type envelope interface {
	// native rewrites a scene's request in the dialect's own shape. As a scene writes it, the
	// model, the flag stream, the tools and the tool choice are top-level members with Chat's
	// names, and so are response_format and parallel_tool_calls. The history and the limit
	// on output are under keys(). Bytes that need no change must keep their spelling.
	native(request string) string
	// message returns an entry of the history that has only text.
	message(role, text string) string
	// toolsKey names the top-level member that holds the tools, at any depth.
	toolsKey() string
	// streams reports whether the upstream takes a request to ask for a stream.
	streams(path string, request gjson.Result) bool
	// contentType returns that of a successful reply which begins with frame.
	contentType(frame string, streamed bool) string
	// split cuts a stream into the pieces of text that follow hands over.
	split(data []byte, atEOF bool) (advance int, token []byte, err error)
	// heartbeat returns a text that only such a piece of a heartbeat has.
	heartbeat() string
	// readFailure returns the error of a reply with a bad status, as an object with its message and its code.
	readFailure(reply result) gjson.Result
	// lacks names what the protocol cannot express.
	lacks() []feature
}

// feature is something that a case may need of a protocol.
type feature string

const (
	callIDs         feature = "ids on all calls"
	rawArguments    feature = "arguments that are no JSON object"
	toolChoice      feature = "a tool choice"
	signedReasoning feature = "reasoning that is signed over the prompt"
	heartbeats      feature = "heartbeats"
	references      feature = "references in schemas"
	serverEvents    feature = "server-sent events"
)

func (s *scene) has(f feature) bool { return !slices.Contains(s.lacks(), f) }

// needs skips a case on a protocol that cannot express it.
func (s *scene) needs(f feature) {
	if !s.has(f) {
		s.Skipf("%s has no %s", s.dialect, f)
	}
}

type usualEnvelope struct{}

func (usualEnvelope) native(request string) string { return request }

func (usualEnvelope) message(role, text string) string {
	return `{"role":"` + role + `","content":` + quoted(text) + `}`
}

func (usualEnvelope) toolsKey() string { return "tools" }

func (usualEnvelope) streams(_ string, request gjson.Result) bool {
	return request.Get("stream").Bool()
}

func (usualEnvelope) contentType(frame string, _ bool) string {
	if strings.HasPrefix(frame, "{") {
		return "application/json"
	}
	return "text/event-stream"
}

func (usualEnvelope) split(data []byte, atEOF bool) (int, []byte, error) {
	return bufio.ScanLines(data, atEOF)
}

func (usualEnvelope) heartbeat() string { return ": keep-alive" }

func (usualEnvelope) readFailure(reply result) gjson.Result { return gjson.Get(reply.body, "error") }

func (usualEnvelope) lacks() []feature { return nil }
