package status

import (
	"toolsift/internal/telemetry"
	"toolsift/routing"
)

// degradedCounts counts the requests that keywords had to rank alone, by the reason.
type degradedCounts map[routing.Degradation]int

func (d *degradedCounts) add(more degradedCounts) {
	for reason, requests := range more {
		if *d == nil {
			*d = degradedCounts{}
		}
		(*d)[reason] += requests
	}
}

func (d degradedCounts) notices() []string {
	var notices []string
	for _, reason := range telemetry.Degradations {
		if d[reason] > 0 {
			notices = append(notices, "Keywords alone ranked "+counted(d[reason], "request")+", because "+telemetry.Because(reason))
		}
	}
	return notices
}
