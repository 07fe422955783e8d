package schema

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

const extensionName = "toolsift"

// The library fails a whole schema on one pattern that RE2 cannot read, so
// patterns reach it under other names.
const (
	hiddenPattern           = "toolsift:pattern"
	hiddenPatternProperties = "toolsift:patternProperties"
)

// extension has the library compile the keywords that draft 2019-09 lacks or
// that were hidden from it.
type extension struct{}

// extras is what extension adds to one compiled subschema.
type extras struct {
	source            object
	dynamicRef        *jsonschema.Schema
	prefixItems       []*jsonschema.Schema
	patterns          []string
	patternProperties []*jsonschema.Schema // There is one for each of patterns.
}

// Compile implements jsonschema.ExtCompiler.
func (extension) Compile(ctx jsonschema.CompilerContext, source object) (jsonschema.ExtSchema, error) {
	x := &extras{source: source}
	if ref, ok := source["$dynamicRef"].(string); ok {
		var err error
		if x.dynamicRef, err = ctx.CompileRef(ref, "$dynamicRef", true); err != nil {
			return nil, err
		}
	}
	prefix, _ := source["prefixItems"].([]any)
	for i := range prefix {
		s, err := ctx.Compile("prefixItems/"+strconv.Itoa(i), false)
		if err != nil {
			return nil, err
		}
		x.prefixItems = append(x.prefixItems, s)
	}
	table, _ := source[hiddenPatternProperties].(object)
	x.patterns = slices.Sorted(maps.Keys(table))
	for _, pattern := range x.patterns {
		s, err := ctx.Compile(hiddenPatternProperties+"/"+url.PathEscape(pointerEscaper.Replace(pattern)), false)
		if err != nil {
			return nil, err
		}
		x.patternProperties = append(x.patternProperties, s)
	}
	return x, nil
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// Validate implements jsonschema.ExtSchema. The walk applies these keywords.
func (*extras) Validate(jsonschema.ValidationContext, any) error { return nil }
