// Package prerequisite infers which tools must run before which, from their
// definitions alone. One tool comes before another if it yields an id, a code or
// a login that the other takes, or if the other's description says so.
package prerequisite

import (
	"slices"

	"toolsift/routing/terms"
)

// optionalShare is how much a link counts if the parameter may be left out.
const optionalShare = 0.5

// Link connects two tools, of which one should run before the other.
type Link struct {
	// Tool is the position of the tool at the far end.
	Tool int
	// Strength is from 0 to 1.
	Strength float32
	// Parameter takes what the earlier tool yields. It is empty if a description names that tool.
	Parameter string
}

// Graph finds the links among the tools of a catalog. It is immutable.
type Graph struct {
	signatures []*Signature
	bySubject  map[terms.Term][]int
	byName     map[terms.Term][]int
}

// NewGraph indexes the signatures of a catalog's tools.
func NewGraph(signatures []*Signature) *Graph {
	g := &Graph{signatures, map[terms.Term][]int{}, make(map[terms.Term][]int, len(signatures))}
	for tool, s := range signatures {
		g.byName[s.name] = append(g.byName[s.name], tool)
		if s.subject != 0 {
			g.bySubject[s.subject] = append(g.bySubject[s.subject], tool)
		}
	}
	return g
}

// Before returns the tools that yield what tool takes. One may be listed twice.
func (g *Graph) Before(tool int) []Link {
	var links []Link
	for _, name := range g.signatures[tool].mentions {
		for _, earlier := range g.byName[name] {
			links = append(links, Link{Tool: earlier, Strength: 1})
		}
	}
	for _, in := range g.signatures[tool].inputs {
		for _, term := range in.terms {
			for _, earlier := range g.bySubject[term] {
				links = append(links, Link{earlier, in.fit(g.signatures[earlier]), in.label})
			}
		}
	}
	return slices.DeleteFunc(links, func(link Link) bool { return link.Tool == tool })
}

// After returns the tools that take what tool yields. One may be listed twice.
func (g *Graph) After(tool int) []Link {
	var links []Link
	source := g.signatures[tool]
	for later, s := range g.signatures {
		if later == tool {
			continue
		}
		if slices.Contains(s.mentions, source.name) {
			links = append(links, Link{Tool: later, Strength: 1})
		}
		for _, in := range s.inputs {
			if slices.Contains(in.terms, source.subject) {
				links = append(links, Link{later, in.fit(source), in.label})
			}
		}
	}
	return links
}

// fit is the share of the words for what source yields that also describe the input.
func (in input) fit(source *Signature) float32 {
	var fit float32
	for _, term := range source.output {
		if slices.Contains(in.terms, term) {
			fit += 1 / float32(len(source.output))
		}
	}
	if !in.required {
		fit *= optionalShare
	}
	return fit
}
