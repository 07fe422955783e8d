package money

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// lineage is a plain name in its parts. That of "gpt-6-2-sol" is "gpt", "sol" and 6.2.
type lineage struct {
	name, vendor, family string
	version              []int
}

// versionWord matches a part of a version, which DeepSeek and Kimi begin with a letter.
var versionWord = regexp.MustCompile(`^[vk]?\d\d?$`)

func lineageOf(name string) lineage {
	vendor, rest, _ := strings.Cut(name, "-")
	l := lineage{name: name, vendor: vendor}
	for word := range strings.SplitSeq(rest, "-") {
		switch {
		case !versionWord.MatchString(word):
			l.family += word
		case len(l.version) > 0 || vendor == "claude" || l.family == "": // Only Claude's family comes first.
			n, _ := strconv.Atoi(strings.TrimLeft(word, "vk"))
			l.version = append(l.version, n)
		}
	}
	return l
}

// newestFirst has the listed models that have a version.
var newestFirst = func() (models []lineage) {
	for _, name := range slices.Sorted(maps.Keys(listPrices)) {
		if l := lineageOf(name); l.version != nil {
			models = append(models, l)
		}
	}
	slices.SortStableFunc(models, func(a, b lineage) int { return slices.Compare(b.version, a.version) })
	return models
}()

// Sibling returns the listed model whose cache prices an unlisted one most likely
// shares: the newest of its family that is no newer than itself, or else its vendor's.
func Sibling(model string) (ListPrice, bool) {
	l := lineageOf(plainName(model))
	precedes := func(other lineage) bool {
		return other.vendor == l.vendor && slices.Compare(other.version, l.version) <= 0
	}
	i := slices.IndexFunc(newestFirst, func(other lineage) bool { return l.family != "" && other.family == l.family && precedes(other) })
	if i < 0 {
		i = slices.IndexFunc(newestFirst, precedes)
	}
	if i < 0 {
		return ListPrice{}, false
	}
	return listPrices[newestFirst[i].name], true
}
