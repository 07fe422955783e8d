package guard_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"toolsift/internal/guard"
)

var (
	table = guard.Tool{Schema: `{"properties":{"rows":{"type":"array","maxItems":50000,"items":{"anyOf":[{"type":"null"},
		{"type":"object","required":["a"],"properties":{"a":{"type":"integer"},"b":{"type":"integer"}}}]}},"note":{}}}`}
	largeCall = `{"note":"x","rows":[` + strings.Repeat(`{"a":1,"b":2},`, 45_000) + `null]}`
)

func TestALargeCallTakesMemoryInProportion(t *testing.T) {
	g := newGuard(t, guard.Options{})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	v := g.Check(table, largeCall, nil)
	runtime.ReadMemStats(&after)
	if perByte := int(after.TotalAlloc-before.TotalAlloc) / len(largeCall); v.Faults != nil || perByte > 35 {
		t.Errorf("%d bytes allocated for each byte of the call; faults: %v", perByte, v.Faults)
	}
}

// Each large call is held in mid-validation, where it asks for the conversation.
func TestLargeCallsWaitTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGuard(t, guard.Options{})
		tool := table
		tool.Grounded = []string{"note"}
		var started atomic.Int32
		proceed := make(chan struct{})
		said := func() []string {
			started.Add(1)
			<-proceed
			return []string{"x"}
		}
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				if v := g.Check(tool, largeCall, said); v.Faults != nil {
					t.Errorf("faulted for waiting: %v", v.Faults)
				}
			})
		}
		ctx, leave := context.WithCancel(t.Context())
		synctest.Wait()
		if started.Load() != 1 {
			t.Errorf("%d calls are in memory at once", started.Load())
		}
		if v := g.Check(put, smallCall, nil); v.Faults != nil {
			t.Errorf("a small call did not pass the large ones: %v", v.Faults)
		}

		left := make(chan error)
		go func() {
			_, err := g.guard.Valid(ctx, table, largeCall)
			left <- err
		}()
		synctest.Wait()
		leave()
		if err := <-left; !errors.Is(err, context.Canceled) {
			t.Errorf("a waiting call whose client left: %v", err)
		}
		close(proceed)
		wg.Wait()
	})
}

// doneAfter is a context that is done from its nth poll on.
type doneAfter struct {
	context.Context
	polls atomic.Int32
	n     int32
}

func (c *doneAfter) Err() error {
	if c.polls.Add(1) >= c.n {
		return context.Canceled
	}
	return nil
}

func TestValidationStopsWhenTheClientLeaves(t *testing.T) {
	g := newGuard(t, guard.Options{})
	g.Valid(table, `{}`) // This compiles the schema.
	ctx := &doneAfter{Context: t.Context(), n: 5}
	if _, err := g.guard.Valid(ctx, table, largeCall); !errors.Is(err, context.Canceled) || ctx.polls.Load() > ctx.n+1 {
		t.Errorf("got %v after %d polls", err, ctx.polls.Load())
	}
	if faults := g.Valid(table, largeCall); faults != nil {
		t.Errorf("the unfinished verdict was remembered: %v", faults)
	}
}

// taggedUnion returns a tool whose rows each take one of 200 forms, and a call of it.
func taggedUnion(rows int) (guard.Tool, string) {
	var forms, calls []string
	for i := range 200 {
		forms = append(forms, fmt.Sprintf(`{"type":"object","required":["op"],"properties":{"op":{"const":"op%d"},"v%[1]d":{"type":"integer"}}}`, i))
	}
	for i := range rows {
		calls = append(calls, fmt.Sprintf(`{"v%d":1,"op":"op%[1]d"}`, i%200))
	}
	return guard.Tool{Schema: `{"properties":{"rows":{"items":{"oneOf":[` + strings.Join(forms, ",") + `]}}}}`},
		`{"rows":[` + strings.Join(calls, ",") + `]}`
}

// Trying each form on each row would pass the limit on steps.
func TestATaggedUnionGoesStraightToItsBranch(t *testing.T) {
	tool, arguments := taggedUnion(20_000)
	if v := newGuard(t, guard.Options{}).Check(tool, arguments, nil); v.Faults != nil {
		t.Error(v.Faults)
	}
}

func TestManyCallsWithPatternsDrawNoFault(t *testing.T) {
	t.Parallel()
	g := newGuard(t, guard.Options{})
	tool := guard.Tool{Schema: `{"properties":{"data":{"pattern":"^(?!=)[A-Za-z0-9+/]*={0,2}$"}}}`}
	arguments := `{"data":"` + strings.Repeat("QUJD", 10_000) + `"}`
	var wg sync.WaitGroup
	for range 200 {
		wg.Go(func() {
			if v := g.Check(tool, arguments, nil); v.Faults != nil {
				t.Error(v.Faults)
			}
		})
	}
	wg.Wait()
}

func BenchmarkLargeCalls(b *testing.B) {
	union, unionCall := taggedUnion(900)
	for name, c := range map[string]struct {
		tool      guard.Tool
		arguments string
	}{"rows": {table, largeCall}, "union": {union, unionCall}} {
		b.Run(name, func(b *testing.B) {
			g := newGuard(b, guard.Options{})
			g.Check(c.tool, c.arguments, nil)
			b.ReportAllocs()
			for b.Loop() {
				g.Check(c.tool, c.arguments, nil)
			}
		})
	}
}
