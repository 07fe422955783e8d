// Package inflight bounds the bytes of bodies that all requests together hold
// in memory.
package inflight

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"toolsift/internal/config"
	"toolsift/rewrite"
)

// Budget is the memory that requests share. It is safe for concurrent use.
type Budget struct {
	limit int64
	used  atomic.Int64
}

// NewBudget returns a budget of so many bytes.
func NewBudget(limit config.Size) *Budget { return &Budget{limit: int64(limit)} }

// Used returns the bytes that are claimed.
func (b *Budget) Used() int64 { return b.used.Load() }

// Claim returns an empty share of the budget for one request.
func (b *Budget) Claim() *Claim { return &Claim{budget: b} }

// Claim is one request's share of a Budget.
type Claim struct {
	budget    *Budget
	bytes     atomic.Int64
	overdraft bool
}

// AllowOverdraft makes every later Grow succeed. It is called once the upstream
// has the request, since a reply that has been paid for must not be refused.
func (c *Claim) AllowOverdraft() { c.overdraft = true }

// Grow claims more bytes, or returns a *rewrite.Error if the budget lacks them.
func (c *Claim) Grow(bytes int) error {
	if c.budget.used.Add(int64(bytes)) > c.budget.limit && !c.overdraft {
		c.budget.used.Add(-int64(bytes))
		return &rewrite.Error{
			Status: http.StatusServiceUnavailable, Code: "overloaded",
			Message: fmt.Sprintf("the requests in flight exceed limits.in_flight_bytes (%s)", config.Size(c.budget.limit)),
		}
	}
	c.bytes.Add(int64(bytes))
	return nil
}

// ShrinkTo gives back all but the given bytes.
func (c *Claim) ShrinkTo(bytes int) {
	if excess := c.bytes.Load() - int64(bytes); excess > 0 {
		c.bytes.Add(-excess)
		c.budget.used.Add(-excess)
	}
}
