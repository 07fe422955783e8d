package rewrite

import (
	"slices"

	"github.com/tidwall/gjson"
)

// responsesEntries returns the items of a hidden turn.
func (r *Request) responsesEntries(t hiddenTurn) []string {
	items := t.items()
	for i, item := range items {
		// Only the user can acknowledge a safety check, and the call does not run anyway.
		if hasElements(gjson.Get(item, "pending_safety_checks")) {
			items[i] = set(item, "pending_safety_checks", "[]")
		}
	}
	// Reasoning that was neither stored nor returned cannot be replayed
	// (https://github.com/vercel/ai/issues/7543), and without it the upstream refuses
	// the ids of the items that followed (https://github.com/laravel/ai/pull/1052).
	lost := func(item string) bool { return isReasoning(item) && gjson.Get(item, "encrypted_content").Str == "" }
	if !r.stored() && slices.ContainsFunc(items, lost) {
		items = slices.DeleteFunc(items, lost)
		for i, item := range items {
			if !isReasoning(item) && callIDKey(gjson.Get(item, "type").Str) != "id" {
				items[i] = remove(item, "id")
			}
		}
	}
	for i, call := range t.Calls {
		items = append(items, resultItem(call, t.results[i]))
	}
	if t.remark != "" {
		items = append(items, userMessage(t.remark))
	}
	return items
}
