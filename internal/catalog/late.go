package catalog

// Listed returns the place in the client's tool list of each of Tools.
func (c *Catalog) Listed() []int {
	listed := make([]int, len(c.Tools))
	for i := range c.declared {
		if position := c.declared[i].Position; position >= 0 {
			listed[position] = i
		}
	}
	return listed
}

// RestoreSearchTool returns a SearchTool as it was once defined.
func RestoreSearchTool(name, description string) *SearchTool {
	return defineSearchTool(name, description)
}
