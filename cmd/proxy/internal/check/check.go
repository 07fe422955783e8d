// Package check owns the command that asks a live upstream what toolsift would
// otherwise have to assume: whether it caches prompts, takes late tools, and keeps
// reasoning. Its requests are written by the same code as the proxy's.
package check

import (
	"context"
	"errors"
	"fmt"

	"toolsift/cmd/proxy/internal/llm"
	"toolsift/internal/model"
	"toolsift/rewrite"
)

// TokensPerRequest is about the most input that a request has.
const TokensPerRequest = 9000

// MaxRequests returns the most requests that a check makes, without the repeats after a rate limit.
func MaxRequests(target llm.Target) int {
	if !target.Endpoint().TakesLateTools {
		return 3
	}
	// Four are for the cache, four for the insertion, two for a changed list, and two to compare a loss with.
	return 12
}

// Run checks the client's model, for which toolsift now assumes the given terms.
// If it has to stop early, it returns the error beside the findings so far, if any.
func Run(ctx context.Context, client *llm.Client, assumed model.Spec) (*Report, error) {
	late := client.Endpoint().TakesLateTools
	p := &prober{client: client, script: newScript(), reasons: late}
	cache, err := p.checkCache(ctx)
	if err != nil {
		return nil, err
	}
	report := &Report{Version: 1, Model: client.Model, Protocol: client.Protocol, Cache: cache.Cache}
	if late {
		report.Late, err = p.checkLateTools(ctx, cache)
	}
	report.Stopped = err != nil
	report.Requests, report.InputTokens = p.requests, p.inputTokens
	report.Settings = report.neededSettings(assumed, client.Endpoint().Protocol.String(), cache.fingerprint)
	return report, err
}

// prober sends the requests of one check, and counts them.
type prober struct {
	client *llm.Client
	script script
	// reasons is set while the requests ask the model to reason.
	reasons bool

	requests, inputTokens int
}

// result is an upstream's answer to a request, or its refusal of the request's content.
type result struct {
	llm.Answer
	refusal *llm.Error
}

func (r result) refused() bool { return r.refusal != nil }

// send asks a question with the script's tools. A refusal is a result, and no error.
func (p *prober) send(ctx context.Context, s script, question string, edit rewrite.Edit) (result, error) {
	request, err := p.client.Request(s.prompt(question, p.reasons))
	if err != nil {
		return result{}, err
	}
	p.requests++
	answer, err := p.client.Send(ctx, request, edit)
	if refusal, ok := llm.Refusal(err); ok {
		return result{refusal: refusal}, nil
	}
	if err != nil && ctx.Err() != nil {
		return result{}, errors.New("interrupted before the check was complete")
	}
	if err != nil {
		return result{}, err
	}
	p.inputTokens += answer.Usage.Input
	return result{Answer: answer}, nil
}

// sendOrdinary is like send, for a request that any upstream should take. A refusal is an error.
func (p *prober) sendOrdinary(ctx context.Context, s script, question string, edit rewrite.Edit) (llm.Answer, error) {
	r, err := p.send(ctx, s, question, edit)
	if r.refused() {
		return llm.Answer{}, fmt.Errorf("an ordinary request with tools was refused: %w", r.refusal)
	}
	return r.Answer, err
}
