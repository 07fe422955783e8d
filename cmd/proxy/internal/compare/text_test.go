package compare

import (
	"strings"
	"testing"

	"toolsift/cmd/proxy/internal/llm"
)

func TestTheReportExplainsFiguresThatSayLittle(t *testing.T) {
	calls := []Call{{Name: "weather", Valid: true}}
	pair := func(reply Reply) Pair {
		return Pair{Expect: []string{"weather"}, Direct: reply, Proxied: reply, Hidden: Hidden{Filtered: true}}
	}
	usual := pair(Reply{Calls: calls, InputTokens: 100, CachedTokens: 90})
	silent := pair(Reply{InputTokens: 100, CachedTokens: 90})
	unbilled := pair(Reply{Calls: calls})
	uncached := pair(Reply{Calls: calls, InputTokens: 100})
	unfiltered := usual
	unfiltered.Filtered = false

	if caveats := newReport(llm.Target{Protocol: "chat"}, 1, []Pair{usual, usual}).caveats(); len(caveats) > 0 {
		t.Errorf("a usual run has the caveats %q", caveats)
	}
	for want, pairs := range map[string][]Pair{
		"made no call":                      {silent, silent},
		"filtered no request":               {unfiltered, unfiltered},
		"at least two cases":                {usual},
		"did not report its tokens":         {unbilled, unbilled},
		"No direct request reported cached": {uncached, uncached},
		"A mean leaves out":                 {usual, usual, pair(Reply{Error: "down"})},
	} {
		var text strings.Builder
		if err := newReport(llm.Target{Protocol: "chat"}, 1, pairs).Write(&text); err != nil || !strings.Contains(text.String(), want) {
			t.Errorf("%v, and %q is not in:\n%s", err, want, &text)
		}
	}
}
