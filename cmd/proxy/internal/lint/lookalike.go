package lint

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"toolsift/routing"
	"toolsift/routing/terms"
)

// minOverlap is the share of two descriptions' words, weighted by rarity, that they
// must have in common to be reported.
const minOverlap = 0.8

// maxComparisons bounds the earlier tools that a tool is compared with for one word.
// In a generated catalog every word is common, and the work would grow as its square.
const maxComparisons = 20

var (
	versionSuffix  = regexp.MustCompile(`(?i)[_.-]v[\d_.]+$`)
	nameSeparators = strings.NewReplacer("_", "", "-", "", ".", "")
)

// lookalikes pairs each tool with one earlier tool that is
// described in nearly the same words, unless they are of one family.
func lookalikes(tools []routing.Tool) (pairs [][2]routing.Tool) {
	words := make([][]terms.Term, len(tools))
	uses := map[terms.Term]int{}
	for i, t := range tools {
		text := slices.Concat([]string{t.Description, t.Hints.Summary}, t.Hints.UseWhen, t.Hints.Keywords)
		words[i] = slices.Compact(slices.Sorted(slices.Values(terms.Of(strings.Join(text, "\n")))))
		for _, term := range words[i] {
			uses[term]++
		}
	}
	// Squared, so that an opening sentence that a whole API shares counts for little.
	weight := func(term terms.Term) float64 {
		rarity := math.Log1p(float64(len(tools)) / float64(uses[term]))
		return rarity * rarity
	}

	// Two alike tools share one of their rarest words, so only those are indexed.
	earlier := map[terms.Term][]int{}
	for i, tool := range tools {
		paired := false
		for _, term := range rarest(words[i], weight) {
			for _, j := range earlier[term][max(0, len(earlier[term])-maxComparisons):] {
				if !paired && overlap(words[i], words[j], weight) >= minOverlap && !sameFamily(tool, tools[j]) {
					pairs = append(pairs, [2]routing.Tool{tools[j], tool})
					paired = true
				}
			}
			earlier[term] = append(earlier[term], i)
		}
	}
	return pairs
}

// rarest returns the fewest of the heaviest words that no alike tool can lack altogether.
func rarest(words []terms.Term, weight func(terms.Term) float64) []terms.Term {
	words = slices.Clone(words)
	slices.SortStableFunc(words, func(a, b terms.Term) int { return cmp.Compare(weight(b), weight(a)) })
	var spare float64
	for _, term := range words {
		spare += (1 - minOverlap) * weight(term)
	}
	for i, term := range words {
		spare -= weight(term)
		if spare < 0 {
			return words[:i+1]
		}
	}
	return words
}

// overlap is the weighted Jaccard similarity of two sorted sets.
func overlap(a, b []terms.Term, weight func(terms.Term) float64) float64 {
	var shared, all float64
	for _, term := range a {
		if _, found := slices.BinarySearch(b, term); found {
			shared += weight(term)
		} else {
			all += weight(term)
		}
	}
	for _, term := range b {
		all += weight(term)
	}
	return shared / all
}

// namedAlike reports whether two names differ only in case, separators and
// version. Only then are the tools likely to be one tool twice: delete_urls and
// list_urls are not, however alike their descriptions.
func namedAlike(a, b routing.Tool) bool {
	letters := func(t routing.Tool) string {
		return nameSeparators.Replace(t.Namespace + versionSuffix.ReplaceAllString(t.Name, ""))
	}
	return strings.EqualFold(letters(a), letters(b))
}

func sameFamily(a, b routing.Tool) bool {
	family := func(t routing.Tool) string { return cmp.Or(t.Hints.Family, versionSuffix.ReplaceAllString(t.Name, "")) }
	return strings.EqualFold(family(a), family(b))
}
