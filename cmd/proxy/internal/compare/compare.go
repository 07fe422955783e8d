// Package compare owns the measurement of toolsift on a real model: it asks each
// labelled case directly and through the proxy, and compares the two replies.
package compare

import (
	"context"
	"fmt"
	"io"
	"slices"

	"toolsift/cmd/proxy/internal/eval"
	"toolsift/cmd/proxy/internal/explain"
	"toolsift/cmd/proxy/internal/llm"
	"toolsift/internal/catalog"
	"toolsift/internal/guard"
	"toolsift/rewrite"
)

// maxFailures is how many cases in a row may fail on both sides before the run ends.
const maxFailures = 3

// Comparison is a model, and a running proxy in front of it.
type Comparison struct {
	Direct, Proxied *llm.Client
	// Catalogs are the proxy's, and Observer gets its records.
	Catalogs *catalog.Store
	Observer *Observer
	// Progress takes progress bars, unless it is nil.
	Progress io.Writer
}

// Run asks the suite's cases, one request at a time. If it has to stop early, it
// returns the error beside a report of the cases so far, which is nil if there are none.
func (c Comparison) Run(ctx context.Context, suite Suite) (*Report, error) {
	if err := c.prepare(ctx, suite); err != nil {
		return nil, err
	}
	validator := guard.New(guard.Options{})
	defer validator.Close()
	judge := judge{validator: validator, tools: suite.Tools}

	var pairs []Pair
	var stopped error
	bar := explain.NewBar(c.Progress, "asking the model", len(suite.Cases))
	for _, labelled := range suite.Cases {
		pair := c.ask(ctx, suite, labelled, judge)
		if ctx.Err() != nil {
			stopped = fmt.Errorf("interrupted after %d of %d cases", len(pairs), len(suite.Cases))
			break
		}
		pairs = append(pairs, pair)
		if keepsFailing(pairs) {
			stopped = fmt.Errorf("stopped at case %d of %d, since requests fail with and without toolsift: %s", len(pairs), len(suite.Cases), pair.Direct.Error)
			break
		}
		_ = bar.Add(1) // A bar's errors change no result.
	}
	_ = bar.Clear() // A run that stops early would leave the bar in front of the report.
	if !slices.ContainsFunc(pairs, Pair.answered) {
		return nil, stopped
	}
	return newReport(c.Direct.Target, len(suite.Tools), pairs), stopped
}

// keepsFailing reports whether neither side has answered the first case, as with a
// wrong key or model, or several cases in a row.
func keepsFailing(pairs []Pair) bool {
	return !slices.ContainsFunc(pairs[max(len(pairs)-maxFailures, 0):], Pair.answered)
}

// prepare finds a case that cannot be sent before any is paid for, and waits until
// the proxy has embedded the tools.
func (c Comparison) prepare(ctx context.Context, suite Suite) error {
	for _, labelled := range suite.Cases {
		if _, err := c.Direct.Request(llm.Prompt{Messages: labelled.Messages}); err != nil {
			return fmt.Errorf("case %q: %w", labelled.ID, err)
		}
	}
	request, err := c.Proxied.Request(llm.Prompt{Tools: suite.Tools})
	if err != nil {
		return err
	}
	c.Catalogs.Of(request.Toolset, nil)
	return explain.Await(ctx, c.Catalogs, c.Progress)
}

func (c Comparison) ask(ctx context.Context, suite Suite, labelled eval.Case, judge judge) Pair {
	pair := Pair{ID: labelled.ID, Expect: append([]string{}, labelled.Expect...)}
	answer, err := send(ctx, c.Direct, llm.Prompt{Messages: labelled.Messages, Tools: suite.directTools()})
	pair.Direct = judge.reply(ctx, labelled, answer, err)

	answer, err = send(ctx, c.Proxied, llm.Prompt{Messages: labelled.Messages, Tools: suite.Tools})
	pair.Proxied = judge.reply(ctx, labelled, answer, err)
	if seen, ok := c.Observer.await(ctx, answer.Header.Get("X-Toolsift-Request-Id")); ok {
		pair.Proxied.setUsage(seen.usage)
		pair.Hidden = seen.hidden(labelled)
	}
	return pair
}

func send(ctx context.Context, client *llm.Client, prompt llm.Prompt) (llm.Answer, error) {
	request, err := client.Request(prompt)
	if err != nil {
		return llm.Answer{}, err
	}
	return client.Send(ctx, request, rewrite.Edit{})
}

// judge marks the replies of both sides by the same rules.
type judge struct {
	validator *guard.Guard
	tools     []rewrite.Tool
}

func (j judge) reply(ctx context.Context, labelled eval.Case, answer llm.Answer, err error) Reply {
	reply := Reply{Calls: []Call{}, Seconds: answer.Elapsed.Seconds()}
	if err != nil {
		reply.Error = err.Error()
		return reply
	}
	reply.setUsage(answer.Usage)
	for _, call := range answer.Turn.Calls {
		reply.Calls = append(reply.Calls, Call{Name: call.Name, Valid: j.isValid(ctx, call)})
	}
	if len(reply.Calls) == 0 {
		reply.Right = len(labelled.Expect) == 0
	} else {
		reply.Right = slices.Contains(labelled.Expect, reply.Calls[0].Name)
	}
	return reply
}

// isValid reports whether a call names a declared tool and satisfies its schema as it stands.
func (j judge) isValid(ctx context.Context, call rewrite.Call) bool {
	i := slices.IndexFunc(j.tools, func(tool rewrite.Tool) bool { return tool.Name == call.Name })
	if i < 0 {
		return false
	}
	tool := guard.Tool{Name: j.tools[i].Name, Description: j.tools[i].Description, Schema: j.tools[i].Schema}
	faults, err := j.validator.Valid(ctx, tool, call.Arguments)
	return err == nil && len(faults) == 0
}
