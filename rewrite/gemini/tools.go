package gemini

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// readToolset reads a list whose entries hold functions, built-in tools, or both. Each member
// of an entry that has several becomes an entry of its own, so that one can go without the others.
func readToolset(list string, limit int) *rewrite.Toolset {
	s := &rewrite.Toolset{Raw: list}
	for _, entry := range gjson.Parse(list).ForEach {
		for name, value := range entry.ForEach {
			switch {
			case len(s.Tools) > limit:
				return s
			case !entry.IsObject() || value.Type == gjson.Null:
			case declarations.is(name.Str):
				group := "{" + name.Raw + ":" + asList(value) + "}"
				s.AddGroup(group, gjson.Get(group, name.Str), limit, readFunction)
				s.Nested = true
			default:
				// A policy knows a built-in tool by one name, however the request spells it.
				s.Tools = append(s.Tools, rewrite.BuiltinTool(snakeCase(name.Str), "{"+name.Raw+":"+value.Raw+"}"))
			}
		}
	}
	return s
}

func readFunction(declaration gjson.Result) rewrite.Tool {
	tool := rewrite.ReadTool(declaration)
	if name, schema := jsonSchema.in(declaration); schema.Type != gjson.Null {
		tool.Schema, tool.SchemaKey = schema.Raw, name
		return tool
	}
	var c conversion
	if tool.Schema = c.schema(gjson.Parse(tool.Schema), 0); c.departs {
		tool.SchemaKey = jsonSchema.camel // That is where an adapted schema goes.
	}
	return tool
}

func (r *codec) declares(name string) bool {
	return slices.ContainsFunc(r.Toolset.Tools, func(tool rewrite.Tool) bool { return tool.Name == name })
}

// readChoice reads a functionCallingConfig, whose mode may be given by its number.
func (r *codec) readChoice(config gjson.Result) {
	var names []string
	for _, name := range allowedNames.of(config).Array() {
		names = append(names, name.Str)
	}
	mode := strings.ToUpper(config.Get("mode").String())
	r.MustCall, r.ForbidsCalls = mode == "ANY" || mode == "2", mode == "NONE" || mode == "3"
	if r.MustCall && len(names) == 1 {
		r.Named, r.Chosen = append(r.Named, names...), names
	} else {
		r.Allowed = names
	}
}

// writeTools sets the list to the tools that e keeps, and makes the tool choice fit it.
func (r *codec) writeTools(body *rawjson.Object, e rewrite.Edit) {
	lead := ""
	if e.SearchTool != nil && r.Toolset.Nested {
		lead = `{` + e.SearchTool.Fields + `,"parameters":` + e.SearchTool.Schema + `}`
	}
	list := r.Toolset.Subset(e, lead)
	switch {
	case len(r.Toolset.Tools) == 0 || list == r.Toolset.Raw:
		return
	case list == "":
		body.Remove("tools")
	default:
		body.Set("tools", list)
	}
	editChoice(body, func(choice gjson.Result) string {
		sent, hasFunction := map[string]bool{}, lead != "" // sent is false for a name that was declared and is not sent.
		for i, tool := range r.Toolset.Tools {
			sent[tool.Name] = sent[tool.Name] || e.Keeps(i)
			hasFunction = hasFunction || e.Keeps(i) && !tool.Opaque
		}
		if !hasFunction {
			return "" // Google refuses a choice without a function.
		}
		path, _ := allowedNames.in(choice)
		return mapField(choice, path, func(name gjson.Result) string {
			if isSent, declared := sent[name.Str]; declared && !isSent {
				return ""
			}
			return name.Raw
		})
	})
}

// editChoice replaces the body's functionCallingConfig, if it has one, and removes it if edit returns "".
func editChoice(body *rawjson.Object, edit func(choice gjson.Result) string) {
	outer, config := toolConfig.in(body)
	inner, choice := callingConfig.in(config)
	if !choice.IsObject() {
		return
	}
	switch edited := edit(choice); {
	case edited != "":
		body.Set(outer, rawjson.Replace(config.Raw, inner, choice.Raw, edited))
	case len(config.Map()) > 1:
		body.Set(outer, rawjson.Remove(config.Raw, inner))
	default:
		body.Remove(outer)
	}
}
