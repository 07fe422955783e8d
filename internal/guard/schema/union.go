package schema

import (
	"cmp"
	"maps"
	"slices"

	"toolsift/internal/guard/schema/jsontree"
)

// union is an anyOf or a oneOf.
type union struct {
	alternatives []*node

	// tag is a key whose value rules out some of the alternatives, as the
	// discriminator of Zod and Pydantic does. byTag has those that remain for
	// each value, and is nil if there is no such key.
	tag   string
	byTag map[scalar][]*node
}

// candidates returns the alternatives that v may satisfy. If its tag is absent
// or unknown it returns them all, so that the fault can list the right tags.
func (u *union) candidates(v *jsontree.Value) []*node {
	if u == nil {
		return nil
	}
	if u.byTag == nil {
		return u.alternatives
	}
	if tag := v.Member(u.tag); tag != nil && tag.IsScalar() {
		if remaining := u.byTag[scalarOf(tag)]; remaining != nil {
			return remaining
		}
	}
	return u.alternatives
}

// alternatives returns those of both of n's unions.
func (n *node) alternatives() []*node {
	var all []*node
	for _, u := range [...]*union{n.anyOf, n.oneOf} {
		if u != nil {
			all = append(all, u.alternatives...)
		}
	}
	return all
}

// tagIndexer finds the tags of one schema's unions. An index only saves time,
// so the indexer gives up once its work passes maxIndexWork.
type tagIndexer struct {
	work int
	size int // It estimates the bytes that the indexes hold.
}

const maxIndexWork = 1 << 20

// indexTags sets the tag of each union that has one, and returns the bytes that this takes.
func indexTags(unions []*union) int {
	var x tagIndexer
	for _, u := range unions {
		x.index(u)
	}
	return x.size
}

func (x *tagIndexer) index(u *union) {
	tags := make([]map[string][]scalar, len(u.alternatives))
	valuesByKey := map[string]map[scalar]bool{}
	for i, alternative := range u.alternatives {
		if x.work > maxIndexWork {
			return
		}
		tags[i] = x.tagsOf(alternative)
		for key, values := range tags[i] {
			if valuesByKey[key] == nil {
				valuesByKey[key] = map[scalar]bool{}
			}
			for _, value := range values {
				valuesByKey[key][value] = true
			}
		}
	}

	// The best tag is the one that leaves the fewest alternatives on average.
	fewest := float64(len(u.alternatives))
	entries := 0
	for _, key := range slices.Sorted(maps.Keys(valuesByKey)) {
		values, left := len(valuesByKey[key]), 0
		for _, admitted := range tags {
			left += cmp.Or(len(admitted[key]), values)
		}
		x.work += len(tags)
		if average := float64(left) / float64(values); average < fewest && x.work+left <= maxIndexWork {
			u.tag, fewest, entries = key, average, left
		}
	}
	if entries == 0 {
		return
	}
	const bytesPerEntry = 64
	x.work += entries
	x.size += entries * bytesPerEntry
	u.byTag = map[scalar][]*node{}
	for i, alternative := range u.alternatives {
		values := tags[i][u.tag]
		if values == nil {
			values = slices.Collect(maps.Keys(valuesByKey[u.tag]))
		}
		for _, value := range values {
			u.byTag[value] = append(u.byTag[value], alternative)
		}
	}
}

// tagsOf returns, for each key that an alternative limits to a list of scalars,
// that list.
func (x *tagIndexer) tagsOf(alternative *node) map[string][]scalar {
	tags := map[string][]scalar{}
	for _, part := range reach([]*node{alternative}, func(n *node) []*node { return n.all }) {
		x.work += 1 + len(part.properties)
		if part.defaultValue != nil && part.defaultValue.containers != nil {
			return nil // An object that equals the default passes with any tag.
		}
		for key, property := range part.properties {
			if values := x.admitted(property); values != nil && tags[key] == nil {
				tags[key] = values
			}
		}
	}
	return tags
}

// admitted returns the only scalars that a property can take, or nil if it has
// no such list.
func (x *tagIndexer) admitted(property *node) []scalar {
	target := property.target()
	if target.choices == nil || x.work > maxIndexWork {
		return nil
	}
	values := maps.Clone(target.choices.scalars)
	for n := property; ; n = n.all[0] {
		if n.defaultValue != nil {
			maps.Copy(values, n.defaultValue.scalars)
		}
		if n.nullable {
			values[scalar{jsontree.Null, "null"}] = true
		}
		if n == target {
			break
		}
	}
	x.work += len(values)
	return slices.Collect(maps.Keys(values))
}
