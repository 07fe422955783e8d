package compare

import (
	"math/rand/v2"
	"path/filepath"
	"slices"

	"toolsift/cmd/proxy/internal/eval"
	"toolsift/cmd/proxy/internal/explain"
	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/rewrite"
)

// Suite is a catalog, and the cases to ask with it.
type Suite struct {
	Tools []rewrite.Tool
	Cases []eval.Case
}

// ReadSuite reads the tools and the cases in dir.
func ReadSuite(dir string, settings config.Config, catalogs *catalog.Store) (Suite, error) {
	toolset, err := explain.ReadTools(filepath.Join(dir, "tools.json"))
	if err != nil {
		return Suite{}, err
	}
	cases, err := eval.ReadCases(dir, settings, catalogs.Of(toolset, nil))
	return Suite{Tools: toolset.Tools, Cases: cases}, err
}

// Sample returns the suite with its cases shuffled, and no more than limit of them
// unless that is zero. The turns of a conversation stay together and in order. A
// file that is sorted by tool would otherwise teach toolsift each tool just in time.
func (s Suite) Sample(limit int, seed uint64) Suite {
	var conversations [][]eval.Case
	for i, c := range s.Cases {
		if i == 0 || c.Conversation != s.Cases[i-1].Conversation {
			conversations = append(conversations, nil)
		}
		last := len(conversations) - 1
		conversations[last] = append(conversations[last], c)
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(conversations), func(i, j int) {
		conversations[i], conversations[j] = conversations[j], conversations[i]
	})
	s.Cases = slices.Concat(conversations...)
	if limit > 0 {
		s.Cases = s.Cases[:min(limit, len(s.Cases))]
	}
	return s
}

// directTools returns the tools for the direct requests. A space after the first
// description keeps those out of the cache entries of toolsift's requests, so that
// neither side reads what the other has paid to write.
func (s Suite) directTools() []rewrite.Tool {
	tools := slices.Clone(s.Tools)
	tools[0].Description += " "
	return tools
}
