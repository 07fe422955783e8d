package exchange

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"

	"toolsift/internal/body"
	"toolsift/internal/config"
	"toolsift/internal/upstream"
	"toolsift/rewrite"
)

// sender makes the HTTP requests of one exchange, and reads what comes back into
// the client's reply.
type sender struct {
	request   *request
	transport Transport
	client    *client
	bodyLimit config.Size
	logger    *slog.Logger

	sent int // sent counts the requests so far.
}

// refusal is an upstream's reply whose status is not a success.
type refusal struct {
	cause  *rewrite.Error
	header http.Header
	body   string
}

func (r *refusal) Error() string { return r.cause.Message }

func (r *refusal) Unwrap() error { return r.cause }

// isInvalidRequest reports whether the upstream has refused a request for its content.
func isInvalidRequest(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && (r.cause.Status == http.StatusBadRequest || r.cause.Status == http.StatusUnprocessableEntity)
}

// sendOnce makes one upstream request. If the reply is a stream, its text goes
// to the client as it arrives. misread is told the backend that the reply shows, and
// if it returns true, the reply is given up for errMisread.
func (s *sender) sendOnce(ctx context.Context, out rewrite.Outgoing, options rewrite.RoundOptions, misread func(backend string) bool) (*rewrite.Round, error) {
	options.Edited = out.Edited
	s.transport.Memory.AllowOverdraft()
	if s.request.sharesTools {
		s.transport.Memory.ShrinkTo(out.Body.Len())
	}
	header := s.nextHeader()
	upstream.AddValues(header, out.Header)
	response, err := s.request.upstream.Post(ctx, s.transport.URL, header, out.Body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if misread(upstream.BackendOf(response.Header, nil)) {
		return nil, errMisread
	}
	response.Body = &sniffer{ReadCloser: response.Body, misread: misread}

	encoding := response.Header.Get("Content-Encoding")
	upstream.EndToEnd(response.Header).Del("Content-Encoding")
	s.client.noteHead(response.StatusCode, response.Header)
	if wire := s.request.wire; succeeded(response) && wire.Stream && wire.Framing.IsStream(response.Header.Get("Content-Type"), true) {
		return s.readStream(response, encoding, options)
	}
	return s.readBody(response, encoding, options)
}

// sniffer looks for the backend's mark in the first piece of a body that is read.
type sniffer struct {
	io.ReadCloser
	misread func(backend string) bool
}

func (s *sniffer) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if misread := s.misread; misread != nil && n > 0 {
		if s.misread = nil; misread(upstream.BackendOf(nil, p[:n])) {
			return 0, errMisread
		}
	}
	return n, err
}

func succeeded(response *http.Response) bool { return response.StatusCode/100 == 2 }

// nextHeader returns the headers of the next request.
func (s *sender) nextHeader() http.Header {
	header := s.transport.Header.Clone()
	header.Del("Content-Encoding")
	header.Set("Accept-Encoding", "identity") // A compressor would hold events back.
	s.sent++
	if s.sent > 1 {
		upstream.NumberIdempotencyKey(header, s.sent)
	}
	return header
}

func (s *sender) readStream(response *http.Response, encoding string, options rewrite.RoundOptions) (*rewrite.Round, error) {
	events, err := body.Decode(response.Body, encoding)
	if err != nil {
		return nil, err
	}
	defer events.Close()
	s.client.expectStream()
	round, err := s.client.reply.ReadStream(events, options)
	if err == nil {
		upstream.Drain(response)
	}
	return round, err
}

func (s *sender) readBody(response *http.Response, encoding string, options rewrite.RoundOptions) (*rewrite.Round, error) {
	data, err := s.transport.Memory.ReadDecoded(response.Body, encoding, int(response.ContentLength), int(s.bodyLimit))
	if errors.Is(err, body.ErrTooLarge) {
		return nil, fmt.Errorf("its reply is larger than limits.body_bytes (%s)", s.bodyLimit)
	}
	if err != nil {
		return nil, err
	}
	text := string(data)
	if !succeeded(response) {
		return nil, &refusal{s.request.wire.Protocol.ReadError(response.StatusCode, response.Header, text), response.Header, text}
	}
	return s.client.reply.ReadBody(text, options)
}

// retract deletes what the client did not get of a turn from a history that the
// upstream keeps. A call that stayed there unanswered would block every later
// request. With all set, the client got nothing of the turn.
func (s *sender) retract(ctx context.Context, turn *rewrite.Turn, all bool) {
	retractor, ok := s.request.wire.Codec.(rewrite.Retractor)
	if !ok || !s.request.wire.UpstreamHistory {
		return
	}
	for _, path := range slices.Backward(retractor.Retractions(turn, all)) {
		if err := s.deleteItem(ctx, path); err != nil {
			s.logger.Warn("a call that the client never saw remains in its conversation", "id", s.request.id, "item", path, "error", err)
		}
	}
}

func (s *sender) deleteItem(ctx context.Context, path string) error {
	request := &http.Request{Method: http.MethodDelete, Header: s.nextHeader(), URL: s.transport.URL.JoinPath("..", path)}
	response, err := s.request.upstream.Do(ctx, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if !succeeded(response) {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return nil
}
