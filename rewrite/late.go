package rewrite

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// LateTools loads tools inside the conversation, on Messages or Responses, so
// that the tool list stays as the conversation opened with it.
type LateTools struct {
	// Opening says which of Toolset.Tools the model sees from the start. Messages
	// declares the other kept tools as deferred, and Responses leaves them out.
	Opening []bool
	// Insertions holds the positions of the tools that are loaded ahead of a step,
	// by its place in Request.Steps.
	Insertions map[int][]int
	// AfterHidden holds those that are loaded after a turn, by its place in Edit.Hidden.
	AfterHidden map[int][]int
	// NamespaceFlips says in which steps the model called late tools without a
	// namespace: from the first of these steps up to the second, and so on.
	NamespaceFlips []int
}

// bareAt reports whether the model's calls of late tools in a step had no namespace.
func (l *LateTools) bareAt(step int) bool {
	flips, _ := slices.BinarySearch(l.NamespaceFlips, step+1)
	return flips%2 == 1
}

// TakesLateTools reports whether the protocol can load tools inside a conversation.
func (p Protocol) TakesLateTools() bool { return p == Messages || p == Responses }

// These are the betas of Messages that an Edit may need.
const (
	// https://platform.claude.com/docs/en/build-with-claude/mid-conversation-system-messages
	toolChangesBeta = "mid-conversation-tool-changes-2026-07-01"
	// https://platform.claude.com/docs/en/build-with-claude/preserved-thinking
	bindingControlsBeta = "thinking-binding-controls-2026-08-01"
)

// maxBreakpoints is how many cache breakpoints Messages takes in a request.
// https://platform.claude.com/docs/en/build-with-claude/prompt-caching
const maxBreakpoints = 4

// late reports whether a tool of the list is not in the model's view at the start.
func (e Edit) late(tool int) bool { return e.Late != nil && !e.Late.Opening[tool] }

// withDeferral returns a definition that Messages keeps out of the prompt until it is loaded.
// https://platform.claude.com/docs/en/agents-and-tools/tool-use/tool-search-tool
func withDeferral(definition string) string {
	if strings.Contains(definition, `"defer_loading"`) {
		return set(definition, "defer_loading", "true")
	}
	return definition[:len(definition)-1] + `,"defer_loading":true}`
}

// listedTools returns the Keep of the tool list, from which Responses omits the late tools.
func (r *Request) listedTools(e Edit) []bool {
	if e.Late == nil || r.Protocol != Responses {
		return e.Keep
	}
	keep := slices.Clone(e.Late.Opening)
	for i := range keep {
		keep[i] = keep[i] && e.keeps(i)
	}
	return keep
}

// insertion returns the entry of a history that loads tools. It is empty if e keeps none of them.
func (r *Request) insertion(tools []int, e Edit) string {
	keep := make([]bool, len(r.Toolset.Tools))
	var additions []string
	for _, tool := range tools {
		if e.keeps(tool) && !keep[tool] {
			keep[tool] = true
			additions = append(additions, `{"type":"tool_addition","tool":{"type":"tool_reference","name":`+quote(r.Toolset.Tools[tool].Name)+`}}`)
		}
	}
	switch {
	case len(additions) == 0:
		return ""
	case r.Protocol == Messages:
		return `{"role":"system","content":` + array(additions) + `}`
	}
	// https://developers.openai.com/api/docs/guides/tools-tool-search
	return `{"type":"additional_tools","role":"developer","tools":` + r.Toolset.subset(Edit{Keep: keep, Describe: e.Describe}, "") + `}`
}

// insertionAfter returns the entries that follow one of e's hidden turns.
func (r *Request) insertionAfter(turn int, e Edit) []string {
	if e.Late == nil {
		return nil
	}
	if insertion := r.insertion(e.Late.AfterHidden[turn], e); insertion != "" {
		return []string{insertion}
	}
	return nil
}

// insertLateTools puts e's insertions into the client's history. It returns e
// as it applies to the longer history.
func (r *Request) insertLateTools(body *object, e Edit) Edit {
	if r.Protocol == Responses {
		e = r.restoreNamespaces(body, e)
	}
	insertions := map[int]string{} // by the entry that they precede
	for step, tools := range e.Late.Insertions {
		if insertion := r.insertion(tools, e); insertion != "" {
			insertions[r.Steps[step].entry] = insertion
		}
	}
	history := body.get(r.historyKey())
	if len(insertions) == 0 || r.Protocol == Messages && !history.IsArray() {
		return e
	}

	entries := gjson.Parse(inputList(history)).Array()
	inserted := make([]string, 0, len(entries)+len(insertions))
	dropReasoning := e.DropReasoning
	for i, entry := range entries {
		if insertion, ok := insertions[i]; ok {
			inserted = append(inserted, insertion)
			if i < dropReasoning && dropReasoning <= len(entries) {
				e.DropReasoning++
			}
		}
		inserted = append(inserted, entry.Raw)
	}
	if insertion, ok := insertions[len(entries)]; ok {
		inserted = append(inserted, insertion)
		if r.Protocol == Messages {
			extendBreakpoint(inserted, r.breakpoints() < maxBreakpoints)
		}
	}
	body.set(r.historyKey(), array(inserted))
	return e
}

