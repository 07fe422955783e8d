package catalog

import (
	"fmt"
	"testing"

	"toolsift/internal/policy"
)

// body returns a request with 40 tools whose names open with prefix.
func body(prefix string, extra ...string) string {
	for i := range 40 {
		extra = append(extra, fmt.Sprint(prefix, i))
	}
	return `{"tools":` + list(extra...) + `}`
}

func (s *Store) usedBytes() int { return s.options.CacheBytes - s.cache.free }

func TestTenantsWithTheSameRightsPayOnce(t *testing.T) {
	s := open(t)
	read(t, s, body("tool"), nil)
	one := s.usedBytes()
	for i := range 100 {
		tenant := &policy.Tenant{Name: fmt.Sprint("tenant", i), Deny: []string{fmt.Sprint("late", i)}}
		if c := read(t, s, body("tool"), tenant); c.tenant != tenant {
			t.Fatalf("%s got the catalog of %v", tenant.Name, c.tenant)
		}
	}
	if s.usedBytes() != one {
		t.Errorf("101 tenants take %d bytes, and one takes %d", s.usedBytes(), one)
	}
}

func TestToolsThatCatalogsShareCountOnce(t *testing.T) {
	s := open(t)
	read(t, s, body("tool", "first"), nil)
	one := s.usedBytes()
	read(t, s, body("tool", "second"), nil)
	if more := s.usedBytes() - one; more <= 0 || more > one/2 {
		t.Errorf("a catalog takes %d bytes, and one that differs in one tool takes %d more", one, more)
	}
}

func TestTheLeastRecentlyUsedCatalogLeaves(t *testing.T) {
	s := open(t)
	busy := read(t, s, body("busy"), nil)
	s.cache.free = 3 * s.usedBytes()
	idle := read(t, s, body("idle"), nil)
	for i := range 20 {
		read(t, s, body(fmt.Sprint("other", i, "x")), nil)
		if read(t, s, body("busy"), nil) != busy || s.cache.free < 0 {
			t.Fatalf("after %d others the busy catalog was made again, or %d bytes are free", i+1, s.cache.free)
		}
	}
	if read(t, s, body("idle"), nil) == idle {
		t.Error("the idle catalog is still there")
	}
}

func TestListsSeenOnceDoNotFillTheCache(t *testing.T) {
	s := open(t)
	steady := read(t, s, body("tool"), nil)
	read(t, s, body("tool"), nil)
	for i := range 2 * maxUnproven {
		read(t, s, `{"tools":`+list(fmt.Sprint("clock", i))+`}`, nil)
	}
	if read(t, s, body("tool"), nil) != steady || s.cache.unproven.Len() != maxUnproven {
		t.Errorf("%d lists are kept, or the steady one was lost", s.cache.unproven.Len())
	}
}
