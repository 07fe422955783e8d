package responses

import (
	"slices"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/usual"
)

func (*codec) DeclaresDeferred() bool { return false }

// insertion returns the item that loads tools.
// https://developers.openai.com/api/docs/guides/tools-tool-search
func (r *codec) insertion(tools []int, e rewrite.Edit) string {
	keep := make([]bool, len(r.Toolset.Tools))
	for _, tool := range tools {
		keep[tool] = true
	}
	return `{"type":"additional_tools","role":"developer","tools":` + r.Toolset.Subset(rewrite.Edit{Keep: keep, Order: e.Order, Describe: e.Describe}, "") + `}`
}

// bareAt reports whether the model's calls of late tools in a step had no namespace.
func bareAt(l *rewrite.LateTools, step int) bool {
	flips, _ := slices.BinarySearch(l.NamespaceFlips, step+1)
	return flips%2 == 1
}

// listedTools returns the Keep of the tool list, from which Responses omits the late tools.
func listedTools(e rewrite.Edit) []bool {
	if e.Late == nil {
		return e.Keep
	}
	keep := slices.Clone(e.Late.Opening)
	for i := range keep {
		keep[i] = keep[i] && e.Keeps(i)
	}
	return keep
}

// insertLateTools puts e's insertions into the client's history, and makes e apply to the longer one.
func (r *codec) insertLateTools(body *rawjson.Object, e *rewrite.Edit) {
	items := slices.Clone(r.History)
	if items == nil {
		items = []string{}
		for _, item := range gjson.Parse(inputList(body.Get("input"))).ForEach {
			items = append(items, item.Raw)
		}
	}
	*e = r.restoreNamespaces(items, *e)
	if inserted, _ := usual.InsertLateTools(r.Request, items, e, r.insertion); inserted != nil {
		body.SetArray("input", inserted)
	} else if r.History != nil && !slices.Equal(items, r.History) {
		body.SetArray("input", items)
	}
}

// restoreNamespaces gives back to the calls of late tools the namespace that the
// client never saw, in the items of the history and in the hidden turns of the Edit that it
// returns. Most of OpenAI's models call such a tool in a namespace of its own
// name, and refuse a history in which the call lacks it.
// https://github.com/cookie-agent/cookie-agent/blob/main/docs/site/specs/deferred-tools.md
func (r *codec) restoreNamespaces(items []string, e rewrite.Edit) rewrite.Edit {
	late := map[string]bool{}
	for i := range r.Toolset.Tools {
		if tool := &r.Toolset.Tools[i]; tool.Namespace == "" && e.IsLate(i) && e.Keeps(i) {
			late[tool.Name] = true
		}
	}
	step := 0
	for i, item := range items {
		if step+1 < len(r.Steps) && r.Steps[step+1].Entry == i {
			step++
		}
		if kind := gjson.Get(item, "type").Str; kind != "function_call" && kind != "custom_tool_call" {
			continue
		}
		if name := gjson.Get(item, "name").Str; late[name] && gjson.Get(item, "namespace").Str == "" && !bareAt(e.Late, step) {
			items[i] = rawjson.SetString(item, "namespace", name)
		}
	}

	e.Hidden = slices.Clone(e.Hidden)
	for i, answer := range e.Hidden {
		calls := slices.Clone(answer.Turn.Calls)
		for j, call := range calls {
			had := call.CameWithNamespace || call.FromText && !bareAt(e.Late, len(r.Steps))
			if had && late[call.Name] && call.Namespace == "" {
				calls[j].Namespace = call.Name
			}
		}
		e.Hidden[i].Turn = answer.Turn.WithCalls(calls)
	}
	return e
}
