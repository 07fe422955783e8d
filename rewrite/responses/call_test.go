package responses

import (
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/rewrite/internal/sdktest"

	"toolsift/rewrite/internal/usual"
)

// An upgrade of the SDK that brings a new type fails here, until someone has
// decided whether the application runs it.
func TestEveryTypeOfTheSDKIsClassified(t *testing.T) {
	for file, union := range map[string]string{"responses/response.go": "ResponseOutputItemUnion", "betaresponse.go": "BetaResponseOutputItemUnion"} {
		for _, kind := range sdktest.UnionTypes(t, "github.com/openai/openai-go/v3", file, union) {
			if class := classifyItem(gjson.Parse(`{"type":"` + kind + `"}`)); class == usual.UnknownPart || class == usual.UnknownCall {
				t.Errorf("%s has the type %q, which is not classified", union, kind)
			}
		}
	}
}
