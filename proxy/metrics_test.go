package proxy_test

import (
	"regexp"
	"testing"
)

func TestEverySeriesStartsAtZero(t *testing.T) {
	play(t, behaviours{"every kind of round": func(s *scene) {
		before := startAt(s.T, "http://127.0.0.1:1").adminGet("/metrics").body
		playEveryKindOfRound(s)
		s.logged()
		// The labels of the cost in money depend on which models are used.
		for _, series := range regexp.MustCompile(`(?m)^(toolsift_\w+)\{.*\}`).FindAllStringSubmatch(s.rig.adminGet("/metrics").body, -1) {
			if series[1] != "toolsift_cost_total" {
				s.expectIn(before, "\n"+series[0]+" 0\n")
			}
		}
	}}, dialects...)
}
