package routing

import (
	"slices"
	"strconv"
)

func (c *index) findFamilies() {
	first := make(map[string]int, len(c.sizes))
	later := map[int][]int{}
	for i, e := range c.tools() {
		if head, ok := first[e.family]; ok {
			later[head] = append(later[head], i)
		} else {
			first[e.family] = i
		}
	}
	for head, rest := range later {
		family := append([]int{head}, rest...)
		slices.SortStableFunc(family, func(a, b int) int { return slices.Compare(c.entries[b].version, c.entries[a].version) })
		c.families = append(c.families, family)
	}
}

// versionsIn returns the members of families whose version is among the numbers
// of text, as in "a version 4 UUID".
func (c *index) versionsIn(text string) []int {
	if len(c.families) == 0 {
		return nil
	}
	var found []int
	numbers := number.FindAllString(text, -1)
	for _, family := range c.families {
		for _, tool := range family {
			if version := c.entries[tool].version; len(version) > 0 && slices.Contains(numbers, strconv.Itoa(version[0])) {
				found = append(found, tool)
			}
		}
	}
	return found
}

// supersede leaves one tool of each family, as likely as those that it stands
// for. It stands for none that the conversation asks for.
func (d *decision) supersede() {
	for _, family := range d.catalog.families {
		winner := family[0]
		for _, tool := range family {
			if d.outranks(tool, winner) {
				winner = tool
			}
		}
		for _, tool := range family {
			if tool != winner && d.reasons[tool] != pendingStep && !slices.Contains(d.spared, tool) {
				d.likelihood[winner] += d.likelihood[tool]
				d.likelihood[tool], d.reasons[tool] = 0, superseded
			}
		}
	}
}

// outranks reports whether tool should stand for its family rather than rival,
// which is no older. An older version must be named, be in use, or fit clearly better.
func (d *decision) outranks(tool, rival int) bool {
	if isStep := d.reasons[tool] == pendingStep; isStep != (d.reasons[rival] == pendingStep) {
		return isStep
	}
	if isNamed := slices.Contains(d.latest.named, tool); isNamed != slices.Contains(d.latest.named, rival) {
		return isNamed
	}
	margin := float32(1)
	if !slices.Equal(d.catalog.entries[tool].version, d.catalog.entries[rival].version) {
		if d.called[tool] != d.called[rival] {
			return d.called[tool]
		}
		margin = 3
	}
	return d.likelihood[tool] > margin*d.likelihood[rival]
}
