package catalog

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"
)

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

// ListedKeys returns a key for each place of the client's list, in an order. A nil order is the client's.
func (c *Catalog) ListedKeys(order []int) []uint64 {
	keys := make([]uint64, len(c.declared))
	for i := range keys {
		place := i
		if order != nil {
			place = order[i]
		}
		keys[i] = keyOf(c.declared[place].Namespace, c.declared[place].Name)
	}
	return keys
}

func keyOf(namespace, name string) uint64 {
	return xxh3.HashStringSeed(name, xxh3.HashString(namespace))
}

// OrderID is the same for lists that have the same names in the same order.
func (c *Catalog) OrderID() uint64 { return c.orderID() }

func (c *Catalog) idOfOrder(order []int) uint64 {
	const prime = 1099511628211 // It is that of FNV-1.
	id := uint64(1)
	for _, key := range c.ListedKeys(order) {
		id = id*prime ^ key
	}
	return id
}

// OrderLike returns the places of the client's list in the order of an earlier list's
// ListedKeys, with new tools last, and the OrderID of that order. It returns nil for the client's own order.
func (c *Catalog) OrderLike(earlier []uint64) (order []int, id uint64) {
	known := make(map[uint64]int, len(earlier))
	for rank, key := range earlier {
		known[key] = rank
	}
	ranks := make([]int, len(c.declared))
	leads := map[string]int{} // The members of a namespace stay together, where the first of them was.
	for place, key := range c.ListedKeys(nil) {
		rank, ok := known[key]
		if !ok {
			rank = len(earlier) + place
		}
		order, ranks[place] = append(order, place), rank
		if namespace := c.declared[place].Namespace; namespace != "" {
			leads[namespace] = min(rank+1, cmp.Or(leads[namespace], rank+1))
		}
	}
	lead := func(place int) int { return cmp.Or(leads[c.declared[place].Namespace], ranks[place]+1) }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(lead(a)-lead(b), ranks[a]-ranks[b]) })
	if slices.IsSorted(order) {
		return nil, c.OrderID()
	}
	return order, c.idOfOrder(order)
}
