package gemini

import (
	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
)

// adapter changes a body that has had every other edit, so that what toolsift has added is adapted too.
type adapter struct{ rewrite.Adapter }

func (a adapter) adapt(body *rawjson.Object) {
	body.Update("tools", func(list string) string {
		return mapList(gjson.Parse(list), func(entry gjson.Result) string {
			path, _ := declarations.in(entry)
			return mapField(entry, path, a.function)
		})
	})
	if !a.TouchesHistory() {
		return
	}
	body.Update("contents", func(list string) string {
		return mapList(gjson.Parse(list), func(content gjson.Result) string { return mapField(content, "parts", a.part) })
	})
	editChoice(body, func(choice gjson.Result) string {
		path, _ := allowedNames.in(choice)
		return mapField(choice, path, func(name gjson.Result) string { return rawjson.Quote(a.Rename(rewrite.Call{Name: name.Str}).Name) })
	})
}

func (a adapter) function(declaration gjson.Result) string {
	tool := readFunction(declaration)
	adapted, changed := a.Declare(tool)
	if !changed {
		return declaration.Raw
	}
	if adapted.Schema != tool.Schema && jsonSchema.is(tool.SchemaKey) {
		tool.Definition = rawjson.Remove(tool.Definition, "parameters") // A function may have only one schema.
	}
	return tool.Redefine(adapted)
}

// part adapts a call or its result.
func (a adapter) part(value gjson.Result) string {
	p := readPart(value)
	if p.call.Exists() {
		return writeCall(a.Rename(readCall(p)))
	}
	if name := p.result.Get("name").Str; name != "" {
		path, _ := functionResponse.in(value)
		return rawjson.SetString(value.Raw, path+".name", a.Rename(rewrite.Call{Name: name}).Name)
	}
	return value.Raw
}
