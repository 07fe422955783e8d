package status

import (
	"maps"
	"slices"
	"time"
)

// maxLeftOut bounds the tools that the page names as left out.
const maxLeftOut = 20

// leftOut has the time at which a request last went without each tool that its upstream refuses.
type leftOut map[string]time.Time

func (l *leftOut) add(names []string, at time.Time) {
	for _, name := range names {
		if *l == nil {
			*l = leftOut{}
		}
		maps.DeleteFunc(*l, func(_ string, last time.Time) bool { return at.Sub(last) > leftOutLifetime })
		if _, known := (*l)[name]; known || len(*l) < maxLeftOut {
			(*l)[name] = at
		}
	}
}

// leftOutLifetime is long, since few requests may need such a tool.
const leftOutLifetime = 24 * time.Hour

func (l leftOut) notices() []string {
	var notices []string
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if time.Since(l[name]) <= leftOutLifetime {
			notices = append(notices, "The upstream refuses the tool "+visible(name)+" in every form, so requests are served without it.")
		}
	}
	return notices
}
