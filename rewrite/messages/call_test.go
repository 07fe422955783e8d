package messages

import (
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/internal/sdktest"

	"toolsift/rewrite/internal/usual"
)

// An upgrade of the SDK that brings a new type fails here, until someone has
// decided whether the application runs it.
func TestEveryTypeOfTheSDKIsClassified(t *testing.T) {
	for file, union := range map[string]string{"message.go": "ContentBlockUnion", "betamessage.go": "BetaContentBlockUnion"} {
		for _, kind := range sdktest.UnionTypes(t, "github.com/anthropics/anthropic-sdk-go/v2", file, union) {
			if class := classifyBlock(gjson.Parse(`{"type":"` + kind + `"}`)); class == usual.UnknownPart || class == usual.UnknownCall {
				t.Errorf("%s has the type %q, which is not classified", union, kind)
			}
		}
	}
}
