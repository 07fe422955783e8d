package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"toolsift/internal/text/strictyaml"
)

// secondURL matches a URL that follows another in one value.
var secondURL = regexp.MustCompile(`[,;\s](?:[\w-]+=)?https?://`)

// Warnings describes the settings that are accepted, and are probably not what the
// operator meant. environ is the environment, as os.Environ gives it.
func (c Config) Warnings(environ []string) []string {
	var warnings []string
	for _, url := range slices.Sorted(maps.Values(c.AllUpstreams())) {
		if secondURL.MatchString(url) {
			warnings = append(warnings, "an upstream looks like a list, and is used as one URL; for several, repeat --upstream NAME=URL")
		}
	}
	if c.Mode == Shadow && c.ControlShare > 0 {
		warnings = append(warnings, "control_share has no effect in shadow mode, where every conversation has every tool")
	}
	known := []string{"TOOLSIFT_CONFIG"}
	for _, key := range strictyaml.Keys(&c) {
		known = append(known, variable(key))
	}
	for _, entry := range environ {
		name, _, _ := strings.Cut(entry, "=")
		if meant := meantVariable(name, known); meant != "" {
			warnings = append(warnings, fmt.Sprintf("the variable %s is ignored; did you mean %s?", name, meant))
		}
	}
	return warnings
}

// meantVariable returns the known variable that name is a near miss of, or "".
// Other unknown names pass in silence: Kubernetes sets TOOLSIFT_PORT and its like
// for a service named toolsift.
func meantVariable(name string, known []string) string {
	const prefix, mostEdits = "TOOLSIFT_", 2
	upper := strings.ToUpper(name)
	if !strings.HasPrefix(upper, "TOOL") || slices.Contains(known, name) {
		return ""
	}
	if nearest, edits := strictyaml.Nearest(name, known); edits <= mostEdits {
		return nearest
	}
	rest, ok := strings.CutPrefix(upper, prefix)
	if !ok {
		return ""
	}
	for _, variable := range known {
		lacksSection := strings.HasSuffix(variable, "_"+rest)
		if lacksSection || upper == variable+"_URL" {
			return variable
		}
	}
	return ""
}
