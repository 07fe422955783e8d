package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"toolsift/internal/catalog/adapt"
	"toolsift/rewrite"
)

// Notes returns the changes that the tools need for backends other than OpenAI and
// Anthropic. Sound schemas need many of those, so they are no findings.
func Notes(tools []rewrite.Tool) []string {
	var notes []string
	for _, tool := range tools {
		notes = append(notes, needsOf(tool, false)...)
	}
	return notes
}

// needsOf names each change that a tool needs, with the backends that need it. With
// certain set it names those that OpenAI or Anthropic is sure to need, and otherwise the rest.
func needsOf(tool rewrite.Tool, certain bool) []string {
	// A file of tools may leave out the schema that an SDK would send.
	tool.Schema = cmp.Or(tool.Schema, `{"type":"object","properties":{}}`)
	made := func(changes adapt.Changes, maxDescription int) []string {
		return adapt.Dialect{Changes: changes, MaxDescription: maxDescription}.Adapt(tool.Declaration()).Made.Describe()
	}
	var changes []string
	backends := map[string][]string{}
	for _, backend := range adapt.Backends {
		for _, change := range made(backend.Changes|backend.Reported, backend.MaxDescription) {
			if backends[change] == nil {
				changes = append(changes, change)
			}
			backends[change] = append(backends[change], backend.Name)
		}
	}
	sure := made(adapt.Recognise("OpenAI", "").Changes|adapt.Recognise("Anthropic", "").Changes|adapt.NameLength, 0)
	var needs []string
	for _, change := range changes {
		if slices.Contains(sure, change) == certain {
			needs = append(needs, fmt.Sprintf("tool %q: is adapted for %s: %s", tool.Name, strings.Join(backends[change], ", "), change))
		}
	}
	return needs
}
