package rewrite

import (
	"net/http"
	"strings"
)

// wouldBeRetried reports whether the client is an agent that answers e by
// sending the request again, although e is final and each try costs several
// rounds. Its stream then ends in the one form that stops it:
//
//   - Codex retries a 422, and any response.failed whose code it does not know.
//     It stops at the code invalid_prompt, and shows the message:
//     https://github.com/openai/codex/blob/main/codex-rs/codex-api/src/sse/responses_error.rs.
//   - Claude Code 2.1 retries an error event unless a content block came before it.
func (r *Reply) wouldBeRetried(e *Error) bool {
	if e.FromUpstream() || e.Status != http.StatusUnprocessableEntity {
		return false
	}
	agent := strings.ToLower(r.options.UserAgent)
	switch r.request.Protocol {
	case Responses:
		return strings.Contains(agent, "codex")
	case Messages:
		return strings.HasPrefix(agent, "claude-cli/")
	}
	return false
}
