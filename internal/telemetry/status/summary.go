package status

import (
	"fmt"
	"io"
	"sync"
	"text/tabwriter"

	"toolsift/internal/telemetry"
)

// Summary sums the requests of one process, and writes the status page's headline
// figures as text. It is safe for concurrent use.
type Summary struct {
	// Shadow makes it tell what enforcing would have done.
	Shadow bool

	mu       sync.Mutex
	requests int
	totals   totals
}

// Record adds a request that has ended.
func (s *Summary) Record(r *telemetry.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	if r.Reason != "" {
		s.totals.add(countsOf(r), r.Cost())
	}
}

// Write writes a few lines on what toolsift has done.
func (s *Summary) Write(w io.Writer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.requests == 0 {
		_, err := fmt.Fprintln(w, "toolsift: no request came. The command may take its base URL from somewhere other than the variables above.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "toolsift: %s, %s with tools\n", counted(s.requests, "request"), whole(s.totals.Counts.Requests))
	if s.totals.Counts.Requests > 0 {
		for _, f := range s.totals.Counts.figures(newCosts(s.totals.Costs.Totals()), s.Shadow) {
			fmt.Fprintf(table, "  %s\t%s\t%s\n", f.Label, f.Value, f.Detail)
		}
	}
	for _, notice := range s.totals.Counts.Degraded.notices() {
		fmt.Fprintln(table, notice)
	}
	return table.Flush()
}
