package rewrite

import (
	"slices"
	"strings"

	"toolsift/rewrite/internal/rawjson"
)

// Subset returns the array of the tools that e keeps, in e's order,
// after the entry lead if there is one. It is empty if no tool is left.
func (s *Toolset) Subset(e Edit, lead string) string {
	if lead == "" && e.Late == nil && e.Order == nil && len(e.Describe) == 0 && !slices.Contains(e.Keep, false) {
		return s.Raw
	}
	kept := s.entries(e, lead)
	if len(kept) == 0 {
		return ""
	}
	if lead != "" && s.Nested {
		joinFirstGroup(kept)
	}
	pieces := append(make([]string, 0, 2*len(kept)+2), "[")
	for i, entry := range kept {
		if i > 0 {
			pieces = append(pieces, ",")
		}
		if entry.group != 0 && (i == 0 || kept[i-1].group != entry.group) {
			pieces = append(pieces, s.groups[entry.group-1].open)
		}
		pieces = append(pieces, entry.definition)
		if entry.group != 0 && (i == len(kept)-1 || kept[i+1].group != entry.group) {
			pieces = append(pieces, s.groups[entry.group-1].close)
		}
	}
	return strings.Join(append(pieces, "]"), "")
}

// joinFirstGroup moves the first entry into the first group that is kept, or else into one like the list's first.
func joinFirstGroup(kept []entry) {
	lead := kept[0]
	at := slices.IndexFunc(kept, func(e entry) bool { return e.group != 0 })
	if at < 0 {
		kept[0].group = 1
		return
	}
	lead.group = kept[at].group
	copy(kept, kept[1:at])
	kept[at-1] = lead
}

// entry is a tool on its way into a subset.
type entry struct {
	definition       string
	group            int
	marked, deferred bool
}

// entries lists the kept tools. The cache breakpoint of a dropped or deferred tool moves
// to the nearest tool before it that can carry one, or else to the last. In another
// order than the client's, the one breakpoint is on the last.
func (s *Toolset) entries(e Edit, lead string) []entry {
	var kept []entry
	if lead != "" {
		kept = append(kept, entry{definition: lead})
	}
	orphanBreakpoint := ""
	for i := range s.Tools {
		if e.Order != nil {
			i = e.Order[i]
		}
		if !s.marked && !e.Keeps(i) {
			continue // Most tools are dropped, and need not be looked at.
		}
		tool := &s.Tools[i]
		moves := tool.cacheControl != "" && (!e.Keeps(i) || e.IsLate(i) || e.Order != nil)
		if moves && (e.Order != nil || !s.markLast(kept, tool.cacheControl)) {
			orphanBreakpoint = tool.cacheControl
		}
		if !e.Keeps(i) {
			continue
		}
		definition := tool.Definition
		if note := e.Describe[i]; note != "" {
			definition = rawjson.SetString(definition, tool.DescribedAt, Paragraphs(tool.Description, note))
		}
		if tool.Opaque && len(s.urlSources) > 0 {
			definition = withoutURLSources(definition, e)
		}
		if moves {
			definition = rawjson.Remove(definition, "cache_control")
		} else if s.marksByEntry && tool.cacheControl != "" {
			definition = s.withBreakpoint(definition, tool.cacheControl)
		}
		if e.IsLate(i) {
			definition = withDeferral(definition)
		}
		kept = append(kept, entry{definition, tool.group, tool.cacheControl != "" && !moves, tool.deferred || e.IsLate(i)})
	}
	if orphanBreakpoint != "" {
		s.markLast(kept, orphanBreakpoint)
	}
	return kept
}

// markLast makes sure that the last entry that can carry a breakpoint does.
func (s *Toolset) markLast(entries []entry, cacheControl string) bool {
	for i, e := range slices.Backward(entries) {
		if e.deferred {
			continue
		}
		if !e.marked {
			entries[i].definition, entries[i].marked = s.withBreakpoint(e.definition, cacheControl), true
		}
		return true
	}
	return false
}

func (s *Toolset) withBreakpoint(definition, cacheControl string) string {
	if s.marksByEntry {
		return definition + "," + cacheControl
	}
	return rawjson.Set(definition, "cache_control", cacheControl)
}

// Permitted returns list with only the tools that permits names.
func Permitted(list string, limit int, permits func(Tool) bool) string {
	s := ReadToolset(list, limit)
	keep := make([]bool, len(s.Tools))
	for i, tool := range s.Tools {
		keep[i] = permits(tool)
	}
	if !slices.Contains(keep, false) {
		return list
	}
	if kept := s.Subset(Edit{Keep: keep}, ""); kept != "" {
		return kept
	}
	return "[]"
}

// withDeferral returns a definition that the upstream keeps out of the prompt until it is loaded.
// https://platform.claude.com/docs/en/agents-and-tools/tool-use/tool-search-tool
func withDeferral(definition string) string {
	if strings.Contains(definition, `"defer_loading"`) {
		return rawjson.Set(definition, "defer_loading", "true")
	}
	return definition[:len(definition)-1] + `,"defer_loading":true}`
}
