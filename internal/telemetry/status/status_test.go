package status

import (
	"testing"

	"github.com/tidwall/gjson"

	"toolsift/internal/state"
)

// TestThePageSumsRequests has the same figures as the page shows them.
func TestTheJSONHasThePagesFigures(t *testing.T) {
	reply := get(busy(false), "/status.json")
	for path, want := range map[string]string{
		"mode":             `"enforce"`,
		"savings":          `[{"model":"","requests":2,"cost":2500,"cost_without":10000,"saved":7500}]`,
		"first_try_recall": "0.6666666666666666",
		"counts.[requests,tools_received,tools_sent,searches,repairs,calls_invalid,calls_mended,requests_rejected]": "[2,200,102,3,4,2,1,1]",
		`tools.#(name=="c")`:      `{"name":"c","offered":0,"called":3,"missed":1,"invalid":1}`,
		"timeline.saved.#(>0)#|#": "1",
	} {
		if got := gjson.Get(reply.Body.String(), path+"|@ugly").Raw; got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
	empty := get(New(false, state.Memory()), "/status.json").Body.String()
	if got := gjson.Get(empty, "[counts.requests,first_try_recall,savings,tools,notices]|@ugly").Raw; got != "[0,null,[],[],[]]" {
		t.Errorf("before any request: %s", empty)
	}
}
