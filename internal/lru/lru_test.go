package lru

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// The cache must hold exactly the most recently used entries that fit.
func TestAgreesWithAList(t *testing.T) {
	const capacity = 5000
	random := rand.New(rand.NewPCG(1, 2))
	cache := New[int, int](capacity)
	var order []int // keys, the latest used first
	sizes := map[int]int{}
	for range 20_000 {
		key := random.IntN(30)
		held := slices.Contains(order, key)
		if random.IntN(2) == 0 {
			if size, ok := cache.Get(key); ok != held || ok && size != sizes[key] {
				t.Fatalf("Get(%d) = %d, %t; want %d, %t", key, size, ok, sizes[key], held)
			}
		} else {
			sizes[key] = random.IntN(1 << random.IntN(14))
			held = sizes[key] <= capacity/4
			cache.Put(key, sizes[key], sizes[key])
		}
		if order = slices.DeleteFunc(order, func(k int) bool { return k == key }); held {
			order = slices.Insert(order, 0, key)
		}
		total := 0
		order = slices.DeleteFunc(order, func(k int) bool {
			total += sizes[k] + overhead
			return total > capacity
		})
	}
}
