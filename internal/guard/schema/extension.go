package schema

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

const extensionName = "toolsift"

// The library fails a whole schema on one pattern that RE2 cannot read, or one
// reference that leads nowhere, so these reach it under other names.
const (
	hiddenPrefix            = "toolsift:"
	hiddenPattern           = hiddenPrefix + "pattern"
	hiddenPatternProperties = hiddenPrefix + "patternProperties"
	hiddenRef               = hiddenPrefix + "$ref"
	hiddenDropped           = hiddenPrefix + "dropped" // It lists the keywords that were malformed.
)

// extension has the library compile the keywords that draft 2019-09 lacks or
// that were hidden from it.
type extension struct{}

// extras is what extension adds to one compiled subschema.
type extras struct {
	source            object
	references        []*jsonschema.Schema
	brokenReference   error
	prefixItems       []*jsonschema.Schema
	patterns          []string
	patternProperties []*jsonschema.Schema // There is one for each of patterns.
}

// Compile implements jsonschema.ExtCompiler.
func (extension) Compile(ctx jsonschema.CompilerContext, source object) (jsonschema.ExtSchema, error) {
	x := &extras{source: source}
	for _, keyword := range []string{hiddenRef, "$dynamicRef"} {
		ref, ok := source[keyword].(string)
		if !ok {
			continue
		}
		if target, err := ctx.CompileRef(ref, keyword, false); err != nil {
			x.brokenReference = fmt.Errorf("the reference %.200q leads to no schema within this one", ref)
		} else {
			x.references = append(x.references, target)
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
