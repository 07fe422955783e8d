package check

import (
	"context"

	"toolsift/cmd/proxy/internal/llm"
)

// Each question begins another conversation with the same tools.
const (
	firstGreeting  = "Reply with the word one."
	secondGreeting = "Reply with the word two."
	thirdGreeting  = "Reply with the word three."
)

// cacheResult is what the first requests show.
type cacheResult struct {
	Cache
	// openingTokens is the input of a request that has only the opening's tools. It is zero without usage.
	openingTokens int
	fingerprint   string
}

// checkCache sends the same tools in two conversations, and sees what the second gains.
func (p *prober) checkCache(ctx context.Context) (cacheResult, error) {
	first, err := p.greet(ctx, p.script, firstGreeting)
	if _, refused := llm.Refusal(err); refused && p.reasons {
		// Older models refuse to be asked for reasoning.
		p.reasons = false
		first, err = p.greet(ctx, p.script, firstGreeting)
	}
	if err != nil {
		return cacheResult{}, err
	}
	repeat, err := p.greet(ctx, p.script, secondGreeting)
	if err != nil {
		return cacheResult{}, err
	}
	found := cacheResult{openingTokens: first.Usage.Input, fingerprint: first.Fingerprint}
	if repeat.Usage.ReportsCache {
		found.Reported = yes("its usage counts cached tokens")
		found.Caches, err = p.cachesByUsage(ctx, repeat)
	} else {
		found.Reported = no("its usage has no count of cached tokens")
		found.Caches, err = p.cachesByTime(ctx, repeat)
	}
	return found, err
}

func (p *prober) greet(ctx context.Context, s script, greeting string) (llm.Answer, error) {
	return p.sendOrdinary(ctx, s, greeting, s.withoutLateTool())
}

// cachesByUsage gives a cache that has missed a second chance, since it may fill slowly, or lie on another machine.
func (p *prober) cachesByUsage(ctx context.Context, repeat llm.Answer) (Finding, error) {
	if !isHit(repeat, repeat.Usage.Input) {
		var err error
		if repeat, err = p.greet(ctx, p.script, thirdGreeting); err != nil {
			return Finding{}, err
		}
	}
	if isHit(repeat, repeat.Usage.Input) {
		return yes("a repeat read %d of its %d tokens from the cache", repeat.Usage.CacheRead, repeat.Usage.Input), nil
	}
	return no("a second repeat still read only %d of its %d tokens from the cache", repeat.Usage.CacheRead, repeat.Usage.Input), nil
}

// isHit reports whether most of a prefix of that many tokens came from the cache.
// Less than that may be a vendor's own preamble.
func isHit(answer llm.Answer, prefixTokens int) bool { return 2*answer.Usage.CacheRead > prefixTokens }

// cachesByTime compares the repeat with a new prompt. The first request will not
// do for that, because it may have waited for a connection or for the model to load.
func (p *prober) cachesByTime(ctx context.Context, repeat llm.Answer) (Finding, error) {
	fresh, err := p.greet(ctx, newScript(), secondGreeting)
	if err != nil {
		return Finding{}, err
	}
	const times = "a repeat took %.1f s, and a new prompt %.1f s"
	repeated, uncached := repeat.Elapsed.Seconds(), fresh.Elapsed.Seconds()
	// A smaller gap is within the noise of a network. It proves nothing, since a fast server reads any prompt quickly.
	if uncached > 3*repeated && uncached > repeated+1 {
		return yes(times, repeated, uncached), nil
	}
	return unknown(times, repeated, uncached), nil
}
