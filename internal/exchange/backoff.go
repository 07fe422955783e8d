package exchange

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"toolsift/rewrite"
)

const (
	// The vendors' SDKs retry twice, and follow a Retry-After of up to a minute:
	// https://github.com/openai/openai-python/blob/main/src/openai/_base_client.py
	maxRetries   = 2
	maxTotalWait = time.Minute
	firstWait    = 500 * time.Millisecond

	// statusOverloaded is Anthropic's: https://platform.claude.com/docs/en/api/errors
	statusOverloaded = 529
)

// backoff waits out an upstream's rate limit or overload, as the client's SDK
// would if its stream had not yet begun. Its bounds hold for a whole exchange.
type backoff struct {
	retries int
	waited  time.Duration
}

// wait reports whether err asks for another try within the bounds, once the time
// for that try has come.
func (b *backoff) wait(ctx context.Context, err error) bool {
	if !isTransient(err) || b.retries == maxRetries {
		return false
	}
	delay := firstWait << b.retries
	if refusal, ok := errors.AsType[*refusal](err); ok {
		if refusal.header.Get("X-Should-Retry") == "false" {
			return false
		}
		if asked, ok := retryAfter(refusal.header); ok {
			delay = asked
		}
	}
	if b.waited+delay > maxTotalWait {
		return false
	}
	b.retries++
	b.waited += delay
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}

func isTransient(err error) bool {
	e, ok := errors.AsType[*rewrite.Error](err)
	if !ok {
		return false
	}
	switch e.Status {
	case http.StatusTooManyRequests:
		// OpenAI gives an empty account this status too, and waiting does not help it:
		// https://developers.openai.com/api/docs/guides/error-codes
		return e.Code != "insufficient_quota"
	case http.StatusServiceUnavailable, statusOverloaded:
		return true
	}
	return false
}

// retryAfter reads how long an upstream asks its client to wait.
func retryAfter(header http.Header) (time.Duration, bool) {
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		return seconds(ms / 1000), true
	}
	if s, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && s >= 0 {
		return seconds(s), true
	}
	date, err := http.ParseTime(header.Get("Retry-After"))
	return seconds(max(time.Until(date).Seconds(), 0)), err == nil
}

// seconds converts a number of seconds, which may be too large for a time.Duration.
func seconds(s float64) time.Duration {
	return time.Duration(min(s, 2*maxTotalWait.Seconds()) * float64(time.Second))
}
