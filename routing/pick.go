package routing

// selection is a list of tools without repeats, closed under Hints.Requires.
type selection struct {
	catalog *Catalog
	tools   []int
	has     []bool
	bytes   int
}

func (c *Catalog) newSelection() selection {
	return selection{catalog: c, tools: make([]int, 0, 32), has: make([]bool, len(c.sizes))}
}

func (s *selection) add(tool int) {
	if s.has[tool] {
		return
	}
	s.has[tool] = true
	s.tools = append(s.tools, tool)
	s.bytes += s.catalog.sizes[tool]
	for _, helper := range s.catalog.locate(s.catalog.entries[tool].requires) {
		s.add(helper)
	}
}
