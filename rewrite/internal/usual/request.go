package usual

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// ReadRequest reads the tool list at listKey, the model, the streaming flag and the tool choice.
func ReadRequest(r *rewrite.RequestReader, listKey string) {
	r.ReadToolset(r.Body.Get(listKey), rewrite.ReadToolset)
	r.Model, r.Stream = cmp.Or(r.Body.Get("model").Str, r.Model), r.Stream || r.Body.Get("stream").Bool()
	choice := r.Body.Get("tool_choice")
	ReadChoice(r.Request, choice)
	r.AllowsOneCall = r.Body.Get("parallel_tool_calls").Type == gjson.False || choice.Get("disable_parallel_tool_use").Bool()
	r.HiddenInput = r.Body.Get("prompt").IsObject() || r.Body.Get("web_search_options").IsObject()
}

// IsJSONFormat reports whether an object that names the format of an answer asks for JSON.
func IsJSONFormat(format gjson.Result) bool { return strings.HasPrefix(format.Get("type").Str, "json") }

// MarksCache reports whether a request, or its system prompt, is a cache breakpoint.
func MarksCache(body *rawjson.Object) bool {
	return body.Get("cache_control").Exists() || strings.Contains(body.Get("system").Raw, `"cache_control"`)
}

// WriteTools sets the tool list at key to the tools that e keeps, after its search tool as
// define declares that. It reports whether it has removed the list, since upstreams refuse an empty one.
func WriteTools(r *rewrite.Request, body *rawjson.Object, key string, e rewrite.Edit, define func(*rewrite.Definition) string) (removed bool) {
	if len(r.Toolset.Tools) == 0 {
		return false
	}
	lead := ""
	if e.SearchTool != nil {
		lead = define(e.SearchTool)
	}
	list := r.Toolset.Subset(e, lead)
	if list == "" {
		body.Remove(key)
		return true
	}
	body.Set(key, list)
	return false
}
