package usual

import (
	"slices"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/internal/rawjson"
)

// ReplaceTools makes definitions the tool list. If it has just those already, no byte changes.
func ReplaceTools(body *rawjson.Object, definitions []string) {
	same := func(listed gjson.Result, definition string) bool { return listed.Raw == definition }
	switch {
	case slices.EqualFunc(rawjson.Elements(body.Get("tools")), definitions, same):
	case len(definitions) == 0:
		body.Remove("tools")
		RemoveChoice(body)
	default:
		body.Set("tools", rawjson.Array(definitions))
	}
}
