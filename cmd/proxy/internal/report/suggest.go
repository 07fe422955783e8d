package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"toolsift/internal/guard"
	"toolsift/internal/text/glob"
	"toolsift/routing/terms"
)

// A pinned tool is paid for in every request, so it must be missed often.
const (
	minPinMisses = 3
	minPinShare  = 0.02 // The misses must be this share of the requests that declare the tool.
)

// A keyword must be more than one user's turn of phrase, and must point to its tool.
const (
	minKeywordUses  = 2   // This many questions must have the word and call the tool.
	minKeywordShare = 0.5 // They must be this share of all the questions that have the word.
	maxKeywords     = 8   // One tool gets at most this many.
)

// Suggestions are settings that might have avoided the misses.
type Suggestions struct {
	Pinned   []string   `json:"pinned,omitempty"`
	Keywords []Keywords `json:"keywords,omitempty"`
	// Loosened are the tools whose schema refused most calls, and so may be wrong.
	Loosened []Loosened `json:"loosened,omitempty"`
}

// Loosened is a rule that would let a tool's calls pass.
type Loosened struct {
	Tool     string           `json:"tool"`
	Validate guard.Validation `json:"validate"`
}

// Keywords are words that lead to a tool. Their YAML form is a rule of the config.
type Keywords struct {
	Tool  string   `json:"tool" yaml:"match"`
	Words []string `json:"words" yaml:"keywords,flow"`
}

// YAML returns the suggestions as a config file, or "" if there are none.
func (s Suggestions) YAML() string {
	if len(s.Pinned)+len(s.Keywords) == 0 {
		return ""
	}
	var file struct {
		Routing struct {
			Pinned []string `yaml:"pinned,flow"`
		} `yaml:"routing,omitempty"`
		Tools []Keywords `yaml:"tools,omitempty"`
	}
	file.Routing.Pinned, file.Tools = s.Pinned, s.Keywords
	var b strings.Builder
	encoder := yaml.NewEncoder(&b)
	encoder.SetIndent(2)
	_ = encoder.Encode(file) // Encoding strings cannot fail.
	_ = encoder.Close()
	return b.String()
}

// nameable reports whether a config can name this tool, and no other with it.
func nameable(name string) bool { return glob.Check(name) == nil && !strings.ContainsAny(name, "*?") }

func suggestPins(tools []*Tool) []string {
	var pins []string
	for _, t := range tools {
		if t.Missed >= minPinMisses && share(t.Missed, t.Declared) >= minPinShare && nameable(t.Name) {
			pins = append(pins, t.Name)
		}
	}
	return pins
}

// minRefusals is how many requests must have failed to call a tool before its
// schema is suspected, and not the model.
const minRefusals = 2

// suggestLoosening finds the tools whose calls stayed invalid at least as often as they were valid.
func suggestLoosening(tools []*Tool) []Loosened {
	var list []Loosened
	for _, t := range tools {
		if t.invalid < max(minRefusals, t.Called-t.invalid) || !nameable(t.Name) {
			continue
		}
		var kinds []guard.Kind
		for _, fault := range t.Faults {
			kinds = append(kinds, guard.Kind(fault.Kind))
		}
		if validation := guard.LooseningFor(kinds...); validation != "" {
			list = append(list, Loosened{t.Name, validation})
		}
	}
	return list
}

// lead is a word in a question that missed a tool.
type lead struct {
	tool string
	term terms.Term
}

// suggestKeywords finds the words that were in a question that missed a tool,
// that mostly occur where that tool is called, and that its definition lacks.
func suggestKeywords(questions []*question) []Keywords {
	leads := findLeads(questions)
	uses, hits := map[terms.Term]int{}, map[lead]int{}
	for _, q := range questions {
		for _, term := range slices.Compact(slices.Sorted(slices.Values(terms.Of(q.text)))) {
			uses[term]++
			for _, tool := range q.called {
				if l := (lead{tool, term}); leads[l] != "" {
					hits[l]++
				}
			}
		}
	}
	var list []Keywords
	for _, l := range slices.SortedFunc(maps.Keys(hits), func(a, b lead) int {
		return cmp.Or(cmp.Compare(a.tool, b.tool), hits[b]-hits[a], uses[a.term]-uses[b.term], cmp.Compare(leads[a], leads[b]))
	}) {
		if hits[l] < minKeywordUses || share(hits[l], uses[l.term]) < minKeywordShare {
			continue
		}
		if len(list) == 0 || list[len(list)-1].Tool != l.tool {
			list = append(list, Keywords{Tool: l.tool})
		}
		if last := &list[len(list)-1]; len(last.Words) < maxKeywords {
			last.Words = append(last.Words, leads[l])
		}
	}
	return list
}

// findLeads returns each lead with the word that it stands for.
func findLeads(questions []*question) map[lead]string {
	leads := map[lead]string{}
	for _, q := range questions {
		for _, name := range q.missed {
			if !nameable(name) {
				continue
			}
			known := terms.Of(name + " " + q.description(name))
			terms.Each(q.text, func(term terms.Term, word string) {
				if !slices.Contains(known, term) {
					leads[lead{name, term}] = strings.ToLower(word)
				}
			})
		}
	}
	return leads
}

func (q *question) description(name string) string {
	if q.catalog != nil {
		for _, tool := range q.catalog.Tools {
			if nameOf(tool) == name {
				return tool.Description
			}
		}
	}
	return ""
}
