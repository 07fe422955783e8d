package messages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// hiddenEntries returns the messages of a hidden turn.
func hiddenEntries(t rewrite.HiddenTurn) []string {
	fallback := lastFallback(t.Parts)
	var results []string
	for i, call := range t.Calls {
		if call.Slot > fallback {
			results = append(results, resultBlock(call, t.Results[i]))
		}
	}
	if t.Remark != "" || len(results) == 0 {
		results = append(results, usual.TextPart(cmp.Or(t.Remark, strings.Join(t.Results, "\n\n"))))
	}
	answer := `{"role":"user","content":` + rawjson.Array(results) + `}`
	blocks := slices.DeleteFunc(withoutDeclined(format.Content(t.Turn)), format.IsBlank)
	if len(blocks) == 0 {
		return []string{answer}
	}
	return []string{`{"role":"assistant","content":` + rawjson.Array(blocks) + `}`, answer}
}

// lastFallback returns the place of the block at which another model last took over the turn, or -1.
func lastFallback(blocks []string) int {
	for i, block := range slices.Backward(blocks) {
		if gjson.Get(block, "type").Str == "fallback" {
			return i
		}
	}
	return -1
}

// withoutDeclined removes what the API does not take back from before a fallback
// block: thinking, calls, blocks of unknown types, and server calls without a result.
func withoutDeclined(blocks []string) []string {
	fallback := max(lastFallback(blocks), 0)
	answered := map[string]bool{}
	for _, block := range blocks[:fallback] {
		answered[gjson.Get(block, "tool_use_id").Str] = true
	}
	var kept []string
	for _, block := range blocks[:fallback] {
		class := classifyBlock(gjson.Parse(block))
		if class == usual.PlainPart && !isThinking(gjson.Parse(block)) || class == usual.HostedCall && answered[gjson.Get(block, "id").Str] {
			kept = append(kept, block)
		}
	}
	return append(kept, blocks[fallback:]...)
}

// continueHiddenTurns sets the members of a Messages request that must change
// when hidden turns are appended to it. See
// https://github.com/anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/beta/message_create_params.py.
func continueHiddenTurns(body *rawjson.Object, hidden []rewrite.Answer) {
	hidden = slices.DeleteFunc(slices.Clone(hidden), func(a rewrite.Answer) bool { return a.Turn.Round == nil })
	if len(hidden) == 0 {
		return
	}
	// A token continues one paused turn, and that turn has now ended.
	body.Update("resumption", func(resumption string) string { return rawjson.Remove(resumption, "token") })
	// Code that called a tool waits for the result in its container.
	container := gjson.Get(hidden[len(hidden)-1].Turn.Round.Body, "container.id").Str
	if given := body.Get("container"); container != "" && given.IsObject() {
		body.Set("container", rawjson.SetString(given.Raw, "id", container))
	} else if container != "" {
		body.Set("container", rawjson.Quote(container))
	}
}
