package rewrite

import (
	"errors"
	"io"
	"sync"
	"time"

	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/textcall"
)

// ReplyOptions shape a Reply.
type ReplyOptions struct {
	// HeldBytes bounds the calls that are held back for one round. It also
	// bounds the copy of streamed text that is kept for hidden rounds.
	HeldBytes int
	// EventBytes bounds one event of a stream.
	EventBytes int
	// SumInput reports the input of all rounds, not only the last one's.
	SumInput bool
	// UserAgent is the client's header of that name. Some agents stop retrying
	// only at an error of a particular form.
	UserAgent string
	// TextCalls, if set, makes real calls of those that the model writes as text.
	TextCalls *textcall.Tools
	// Recalled returns what the model has read beyond the request's own strings, and
	// whether it has read more that is unknown. No call is made of text that it may
	// have copied from there. It is asked only about a reply that has such text.
	Recalled func() (texts []string, partial bool)
	// MayContinue keeps a stream from ending with a turn that has no calls.
	MayContinue bool
	// SkipEvents is how many events the client already has of a stream that it resumes.
	SkipEvents int
	// TimesOutput makes a stream note its FirstOutput.
	TimesOutput bool
}

// RoundOptions says what a round is the answer to.
type RoundOptions struct {
	// Edited is that of the Outgoing request.
	Edited []string
	// Choice is the one that a hidden round answers for.
	Choice int
	// Signed says that the model signs its reasoning over the messages before
	// it. The client then gets only the first round's, as it could not replay
	// any that follows a hidden turn:
	// https://platform.claude.com/docs/en/build-with-claude/preserved-thinking.
	Signed bool
}

// Reply makes one reply for the client out of one or more rounds, which are
// either all streamed or all whole. Only Heartbeat may be called while another
// method runs.
type Reply struct {
	request *Request
	draft   Draft

	mu          sync.Mutex // orders Heartbeat with the rest
	client      io.Writer
	splicer     Splicer // nil until a round is streamed
	ended       bool
	firstOutput time.Time
}

// Thread is what a later request needs in order to continue from a reply that
// the upstream has stored.
type Thread struct {
	IDs                []string          // by which the client may name the reply; the last is the upstream's
	CallsWithoutResult []Call            // that the client did not get
	ResultsWithoutCall []string          // ids of the calls that the client got, and the upstream has as text
	Orphans            []string          // reasoning items that the client got without their calls
	NoteID             string            // of the item that holds the turn's Note, which the upstream lacks
	UpstreamIDs        map[string]string // of the calls that the client knows by other ids
}

// NewReply starts the reply to r. If it is streamed, it is written to client.
func (r *Request) NewReply(options ReplyOptions, client io.Writer) *Reply {
	reader, _ := r.Codec.(TextCallReader)
	return &Reply{request: r, client: client, draft: Draft{
		Options: options, Budget: Budget{limit: options.HeldBytes},
		request: r, input: input{request: r, codec: reader, recalled: options.Recalled},
	}}
}

// ReadBody reads a round that was not streamed.
func (r *Reply) ReadBody(body string, source RoundOptions) (*Round, error) {
	if r.splicer != nil {
		return nil, BrokenReply("the upstream stopped streaming between rounds")
	}
	if !rawjson.IsObject(body) {
		return nil, BrokenReply("the upstream's reply is not a JSON object")
	}
	r.draft.startRound(source)
	if calls := r.draft.TextCalls; calls != nil {
		body = calls.codec.RecoverBody(calls, body)
	}
	round := r.request.Codec.ReadBody(body)
	for _, turn := range round.Turns {
		if len(round.Turns) > MaxParts || len(turn.Calls) > MaxParts {
			return nil, TooManyParts()
		}
		for _, call := range turn.Calls {
			if err := r.draft.Budget.Hold(len(call.Arguments)); err != nil {
				return nil, err
			}
		}
	}
	if len(r.draft.Rounds) > 0 && len(round.Turns) == 0 {
		return nil, ReplyError(body)
	}
	return r.draft.add(round), nil
}

