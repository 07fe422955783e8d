package exchange

import (
	"strings"
	"testing"

	"toolsift/rewrite"
)

func TestModelIsAskedAgainForACallThatTheUpstreamCouldNotParse(t *testing.T) {
	r := &reviewer{request: &request{wire: &rewrite.Request{}}}
	if got := r.question(&rewrite.Turn{Doubt: rewrite.Unparsed}, nil); !strings.Contains(got, "could not be parsed") {
		t.Errorf("the model is asked %q", got)
	}
	if got := r.question(&rewrite.Turn{}, nil); got != "" {
		t.Errorf("a turn without doubt is asked %q", got)
	}
}
