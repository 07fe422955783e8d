package chat

import (
	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// changeFilter knows where a request can change tools outside its tool list.
type changeFilter struct{ rewrite.ChangeFilter }

// members filters the top-level members that declare tools. legacy says that the functions are the tool list.
func (f changeFilter) members(body *rawjson.Object, legacy bool) {
	f.Builtin(body, "web_search_options", "web_search")
	list := body.Get("functions")
	if legacy || !list.IsObject() && !rawjson.HasElements(list) {
		return
	}
	if kept := f.Definitions(list.Raw); kept == "[]" {
		body.Remove("functions", "function_call")
	} else {
		body.Set("functions", kept)
	}
}

// message filters Kimi's system message with tools, which has no content.
// https://github.com/cookie-agent/cookie-agent/blob/main/docs/site/specs/deferred-tools.md
func (f changeFilter) message(message gjson.Result) string {
	list := message.Get("tools")
	if !rawjson.HasElements(list) {
		return message.Raw
	}
	switch kept := f.Definitions(list.Raw); {
	case kept != "[]":
		return rawjson.Replace(message.Raw, "tools", list.Raw, kept)
	case message.Get("content").Type == gjson.Null:
		return ""
	}
	return rawjson.Remove(message.Raw, "tools")
}
