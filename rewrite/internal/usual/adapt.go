package usual

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

var (
	// holders are the members of an entry that may lead to a call, a reference or a definition.
	// Nothing else is entered, so arguments and results are never taken for one.
	holders = strings.Fields(`content tool_calls function_call function custom tools allowed_tools tool
		tool_references tool_changes add remove replace reference definition toolUse toolAddition toolRemoval`)
	// naming are the types of the objects whose name is that of a client's tool.
	naming = []string{"", "function", "custom", "tool", "tool_use", "tool_reference", "function_call", "function_call_output", "custom_tool_call"}
)

// Adapt applies e's Adapter to a body that has had every other edit, so that what
// toolsift has added is adapted too.
func Adapt(body *rawjson.Object, historyKey string, e rewrite.Edit) {
	if e.Adapter == nil {
		return
	}
	a := adapter{Adapter: e.Adapter, defines: true}
	for _, key := range listKeys {
		body.MapArray(key, a.definition)
	}
	if !a.TouchesHistory() {
		return
	}
	body.MapArray(historyKey, a.value)
	a.defines = false
	for _, key := range []string{"tool_choice", "toolChoice", "function_call"} {
		body.Update(key, func(choice string) string { return a.value(gjson.Parse(choice)) })
	}
}

type adapter struct {
	rewrite.Adapter
	// defines is set where a list of tools holds definitions. That of a tool choice only names them.
	defines   bool
	namespace string
}

func (a adapter) definition(entry gjson.Result) string {
	tool := rewrite.ReadTool(entry)
	if tool.IsBreakpoint() {
		return entry.Raw
	}
	if tool.Opaque && entry.Get("type").Str == "namespace" {
		a.namespace = tool.Name
		members := entry.Get("tools").Raw
		return rawjson.Replace(entry.Raw, "tools", members, rawjson.MapArray(members, a.definition))
	}
	tool.Namespace = a.namespace
	if declaration, changed := a.Declare(tool); changed {
		return tool.Redefine(declaration)
	}
	return entry.Raw
}

// value adapts an entry of the history, a tool choice, or a part of one.
func (a adapter) value(v gjson.Result) string {
	if !v.IsObject() {
		return rawjson.MapArray(v.Raw, a.value)
	}
	edited, named := v.Raw, false
	for key, member := range v.ForEach {
		switch {
		case key.Str == "name" || key.Str == "tool_name":
			named = true
		case member.Type != gjson.JSON || !slices.Contains(holders, key.Str):
		case a.defines && key.Str == "definition":
			edited = rawjson.Replace(edited, key.Str, member.Raw, a.definition(member))
		case a.defines && key.Str == "tools" && member.IsArray():
			edited = rawjson.Replace(edited, key.Str, member.Raw, rawjson.MapArray(member.Raw, a.definition))
		default:
			edited = rawjson.Replace(edited, key.Str, member.Raw, a.value(member))
		}
	}
	if !named || !slices.Contains(naming, v.Get("type").Str) {
		return edited
	}
	// In any other message the name is that of its speaker.
	if role := v.Get("role").Str; role != "" && role != "tool" && role != "function" {
		return edited
	}
	return a.rename(edited)
}

// rename adapts an object that names a tool, and may have the arguments of its call.
func (a adapter) rename(object string) string {
	v := gjson.Parse(object)
	nameKey, argumentsKey := "name", "arguments"
	if !v.Get(nameKey).Exists() {
		nameKey = "tool_name"
	}
	if v.Get("input").IsObject() {
		argumentsKey = "input"
	}
	arguments := v.Get(argumentsKey)
	call := rewrite.Call{Name: v.Get(nameKey).Str, Namespace: v.Get("namespace").Str, Arguments: arguments.String()}
	renamed := a.Rename(call)
	if renamed.Name != call.Name {
		object = rawjson.SetString(object, nameKey, renamed.Name)
	}
	if renamed.Namespace != call.Namespace {
		object = rawjson.SetString(object, "namespace", renamed.Namespace)
	}
	switch {
	case renamed.Arguments == call.Arguments:
		return object
	case arguments.IsObject():
		return rawjson.Set(object, argumentsKey, renamed.Arguments)
	}
	return rawjson.SetString(object, argumentsKey, renamed.Arguments)
}