// breakpoints returns an upper bound on the number of the client's cache breakpoints.
func (r *Request) breakpoints() int {
	count := 0
	for _, m := range r.body.members {
		if m.key == "cache_control" {
			count++
		}
		count += strings.Count(m.value, `"cache_control"`)
	}
	return count
}

// extendBreakpoint makes the client's breakpoint at the end of its messages
// cover the insertion that follows them, which would otherwise be billed now and
// again by the next request. The client's own stays if there is a spare one,
// because the cache looks back only 20 blocks from each.
func extendBreakpoint(messages []string, spare bool) {
	insertion := len(messages) - 1
	for i := insertion - 1; i >= 0; i-- {
		// A message that the next turn clears is in no cache key, so nothing behind it can be cached.
		if clearAt := gjson.Get(messages[i], "clear_at").Str; clearAt != "" && clearAt != "never" {
			return
		}
		path := lastBlock(messages[i]) + ".cache_control"
		if breakpoint := gjson.Get(messages[i], path); breakpoint.IsObject() {
			messages[insertion] = set(messages[insertion], lastBlock(messages[insertion])+".cache_control", breakpoint.Raw)
			if !spare {
				messages[i] = remove(messages[i], path)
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

// restoreNamespaces gives back to the calls of late tools the namespace that the
// client never saw, in the history and in the hidden turns of the Edit that it
// returns. Most of OpenAI's models call such a tool in a namespace of its own
// name, and refuse a history in which the call lacks it.
// https://github.com/cookie-agent/cookie-agent/blob/main/docs/site/specs/deferred-tools.md
func (r *Request) restoreNamespaces(body *object, e Edit) Edit {
	late := map[string]bool{}
	for i := range r.Toolset.Tools {
		if tool := &r.Toolset.Tools[i]; tool.Namespace == "" && e.late(i) && e.keeps(i) {
			late[tool.Name] = true
		}
	}
	entry, step := -1, 0
	body.update("input", func(input string) string {
		return mapArray(input, func(item gjson.Result) string {
			if entry++; step+1 < len(r.Steps) && r.Steps[step+1].entry == entry {
				step++
			}
			if kind := item.Get("type").Str; kind != "function_call" && kind != "custom_tool_call" {
				return item.Raw
			}
			name := item.Get("name").Str
			if !late[name] || item.Get("namespace").Str != "" || e.Late.bareAt(step) {
				return item.Raw
			}
			return setString(item.Raw, "namespace", name)
		})
	})

	e.Hidden = slices.Clone(e.Hidden)
	for i, answer := range e.Hidden {
		calls := slices.Clone(answer.Turn.Calls)
		for j, call := range calls {
			had := call.CameWithNamespace() || call.FromText && !e.Late.bareAt(len(r.Steps))
			if had && late[call.Name] && call.Namespace == "" {
				calls[j].Namespace = call.Name
			}
		}
		e.Hidden[i].Turn = answer.Turn.withCalls(calls)
	}
	return e
}

// CameWithNamespace reports whether the upstream sent the call with a namespace.
func (c Call) CameWithNamespace() bool { return gjson.Get(c.wire, "namespace").Str != "" }

// dropMismatchedReasoning asks Messages to leave out the thinking that is bound
// to another history, and not to refuse it. It reports false for the kinds of
// thinking that have no such field, where the API refuses to be asked.
// https://github.com/anthropics/anthropic-sdk-python/blob/v2.25.0/src/anthropic/types/beta/beta_thinking_config_param.py
func dropMismatchedReasoning(body *object) bool {
	thinking := `{"type":"adaptive"}`
	if given := body.get("thinking"); given.IsObject() {
		thinking = given.Raw
	}
	if kind := gjson.Get(thinking, "type").Str; kind != "adaptive" && kind != "enabled" {
		return false
	}
	body.set("thinking", set(thinking, "block_binding.prefix_mismatch_behavior", `"drop_block"`))
	return true
}

// reportsLostReasoning reports whether a response, a message or a message_delta
// says that reasoning was withheld from the model because what preceded it had changed.
// https://developers.openai.com/api/docs/guides/keep-prefix-unchanged
func reportsLostReasoning(reply gjson.Result) bool {
	return slices.ContainsFunc(elements(reply.Get("input_transformations")), func(change gjson.Result) bool {
		return strings.HasPrefix(change.Get("reason").Str, "prefix_") && change.Get("type").Str != "thinking_mismatch_allowed"
	})
}

// LostReasoning reports whether the upstream says that it withheld earlier
// reasoning from the model, because the prompt before that reasoning had changed.
func (r *Round) LostReasoning() bool {
	return r.lostReasoning || reportsLostReasoning(gjson.Parse(r.body))
}

// MayHideLoss reports whether reasoning could have been dropped without a word.
// Messages refuses such reasoning. Responses lists what it did to the input, but a
// gateway may leave that list out.
func (r *Round) MayHideLoss() bool {
	body := gjson.Parse(r.body)
	return body.Get("output").Exists() && !body.Get("input_transformations").IsArray()
}

// WithholdsReasoning reports whether t, the turn that the client gets, loses its
// reasoning because that is bound to hidden turns.
func (r *Reply) WithholdsReasoning(t *Turn) bool {
	return r.source.Signed && t.round != r.rounds[0] && t.firstReasoning().Exists()
}
