package catalog

import (
	"iter"
	"math"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/zeebo/xxh3"

	"toolsift/internal/policy"
	"toolsift/rewrite"
)

// maxUnproven is how many tool lists that were seen only once are kept. A client
// that writes the time into a description sends a new list with every request,
// and must not push out the lists that others reuse.
const maxUnproven = 256

// cache keeps the catalogs of the most recently used tool lists within a number
// of bytes. Memory that catalogs share counts once. It is safe for concurrent use.
type cache struct {
	mu               sync.Mutex
	unproven, reused *simplelru.LRU[uint64, *toolList]
	users            map[any]int // It counts the catalogs that hold each piece of memory.
	free             int
	clock            uint64

	latest atomic.Pointer[toolList] // It is the list that was used last.
}

// listID tells tool lists apart. Two protocols may read the same bytes as different tools.
type listID struct{ protocol, raw string }

func idOf(toolset *rewrite.Toolset) listID { return listID{toolset.Protocol, toolset.Raw} }

func (id listID) hash() uint64 { return xxh3.HashString(id.raw) ^ xxh3.HashString(id.protocol) }

// toolList holds the catalogs that tenants have of one list of tools.
type toolList struct {
	id       listID
	key      uint64              // It is the hash of id.
	catalogs map[string]*Catalog // It is by name, since a tenant is another value after a reload.
	lastUse  uint64
}

func newCache(bytes int) *cache {
	c := &cache{users: map[any]int{}, free: bytes}
	// The only error is for a size below one.
	c.unproven, _ = simplelru.NewLRU[uint64, *toolList](math.MaxInt, nil)
	c.reused, _ = simplelru.NewLRU[uint64, *toolList](math.MaxInt, nil)
	return c
}

// get returns tenant's catalog of a list, or else another tenant's, or nil.
func (c *cache) get(id listID, tenant *policy.Tenant) *Catalog {
	var key uint64
	if latest := c.latest.Load(); latest != nil && latest.id == id {
		id, key = latest.id, latest.key // Its bytes are neither hashed nor compared again.
	} else {
		key = id.hash()
	}
	c.mu.Lock()
	found := c.use(key).catalogFor(tenant)
	c.mu.Unlock()
	// The hash is not collision-proof, so the bytes decide.
	if found == nil || idOf(found.toolset) != id {
		return nil
	}
	return found
}

// use returns the list that has key, or nil, and marks it as reused.
func (c *cache) use(key uint64) *toolList {
	list, ok := c.reused.Get(key)
	if !ok {
		list, ok = c.unproven.Peek(key)
		if !ok {
			return nil
		}
		c.unproven.Remove(key)
		c.reused.Add(key, list)
	}
	c.clock++
	list.lastUse = c.clock
	c.latest.Store(list)
	return list
}

func (l *toolList) catalogFor(tenant *policy.Tenant) *Catalog {
	if l == nil {
		return nil
	}
	if own, ok := l.catalogs[nameOf(tenant)]; ok {
		return own
	}
	for _, other := range l.catalogs {
		return other
	}
	return nil
}

func nameOf(tenant *policy.Tenant) string {
	if tenant == nil {
		return ""
	}
	return tenant.Name
}

// put adds a catalog. Its list stays until another comes, however large it is.
func (c *cache) put(catalog *Catalog) {
	id := idOf(catalog.toolset)
	key := id.hash()
	c.mu.Lock()
	defer c.mu.Unlock()
	list := c.use(key)
	if list != nil && list.id != id {
		c.evict(c.reused, key, list)
		list = nil
	}
	if list == nil {
		c.clock++
		list = &toolList{id, key, map[string]*Catalog{}, c.clock}
		c.unproven.Add(key, list)
	}
	c.hold(catalog.parts())
	if replaced, ok := list.catalogs[nameOf(catalog.tenant)]; ok {
		c.release(replaced.parts())
	}
	list.catalogs[nameOf(catalog.tenant)] = catalog

	for c.unproven.Len() > maxUnproven || c.free < 0 && c.unproven.Len()+c.reused.Len() > 1 {
		c.evictOldest()
	}
}

func (c *cache) evictOldest() {
	unprovenKey, unproven, _ := c.unproven.GetOldest()
	reusedKey, reused, _ := c.reused.GetOldest()
	if reused == nil || c.unproven.Len() > maxUnproven || unproven != nil && unproven.lastUse < reused.lastUse {
		c.evict(c.unproven, unprovenKey, unproven)
	} else {
		c.evict(c.reused, reusedKey, reused)
	}
}

func (c *cache) evict(from *simplelru.LRU[uint64, *toolList], key uint64, list *toolList) {
	from.Remove(key)
	for _, catalog := range list.catalogs {
		c.release(catalog.parts())
	}
}

func (c *cache) hold(parts iter.Seq2[any, int]) {
	for part, bytes := range parts {
		if c.users[part] == 0 {
			c.free -= bytes
		}
		c.users[part]++
	}
}

func (c *cache) release(parts iter.Seq2[any, int]) {
	for part, bytes := range parts {
		c.users[part]--
		if c.users[part] == 0 {
			delete(c.users, part)
			c.free += bytes
		}
	}
}

// parts yields each piece of memory that c keeps alive, with an estimate of its size.
func (c *Catalog) parts() iter.Seq2[any, int] {
	// These are the sizes of the structs and map entries that describe a tool.
	const perDeclaration, perTool = 150, 650
	return func(yield func(any, int) bool) {
		if !yield(c.toolset, len(c.toolset.Raw)+perDeclaration*len(c.declared)) || !yield(&c.declared[0], perTool*len(c.declared)) {
			return
		}
		if c.Ranker != nil {
			c.Ranker.Parts()(yield)
		}
	}
}
