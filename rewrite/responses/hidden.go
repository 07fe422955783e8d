package responses

import (
	"slices"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

// hiddenEntries returns the items of a hidden turn.
func (r *codec) hiddenEntries(t rewrite.HiddenTurn) []string {
	items := outputOf(t.Turn)
	for i, item := range items {
		// Only the user can acknowledge a safety check, and the call does not run anyway.
		if rawjson.HasElements(gjson.Get(item, "pending_safety_checks")) {
			items[i] = rawjson.Set(item, "pending_safety_checks", "[]")
		}
	}
	// Reasoning that was neither stored nor returned cannot be replayed
	// (https://github.com/vercel/ai/issues/7543), and without it the upstream refuses
	// the ids of the items that followed (https://github.com/laravel/ai/pull/1052).
	lost := func(item string) bool { return isReasoning(item) && gjson.Get(item, "encrypted_content").Str == "" }
	if !r.Stored && slices.ContainsFunc(items, lost) {
		items = slices.DeleteFunc(items, lost)
		for i, item := range items {
			if !isReasoning(item) && callIDKey(gjson.Get(item, "type").Str) != "id" {
				items[i] = rawjson.Remove(item, "id")
			}
		}
	}
	for i, call := range t.Calls {
		items = append(items, resultItem(call, t.Results[i]))
	}
	if t.Remark != "" {
		items = append(items, usual.UserMessage(t.Remark))
	}
	return items
}
