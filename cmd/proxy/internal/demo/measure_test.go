package demo

import (
	"regexp"
	"strings"
	"testing"
)

func TestTheMeasurementEndsInASavingWithAnInterval(t *testing.T) {
	var out strings.Builder
	if err := Measure(t.Context(), openCatalogs(t), &out, false); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"local script", `Cost, input tokens .* lower\n`, `Measured saving: [\d.]+% \([\d.]+% to [\d.]+%\)`, `recall: [\d.]+% \(`} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("no %q in:\n%s", want, out.String())
		}
	}
}
