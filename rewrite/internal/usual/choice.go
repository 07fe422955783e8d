package usual

import (
	"slices"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// ReadChoice reads a tool choice.
func ReadChoice(r *rewrite.Request, choice gjson.Result) {
	kind := choice.Str
	if choice.IsObject() {
		kind = choice.Get("type").Str
	}
	switch {
	case kind == "none":
		r.ForbidsCalls = true
	case kind == "required" || kind == "any":
		r.MustCall = true
	case kind == "allowed_tools":
		r.MustCall = rawjson.FirstOf(choice, "mode", "allowed_tools.mode").Str == "required"
		for _, tool := range rawjson.Elements(choice.Get(allowedPath(choice))) {
			r.Allowed = append(r.Allowed, rewrite.ReadTool(tool).Name)
		}
	case choice.IsObject() && kind != "auto":
		r.MustCall = true
		name := rewrite.ReadTool(choice).Name
		r.Named, r.Chosen = append(r.Named, name), append(r.Chosen, name)
	}
}

func allowedPath(choice gjson.Result) string {
	if choice.Get("allowed_tools").Exists() {
		return "allowed_tools.tools"
	}
	return "tools"
}

// NarrowChoice takes the tools that e drops out of a choice of allowed tools.
func NarrowChoice(r *rewrite.Request, body *rawjson.Object, e rewrite.Edit) {
	if len(r.Allowed) == 0 {
		return
	}
	sent := map[string]bool{} // false for a name that was declared and is not sent
	for i, tool := range r.Toolset.Tools {
		sent[tool.Name] = sent[tool.Name] || e.Keeps(i)
	}
	for _, tool := range r.Inline {
		sent[tool.Name] = sent[tool.Name] || e.Permits(tool)
	}
	body.Update("tool_choice", func(choice string) string {
		path := allowedPath(gjson.Parse(choice))
		return rawjson.Set(choice, path, rewrite.Permitted(gjson.Get(choice, path).Raw, len(choice), func(tool rewrite.Tool) bool {
			isSent, declared := sent[tool.Name]
			return isSent || !declared
		}))
	})
}

// DropIdleChoice removes the tool choice from body, to which e has been applied, if that
// has left it nothing to choose.
func DropIdleChoice(r *rewrite.Request, body *rawjson.Object, e rewrite.Edit) {
	hasTools := func(body *rawjson.Object, e rewrite.Edit) bool {
		return rawjson.HasElements(body.Get("tools")) || e.Late != nil && len(e.Late.Insertions) > 0 ||
			slices.ContainsFunc(r.Inline, func(tool rewrite.Tool) bool { return !tool.Withdrawn && e.Permits(tool) })
	}
	if hasTools(r.Body, rewrite.Edit{}) && !hasTools(body, e) {
		RemoveChoice(body)
	}
}

// RemoveChoice removes the members that upstreams refuse without a tool:
// https://github.com/BerriAI/litellm/issues/26212.
func RemoveChoice(body *rawjson.Object) { body.Remove("tool_choice", "parallel_tool_calls") }
