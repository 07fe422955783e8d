package status

import (
	"slices"

	"toolsift/internal/telemetry"
	"toolsift/routing"
)

// degradedCounts counts requests by their position in telemetry.Degradations.
type degradedCounts [len(telemetry.Degradations)]int

func (d *degradedCounts) add(reason routing.Degradation) {
	if i := slices.Index(telemetry.Degradations[:], reason); i >= 0 {
		d[i]++
	}
}

func (d degradedCounts) notices() []string {
	var notices []string
	for i, requests := range d {
		if requests > 0 {
			notices = append(notices, "Keywords alone ranked "+counted(requests, "request")+", because "+telemetry.Because(telemetry.Degradations[i]))
		}
	}
	return notices
}
