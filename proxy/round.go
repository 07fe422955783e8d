package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"toolsift/rewrite"
)

// refusal is an upstream reply whose status is not a success.
type refusal struct {
	cause  *rewrite.Error
	header http.Header
	body   string
}

func (r *refusal) Error() string { return r.cause.Message }

func (r *refusal) Unwrap() error { return r.cause }

// ask returns the model's answer to the conversation and its hidden turns. If
// the upstream objects to something that toolsift can cure, it asks again.
func (x *exchange) ask(hidden []rewrite.Answer) (*rewrite.Round, error) {
	const mostCures = 16
	for cures := 0; ; cures++ {
		round, err := x.try(hidden)
		if err == nil {
			x.report.Rounds++
			x.plan.Answered(round.Usage)
			return round, nil
		}
		e, ok := errors.AsType[*rewrite.Error](err)
		if !ok || cures == mostCures || !x.cure(e, hidden) {
			return nil, err
		}
		if x.report.Rounds == 0 && !x.client.opened() {
			x.notePlan()
		}
	}
}

// try makes one upstream request.
func (x *exchange) try(hidden []rewrite.Answer) (*rewrite.Round, error) {
	x.last = x.request.Write(x.edit(hidden))
	if x.claim.overdraws = true; x.sharesTools {
		x.claim.shrink(len(x.last.Body))
	}
	response, err := x.call(x.posting(x.last.Body, x.roundHeader()))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	encoding := response.Header.Get("Content-Encoding")
	header := endToEnd(response.Header)
	header.Del("Content-Encoding")
	source := rewrite.Source{Edited: x.last.Edited, Signed: x.plan.Signed()}
	if len(hidden) > 0 {
		source.Choice = hidden[0].Turn.Choice
	}
	x.lastStatus, x.lastHeader = response.StatusCode, header
	succeeded := response.StatusCode/100 == 2
	if succeeded && x.request.Stream && !strings.Contains(header.Get("Content-Type"), "json") {
		return x.readStream(response, encoding, source)
	}

	limit := x.settings.Limits.BodyBytes
	body, err := x.claim.readDecoded(response.Body, encoding, int(response.ContentLength), int(limit))
	switch {
	case errors.Is(err, errTooLarge):
		return nil, fmt.Errorf("its reply is larger than limits.body_bytes (%s)", limit)
	case err != nil:
		return nil, err
	case !succeeded:
		return nil, &refusal{rewrite.ReadError(response.StatusCode, string(body)), header, string(body)}
	}
	return x.reply.ReadBody(string(body), source)
}

func (x *exchange) readStream(response *http.Response, encoding string, source rewrite.Source) (*rewrite.Round, error) {
	events, err := decode(response.Body, encoding)
	if err != nil {
		return nil, err
	}
	defer events.Close()
	x.client.expect(response.StatusCode, x.replyHeader(x.lastHeader.Clone()))
	round, err := x.reply.ReadStream(events, source)
	if err == nil {
		response.Body.(*replyBody).drain()
	}
	return round, err
}

// roundHeader returns the headers of a request whose reply toolsift reads.
func (x *exchange) roundHeader() http.Header {
	header := x.upstreamHeader()
	header.Del("Content-Encoding")
	header.Set("Accept-Encoding", "identity") // a compressor would hold events back
	// Another body under the same key would be answered with the first reply.
	if x.tries++; x.tries > 1 {
		for _, name := range idempotencyHeaders {
			if key := header[name]; key != nil { //nolint:staticcheck // see upstreamHeader
				header[name] = []string{key[0] + "-" + strconv.Itoa(x.tries)}
			}
		}
	}
	return header
}
