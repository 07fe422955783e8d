// Package body reads HTTP bodies into memory. It undoes their Content-Encoding,
// bounds the bytes that all requests together hold, and shares those fairly
// among callers.
package body

import (
	"fmt"
	"net/http"
	"sync"

	"github.com/dustin/go-humanize"

	"toolsift/rewrite"
)

// Budget is the memory that requests share. It is safe for concurrent use.
//
// Where there are several callers, none gets more while it holds as much as is
// free, so there is always room for another. A caller's only request is exempt,
// so that any request within its own limit can be served.
type Budget struct {
	limit int

	mu       sync.Mutex
	used     int
	byCaller map[string]int
	// shared is set once there is known to be more than one caller.
	shared     bool
	lastCaller string
}

// NewBudget returns a budget of so many bytes. shared says that there will be
// several callers. Otherwise the budget finds that out when the second one comes.
func NewBudget(limit int, shared bool) *Budget {
	return &Budget{limit: limit, byCaller: map[string]int{}, shared: shared}
}

// Used returns the bytes that are claimed.
func (b *Budget) Used() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// Claim returns an empty share of the budget for one request of a caller.
func (b *Budget) Claim(caller string) *Claim { return &Claim{budget: b, caller: caller} }

// Claim is one request's share of a Budget.
type Claim struct {
	budget *Budget
	caller string
	// The budget's mutex guards these three.
	bytes     int
	parsed    int // It is the part of bytes that AdmitValues has claimed.
	overdraft bool
}

// AllowOverdraft makes every later Grow succeed. It is called once the upstream
// has the request, since a reply that has been paid for must not be refused.
func (c *Claim) AllowOverdraft() {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.overdraft = true
}

// Grow claims more bytes, or returns a *rewrite.Error if the budget lacks them.
func (c *Claim) Grow(bytes int) error {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	return c.grow(bytes)
}

// bytesPerValue is what a parsed JSON value counts for. A request's peak memory
// is about four times its claim, and a value can become a message or a call.
const bytesPerValue = 48

// AdmitValues claims the memory that parsing so many JSON values takes, which for
// a body of tiny messages is many times its size. Any error is a *rewrite.Error.
// A request that is refused gives up its whole claim at once, so that several
// which arrive together do not all fail for each other's bytes.
func (c *Claim) AdmitValues(values int) error {
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	bytes := values * bytesPerValue
	if bytes > b.limit {
		return &rewrite.Error{
			Status: http.StatusRequestEntityTooLarge, Code: "body_too_large",
			Message: fmt.Sprintf("the request's %d JSON values take more memory than limits.in_flight_bytes (%s)", values, humanize.IBytes(uint64(b.limit))),
		}
	}
	// A request that is alone is served, even if it takes the whole budget.
	bytes = min(bytes, b.limit-c.bytes)
	if err := c.grow(bytes); err != nil {
		c.add(-c.bytes)
		return err
	}
	c.parsed += bytes
	return nil
}

func (c *Claim) grow(bytes int) error {
	b := c.budget
	b.shared = b.shared || b.lastCaller != "" && b.lastCaller != c.caller
	b.lastCaller = c.caller

	free := b.limit - b.used - bytes
	held := b.byCaller[c.caller]
	switch {
	case c.overdraft:
	case free < 0:
		return overloaded("the requests in flight exceed limits.in_flight_bytes (%s)", b.limit)
	case b.shared && held > c.bytes && held+bytes > free:
		return overloaded("this caller's requests in flight exceed its share of limits.in_flight_bytes (%s)", b.limit)
	}
	c.add(bytes)
	return nil
}

// ShrinkTo gives back all but the given bytes of body. The parsed values stay
// claimed, unless no body is left.
func (c *Claim) ShrinkTo(bytes int) {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	if bytes == 0 {
		c.parsed = 0
	}
	c.add(min(bytes+c.parsed-c.bytes, 0))
}

func (c *Claim) add(bytes int) {
	b := c.budget
	c.bytes += bytes
	b.used += bytes
	b.byCaller[c.caller] += bytes
	if b.byCaller[c.caller] == 0 {
		delete(b.byCaller, c.caller)
	}
}

func overloaded(format string, limit int) error {
	return &rewrite.Error{Status: http.StatusServiceUnavailable, Code: "overloaded", Message: fmt.Sprintf(format, humanize.IBytes(uint64(limit)))}
}
