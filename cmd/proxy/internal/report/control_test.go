package report

import (
	"strconv"
	"strings"
	"testing"

	"toolsift/internal/telemetry/control"
	"toolsift/internal/telemetry/trace"
)

func TestTheControlGroupIsComparedAndLeftOutOfTheEstimate(t *testing.T) {
	var records []trace.Record
	for i := range 160 {
		record := ask(strconv.Itoa(i), "air")
		record.Group = &control.Step{Member: control.Member{Conversation: strconv.Itoa(i % 80), Control: i%2 == 0, Share: 0.5}, Cost: 30}
		if record.Group.Control {
			record.Sent, record.SentAll, record.Called[0].Sent, record.Cost, record.CostWithout = nil, true, true, 0, 0
			record.Group.Cost, record.Group.Called, record.Group.WouldMiss = 120, 2, []string{"idle\x1b[2J"}
		}
		records = append(records, record)
	}
	text := build(t, false, records...).Text()
	for _, want := range []string{
		"40 conversations with every tool, and 40 routed", "Measured saving: 75.0% (", "True first-try recall: 50.0% (", `missed: idle\x1b[2J 80`,
		"Estimated saving in enforce mode: 70.0%", "first try: 0 of 80",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}
