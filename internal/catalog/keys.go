package catalog

// toolKeys holds the key of each of a catalog's Tools, and the way back.
type toolKeys struct {
	byPosition []uint64
	positions  map[uint64]int
}

func (c *Catalog) newKeys() toolKeys {
	keys := toolKeys{make([]uint64, len(c.Tools)), make(map[uint64]int, len(c.Tools))}
	for position, tool := range c.Tools {
		key := keyOf(tool.Namespace, tool.Name)
		// A client may declare one name twice, and each of the two needs a key.
		for keys.has(key) {
			key++
		}
		keys.byPosition[position] = key
		keys.positions[key] = position
	}
	return keys
}

func (k toolKeys) has(key uint64) bool {
	_, ok := k.positions[key]
	return ok
}

// Key identifies one of Tools by its name. Unlike a position, it means the same
// in every catalog and every process, so it can be stored.
func (c *Catalog) Key(position int) uint64 { return c.keys().byPosition[position] }

// Keys returns the Key of each position.
func (c *Catalog) Keys(positions []int) []uint64 {
	byPosition := c.keys().byPosition
	keys := make([]uint64, len(positions))
	for i, position := range positions {
		keys[i] = byPosition[position]
	}
	return keys
}

// WithKey returns the position of the tool that has a Key.
func (c *Catalog) WithKey(key uint64) (position int, ok bool) {
	position, ok = c.keys().positions[key]
	return position, ok
}

// WithKeys returns the positions of the tools that have these keys. It skips a
// key whose tool the catalog lacks.
func (c *Catalog) WithKeys(keys []uint64) []int {
	known := c.keys().positions
	positions := make([]int, 0, len(keys))
	for _, key := range keys {
		if position, ok := known[key]; ok {
			positions = append(positions, position)
		}
	}
	return positions
}