// ReadStream reads a streamed round, and writes what need not be held to the
// client as it arrives. An error of the stream or the client is returned as it
// is; any other is an *Error.
func (r *Reply) ReadStream(stream io.Reader, source RoundOptions) (*Round, error) {
	if r.splicer == nil && len(r.draft.Rounds) > 0 {
		return nil, BrokenReply("the upstream began to stream between rounds")
	}
	err := r.write(func() string {
		r.draft.startRound(source)
		if r.splicer != nil {
			return r.splicer.Begin()
		}
		r.splicer, r.draft.streamed = r.request.Codec.NewSplicer(&r.draft), true
		return ""
	})
	if err == nil {
		err = r.spliceAll(r.events(stream))
	}
	switch {
	case errors.Is(err, ErrEventTooLong):
		return nil, BrokenReply("an event from the upstream is longer than limits.body_bytes (%d)", r.draft.Options.EventBytes)
	case err != nil && !errors.Is(err, io.EOF):
		if e, ok := errors.AsType[*Error](err); ok && e.FromUpstream() {
			r.mu.Lock()
			defer r.mu.Unlock()
			e.AfterOutput = r.splicer.HasOutput()
		}
		return nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	round, err := r.splicer.End()
	if err != nil {
		return nil, err
	}
	return r.draft.add(round), nil
}

// events returns a function that reads the next event of a round.
func (r *Reply) events(stream io.Reader) func() (Event, error) {
	next := r.request.Framing.Events(stream, r.draft.Options.EventBytes)
	if calls := r.draft.TextCalls; calls != nil {
		return (&filteredEvents{source: next, filter: calls.codec.NewTextFilter(calls)}).next
	}
	return next
}

// spliceAll reads events up to the round's last one, or to an error.
func (r *Reply) spliceAll(next func() (Event, error)) error {
	for {
		e, err := next()
		if err != nil {
			return err
		}
		last, err := r.splice(e)
		if failure, ok := errors.AsType[*Error](err); ok && failure.Event.Raw != "" {
			failure.Sequel = r.readSequel(next)
		}
		if last || err != nil {
			return err
		}
	}
}

// readSequel returns the event that follows an error event and says more of it, if one does.
func (r *Reply) readSequel(next func() (Event, error)) Event {
	if reader, ok := r.splicer.(SequelReader); ok {
		if e, err := next(); err == nil && reader.IsSequel(e) {
			return e
		}
	}
	return Event{}
}

func (r *Reply) splice(e Event) (last bool, err error) {
	writeErr := r.write(func() (frames string) {
		if e.Data == "" {
			return e.Raw
		}
		frames, last, err = r.splicer.Read(e)
		if r.draft.Options.TimesOutput && r.firstOutput.IsZero() && frames != "" && r.splicer.HasOutput() {
			r.firstOutput = time.Now()
		}
		return frames
	})
	if writeErr != nil {
		return false, writeErr
	}
	return last, err
}

// Streamed reports whether the reply is a stream.
func (r *Reply) Streamed() bool { return r.splicer != nil }

// FirstOutput returns when a stream first passed on text or reasoning, or the zero time.
func (r *Reply) FirstOutput() time.Time { return r.firstOutput }

// Heartbeat tells the client of a stream that it is still alive.
func (r *Reply) Heartbeat() error {
	return r.write(func() string {
		if r.splicer == nil {
			return ""
		}
		return r.splicer.Heartbeat()
	})
}

// Body returns the reply that is not streamed, given each choice's last turn.
func (r *Reply) Body(turns []*Turn) string {
	if len(turns) == 0 {
		return r.draft.Rounds[0].Body
	}
	for _, turn := range turns {
		r.draft.unsayRepeated(turn)
	}
	return r.request.Codec.WriteBody(&r.draft, turns)
}

// Finish returns the last frames of a stream, given each choice's last turn.
// Nothing more is written to the client.
func (r *Reply) Finish(turns []*Turn) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
	return r.splicer.Finish(turns)
}

// Fail is like Finish, for a stream that ends in the protocol's error event.
func (r *Reply) Fail(e *Error) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
	return r.splicer.Fail(e)
}

// FailsInStream reports whether the client should get e from Fail, even if it
// has had nothing yet and could be sent a status. That is so for an error that
// the upstream streamed, and for one whose status the client would retry in vain.
func (r *Reply) FailsInStream(e *Error) bool {
	stopper, ok := r.splicer.(RetryStopper)
	return r.Streamed() && (e.Event.Raw != "" || e.Sequel.Raw != "" || ok && stopper.WouldRetry(e))
}

// Thread describes the reply that Body or Finish wrote. It has no IDs if the
// upstream did not store that.
func (r *Reply) Thread() Thread { return r.draft.Thread }

// write sends the client what frames returns, unless the stream has ended.
func (r *Reply) write(frames func() string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended {
		return nil
	}
	text := frames()
	if text == "" {
		return nil
	}
	_, err := io.WriteString(r.client, text)
	return err
}
