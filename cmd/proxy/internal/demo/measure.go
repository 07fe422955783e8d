package demo

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"

	"toolsift/internal/catalog"
	"toolsift/internal/state"
	"toolsift/internal/telemetry"
	"toolsift/internal/telemetry/control"
	"toolsift/proxy"
)

// The measurement's traffic.
const (
	conversations = 160
	controlShare  = 0.3
)

// Measure plays many conversations through a proxy that has a control group, and writes
// the comparison to out. With stay, the proxy's pages then stay up until ctx is done.
// catalogs is a store made from Settings.
func Measure(ctx context.Context, catalogs *catalog.Store, out io.Writer, stay bool) error {
	searched := make(chan string, 1) // It takes the id of the first request that lacked its tool.
	sidecar := proxy.Server{Settings: Settings(), Catalogs: catalogs, State: state.Memory()}
	sidecar.Settings.ControlShare = controlShare
	sidecar.Observers = append(sidecar.Observers, func(r *telemetry.Request) {
		if r.Searches > 0 {
			select {
			case searched <- strings.Clone(r.ID):
			default:
			}
		}
	})
	return onStage(ctx, sidecar, &upstream{}, func(ctx context.Context, s stage) error {
		fmt.Fprintf(out, "An application with %d tools holds %d conversations through toolsift, with control_share: %v.\n"+
			"The proxy is real. The upstream is a local script with no prompt cache, and its tokens are bytes / 4.\n\n",
			len(s.tools), conversations, controlShare)
		random := rand.New(rand.NewPCG(1, 1))
		for number := range conversations {
			if err := s.converse(ctx, number, random); err != nil {
				return err
			}
		}
		fmt.Fprintln(out, control.NewStudy(sidecar.State).Comparison().Text(strings.Clone))
		if !stay {
			_, err := fmt.Fprintln(out, "Next: add --stay to see this on the status page, or set control_share to measure your own traffic.")
			return err
		}
		fmt.Fprintf(out, "The status page: %s/\n", s.adminURL)
		if len(searched) > 0 {
			fmt.Fprintf(out, "A request that lacked a tool: %s/requests/%s\n", s.adminURL, <-searched)
		}
		fmt.Fprintln(out, "Press Ctrl-C to stop.")
		<-ctx.Done()
		return nil
	})
}

// converse plays two errands. Most of their results are short, and a few are long.
func (s stage) converse(ctx context.Context, number int, random *rand.Rand) error {
	var history []message
	for range 2 {
		errand := errands[random.IntN(len(errands))]
		history = append(history, message{Role: "user", Content: fmt.Sprintf("%s (#%d)", errand.user, number)})
		for {
			answer, _, err := s.ask(ctx, "demo", history)
			if err != nil {
				return fmt.Errorf("%q: %w", errand.user, err)
			}
			if history = append(history, answer); len(answer.ToolCalls) == 0 {
				break
			}
			result := strings.Repeat(resultLine, 1+int(20*math.Exp(random.NormFloat64())))
			history = append(history, message{Role: "tool", Content: result, ToolCallID: answer.ToolCalls[0].ID})
		}
	}
	return nil
}
