package chat

import (
	"slices"
	"testing"

	"toolsift/rewrite/internal/sdktest"
)

// An upgrade of the SDK that brings a new type fails here, until someone has
// decided whether the application runs it.
func TestEveryTypeOfTheSDKIsClassified(t *testing.T) {
	for _, kind := range sdktest.UnionTypes(t, "github.com/openai/openai-go/v3", "chatcompletion.go", "ChatCompletionMessageToolCallUnion") {
		if !slices.Contains(callTypes, kind) {
			t.Errorf("the type %q is not classified", kind)
		}
	}
}
