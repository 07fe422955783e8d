// Package llm owns the requests that toolsift makes of a model on its own account,
// for the commands check and eval: the choice of a protocol and a key, the body in
// each protocol, and errors that tell the user what to change.
package llm

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"toolsift/internal/config"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
	"toolsift/rewrite/protocols"
)

// Client calls one model. It follows no redirect, so the key reaches no other host.
type Client struct {
	Target
	// Now is the clock by which answers are timed.
	Now func() time.Time
	// Notices takes a line before each wait for a busy upstream.
	Notices io.Writer

	upstream *upstream.Upstream
	endpoint *url.URL
	limits   config.Limits
}

// New returns a client that must be closed.
func New(target Target, settings config.Config) (*Client, error) {
	u, err := upstream.New("", target.BaseURL, settings.Limits.UpstreamSilence)
	if err != nil {
		return nil, err
	}
	if target.Endpoint().Protocol == nil {
		return nil, fmt.Errorf("toolsift does not read the model %q on %s; name another --protocol", target.Model, target.Protocol)
	}
	if err := (upstream.Set{"": u}).SignFor(context.Background(), settings.AWSSigning); err != nil {
		return nil, err
	}
	endpoint, err := u.URL(target.route(), protocols.OmitsVersion(target.Endpoint(), target.route(), dialects[target.Protocol].header))
	if err != nil {
		return nil, err
	}
	return &Client{Target: target, Now: time.Now, Notices: io.Discard, upstream: u, endpoint: endpoint, limits: settings.Limits}, nil
}

// Close closes the client's connections.
func (c *Client) Close() { c.upstream.Close() }

// Answer is a model's whole reply.
type Answer struct {
	*rewrite.Round
	// Turn is the round's first choice.
	Turn    *rewrite.Turn
	Elapsed time.Duration
	// Header is set if anything came back, even beside an error.
	Header http.Header
}

// Send sends a request as the proxy would with that edit. It waits out a rate limit
// a few times. If the upstream answers with anything but a reply, the error is an *Error.
func (c *Client) Send(ctx context.Context, request *rewrite.Request, edit rewrite.Edit) (Answer, error) {
	const maxRetries = 3
	out := request.Write(edit)
	for retries := 0; ; retries++ {
		start := c.Now()
		response, err := c.post(ctx, out)
		if err != nil {
			return Answer{}, c.explainNoAnswer(err)
		}
		answer := Answer{Header: response.header, Elapsed: c.Now().Sub(start)}
		if response.status == http.StatusOK {
			return c.read(request, response.body, answer)
		}
		failure := c.explain(request.Protocol.ReadError(response.status, response.header, response.body))
		if !failure.transient() || retries == maxRetries {
			return answer, failure
		}
		delay := retryDelay(response.header, retries)
		fmt.Fprintf(c.Notices, "The upstream is busy (status %d). Trying again in %s.\n", failure.Status, delay)
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return answer, ctx.Err()
		}
	}
}

// wholeResponse is a response whose body has been read.
type wholeResponse struct {
	status int
	header http.Header
	body   string
}

func (c *Client) post(ctx context.Context, out rewrite.Outgoing) (wholeResponse, error) {
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"toolsift"}}
	maps.Copy(header, dialects[c.Protocol].header)
	c.Key.addTo(header, c.Protocol)
	upstream.AddValues(header, out.Header)

	response, err := c.upstream.Post(ctx, c.endpoint, header, out.Body)
	if err != nil {
		return wholeResponse{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(c.limits.BodyBytes)))
	return wholeResponse{response.StatusCode, response.Header, string(body)}, err
}

func (c *Client) read(request *rewrite.Request, body string, answer Answer) (Answer, error) {
	reply := request.NewReply(rewrite.ReplyOptions{HeldBytes: int(c.limits.HeldBytes)}, nil)
	round, err := reply.ReadBody(body, rewrite.RoundOptions{})
	if err != nil || len(round.Turns) == 0 {
		return answer, c.explain(request.Protocol.ReadError(http.StatusOK, answer.Header, body))
	}
	answer.Round, answer.Turn = round, round.Turns[0]
	return answer, nil
}

func retryDelay(header http.Header, retries int) time.Duration {
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return time.Duration(min(seconds, 60)) * time.Second
	}
	return 2 * time.Second << retries
}
