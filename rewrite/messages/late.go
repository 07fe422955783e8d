package messages

import (
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// These are the betas that an Edit may need, and the header that lists them.
const (
	betaHeader = "Anthropic-Beta"
	// https://platform.claude.com/docs/en/build-with-claude/mid-conversation-system-messages
	toolChangesBeta = "mid-conversation-tool-changes-2026-07-01"
	// https://platform.claude.com/docs/en/build-with-claude/preserved-thinking
	bindingControlsBeta = "thinking-binding-controls-2026-08-01"
)

func (*codec) DeclaresDeferred() bool { return true }

// insertion returns the message that loads tools.
func (r *codec) insertion(tools []int, _ rewrite.Edit) string {
	additions := make([]string, len(tools))
	for i, tool := range tools {
		additions[i] = `{"type":"tool_addition","tool":{"type":"tool_reference","name":` + rawjson.Quote(r.Toolset.Tools[tool].Name) + `}}`
	}
	return `{"role":"system","content":` + rawjson.Array(additions) + `}`
}

// insertLateTools puts e's insertions into the client's history, and makes e apply to the longer one.
func (r *codec) insertLateTools(body *rawjson.Object, e *rewrite.Edit) {
	history, atEnd := usual.InsertLateTools(r.Request, r.History, e, r.insertion)
	if atEnd {
		r.extendBreakpoint(history)
	}
	if history != nil {
		body.SetArray("messages", history)
	}
}

// maxBreakpoints is how many cache breakpoints Messages takes in a request.
// https://platform.claude.com/docs/en/build-with-claude/prompt-caching
const maxBreakpoints = 4

// breakpoints returns an upper bound on the number of the client's cache breakpoints.
func (r *codec) breakpoints() int {
	count := 0
	for _, piece := range r.Body.Pieces() { // No key is cut in two.
		count += strings.Count(piece, `"cache_control"`)
	}
	return count
}

// extendBreakpoint makes the client's breakpoint at the end of its messages
// cover the insertion that follows them, which would otherwise be billed now and
// again by the next request. The client's own stays if there is a spare one,
// because the cache looks back only 20 blocks from each.
func (r *codec) extendBreakpoint(messages []string) {
	insertion := len(messages) - 1
	for i := insertion - 1; i >= 0; i-- {
		// A message that the next turn clears is in no cache key, so nothing behind it can be cached.
		if clearAt := gjson.Get(messages[i], "clear_at").Str; clearAt != "" && clearAt != "never" {
			return
		}
		path := lastBlock(messages[i]) + ".cache_control"
		if breakpoint := gjson.Get(messages[i], path); breakpoint.IsObject() {
			messages[insertion] = rawjson.Set(messages[insertion], lastBlock(messages[insertion])+".cache_control", breakpoint.Raw)
			if r.breakpoints() >= maxBreakpoints {
				messages[i] = rawjson.Remove(messages[i], path)
			}
			return
		}
		if gjson.Get(messages[i], "role").Str != "system" {
			return
		}
	}
}

// lastBlock returns the path of a message's last content block.
func lastBlock(message string) string {
	return "content." + strconv.FormatInt(gjson.Get(message, "content.#").Int()-1, 10)
}

// dropMismatchedReasoning asks Messages to leave out the thinking that is bound
// to another history, and not to refuse it. It reports false for the kinds of
// thinking that have no such field, where the API refuses to be asked.
// https://github.com/anthropics/anthropic-sdk-python/blob/v2.25.0/src/anthropic/types/beta/beta_thinking_config_param.py
func dropMismatchedReasoning(body *rawjson.Object) bool {
	thinking := `{"type":"adaptive"}`
	if given := body.Get("thinking"); given.IsObject() {
		thinking = given.Raw
	}
	if kind := gjson.Get(thinking, "type").Str; kind != "adaptive" && kind != "enabled" {
		return false
	}
	body.Set("thinking", rawjson.Set(thinking, "block_binding.prefix_mismatch_behavior", `"drop_block"`))
	return true
}
