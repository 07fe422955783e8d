package exchange

import (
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

// backoff times the wait for an upstream's rate limit or overload, as the client's SDK
// would if its stream had not yet begun. Its bounds hold for a whole exchange.
type backoff struct {
	retries int
	waited  time.Duration
}

// next returns how long to wait before the try that err asks for. It reports
// false if it asks for none, or for one past the bounds.
func (b *backoff) next(err error) (time.Duration, bool) {
	if !isTransient(err) || b.retries == maxRetries {
		return 0, false
	}
	delay := firstWait << b.retries
	if e, ok := errors.AsType[*rewrite.Error](err); ok {
		if asked, ok := e.RetryDelay(); ok {
			delay = min(asked, 2*maxTotalWait)
		}
	}
	if refusal, ok := errors.AsType[*refusal](err); ok {
		if refusal.header.Get("X-Should-Retry") == "false" {
			return 0, false
		}
		if asked, ok := retryAfter(refusal.header); ok {
			delay = asked
		}
	}
	if b.waited+delay > maxTotalWait {
		return 0, false
	}
	b.retries++
	b.waited += delay
	return delay, true
}

func isTransient(err error) bool {
	e, ok := errors.AsType[*rewrite.Error](err)
	if !ok || e.AfterOutput {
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
