package rewrite

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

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
	options ReplyOptions
	source  RoundOptions // of the latest round
	rounds  []*Round
	thread  Thread
	// textCalls is that of the latest round. It is nil if text stays text.
	textCalls *textCalls
	input     input
	// holdsText and mutesText say that the latest round's text waits for its end,
	// and that the client never gets it.
	holdsText, mutesText bool

	mu      sync.Mutex // orders Heartbeat with the rest
	client  io.Writer
	splicer splicer // nil until a round is streamed
	budget  budget
	ended   bool
}

// splicer joins a protocol's streams. Each string that it returns is frames
// for the client.
type splicer interface {
	// begin starts another round, which replaces the calls that are held.
	begin() string
	// read takes an event that has data. It reports whether that was the last.
	read(e event) (frames string, last bool, err error)
	// hasOutput reports whether the round so far has anything that the client
	// would get even if another round replaced it.
	hasOutput() bool
	// end returns the round that was read, or an error if it is incomplete.
	end() (*Round, error)
	heartbeat() string
	finish(turns []*Turn) string
	fail(e *Error) string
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
	return &Reply{
		request: r, options: options, client: client,
		budget: budget{limit: options.HeldBytes}, input: input{request: r, recalled: options.Recalled},
	}
}

// ReadBody reads a round that was not streamed.
func (r *Reply) ReadBody(body string, source RoundOptions) (*Round, error) {
	if r.splicer != nil {
		return nil, brokenReply("the upstream stopped streaming between rounds")
	}
	if !isObject(body) {
		return nil, brokenReply("the upstream's reply is not a JSON object")
	}
	r.startRound(source)
	if r.textCalls != nil {
		body = formats[r.request.Protocol].recoverBody(r.textCalls, body)
	}
	round := formats[r.request.Protocol].readBody(r.request, body)
	for _, turn := range round.Turns {
		if len(round.Turns) > maxParts || len(turn.Calls) > maxParts {
			return nil, tooManyParts()
		}
		for _, call := range turn.Calls {
			if err := r.budget.hold(len(call.Arguments)); err != nil {
				return nil, err
			}
		}
	}
	if len(r.rounds) > 0 && len(round.Turns) == 0 {
		return nil, replyError(body)
	}
	return r.add(round), nil
}

// ReadStream reads a streamed round, and writes what need not be held to the
// client as it arrives. An error of the stream or the client is returned as it
// is; any other is an *Error.
func (r *Reply) ReadStream(stream io.Reader, source RoundOptions) (*Round, error) {
	if r.splicer == nil && len(r.rounds) > 0 {
		return nil, brokenReply("the upstream began to stream between rounds")
	}
	err := r.write(func() string {
		r.startRound(source)
		if r.splicer != nil {
			return r.splicer.begin()
		}
		r.splicer = formats[r.request.Protocol].newSplicer(r)
		return ""
	})
	if err == nil {
		err = r.spliceAll(r.events(stream))
	}
	switch {
	case errors.Is(err, errEventTooLong):
		return nil, brokenReply("an event from the upstream is longer than limits.body_bytes (%d)", r.options.EventBytes)
	case err != nil && !errors.Is(err, io.EOF):
		if e, ok := errors.AsType[*Error](err); ok && e.FromUpstream() {
			r.mu.Lock()
			defer r.mu.Unlock()
			e.AfterOutput = r.splicer.hasOutput()
		}
		return nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	round, err := r.splicer.end()
	if err != nil {
		return nil, err
	}
	return r.add(round), nil
}

func (r *Reply) startRound(source RoundOptions) {
	r.source = source
	r.budget.held = 0
	r.planText()
	r.textCalls = r.newTextCalls()
}

// events returns a function that reads the next event of a round.
func (r *Reply) events(stream io.Reader) func() (event, error) {
	reader := eventReader{bufio.NewReader(stream), r.options.EventBytes}
	if r.textCalls == nil {
		return reader.next
	}
	filtered := &filteredEvents{source: reader, filter: formats[r.request.Protocol].newTextFilter(r.textCalls)}
	return filtered.next
}

// spliceAll reads events up to the round's last one, or to an error.
func (r *Reply) spliceAll(next func() (event, error)) error {
	for {
		e, err := next()
		if err != nil {
			return err
		}
		last, err := r.splice(e)
		if failure, ok := errors.AsType[*Error](err); ok && failure.event.raw != "" && r.request.Protocol == Responses {
			failure.failed = readFailed(next)
		}
		if last || err != nil {
			return err
		}
	}
}

// readFailed returns the response.failed event that follows an error event, if
// one does. Codex learns only from that what went wrong:
// https://github.com/maximhq/bifrost/issues/4413.
func readFailed(next func() (event, error)) event {
	e, err := next()
	if err != nil || !isObject(e.data) || gjson.Get(e.data, "type").Str != "response.failed" || !gjson.Get(e.data, "response").IsObject() {
		return event{}
	}
	return e
}

func (r *Reply) splice(e event) (last bool, err error) {
	writeErr := r.write(func() (frames string) {
		if e.data == "" {
			return e.raw
		}
		frames, last, err = r.splicer.read(e)
		return frames
	})
	if writeErr != nil {
		return false, writeErr
	}
	return last, err
}

func (r *Reply) add(round *Round) *Round {
	if len(r.rounds) > 0 {
		round.Turns = round.Turns[:1]
		round.Turns[0].Choice = r.source.Choice
	}
	for _, turn := range round.Turns {
		turn.textLeft, turn.unsaid = r.Streamed() && !r.holdsText && turn.Text != "", r.mutesText
	}
	if r.textCalls != nil {
		r.textCalls.mark(round, r.hidden())
	}
	round.Usage = readUsage(round.usage)
	r.rounds = append(r.rounds, round)
	return round
}

// Streamed reports whether the reply is a stream.
func (r *Reply) Streamed() bool { return r.splicer != nil }

// Heartbeat tells the client of a stream that it is still alive.
func (r *Reply) Heartbeat() error {
	return r.write(func() string {
		if r.splicer == nil {
			return ""
		}
		return r.splicer.heartbeat()
	})
}

// Body returns the reply that is not streamed, given each choice's last turn.
func (r *Reply) Body(turns []*Turn) string {
	if len(turns) == 0 {
		return r.rounds[0].body
	}
	for _, turn := range turns {
		r.unsayRepeated(turn)
	}
	return formats[r.request.Protocol].writeBody(r, turns)
}

// Finish returns the last frames of a stream, given each choice's last turn.
// Nothing more is written to the client.
func (r *Reply) Finish(turns []*Turn) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
	return r.splicer.finish(turns)
}

// Fail is like Finish, for a stream that ends in the protocol's error event.
func (r *Reply) Fail(e *Error) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
	return r.splicer.fail(e)
}

// FailsInStream reports whether the client should get e from Fail, even if it
// has had nothing yet and could be sent a status. That is so for an error that
// the upstream streamed, and for one whose status the client would retry in vain.
func (r *Reply) FailsInStream(e *Error) bool {
	return r.Streamed() && (e.event.raw != "" || e.failed.raw != "" || r.wouldBeRetried(e))
}

// Thread describes the reply that Body or Finish wrote. It has no IDs if the
// upstream did not store that.
func (r *Reply) Thread() Thread { return r.thread }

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

// hidden reports whether the round being read follows a hidden turn.
func (r *Reply) hidden() bool { return len(r.rounds) > 0 }

// hidesUsage reports whether the usage was requested by toolsift alone.
func (r *Reply) hidesUsage() bool { return slices.Contains(r.source.Edited, "stream_options") }

// replacedTurns returns the turns that t took the place of.
func (r *Reply) replacedTurns(t *Turn) []*Turn {
	turns := r.turnsOf(t.Choice)
	return turns[:max(slices.IndexFunc(turns, func(other *Turn) bool { return other.round == t.round }), 0)]
}

// withUsage returns doc, a reply object, with the usage of all rounds.
func (r *Reply) withUsage(doc string) string {
	if len(r.rounds) == 1 {
		return doc
	}
	if usage := combinedUsage(r.rounds, r.options.SumInput); usage != "" {
		return set(doc, "usage", usage)
	}
	return doc
}

// noteStored notes that the client knows the reply as clientID, and the upstream
// has stored its last turn, t, as upstreamID.
func (r *Reply) noteStored(t *Turn, clientID, upstreamID string) {
	if !r.request.stored() || upstreamID == "" {
		return
	}
	if clientID != "" && clientID != upstreamID {
		r.thread.IDs = append(r.thread.IDs, clientID)
	}
	r.thread.IDs = append(r.thread.IDs, upstreamID)
	r.thread.UpstreamIDs = t.fixedIDs()
	for _, call := range t.withheld() {
		if !call.FromText {
			r.thread.CallsWithoutResult = append(r.thread.CallsWithoutResult, call)
		}
	}
	for _, call := range t.Calls {
		if call.FromText {
			r.thread.ResultsWithoutCall = append(r.thread.ResultsWithoutCall, call.ID)
		}
	}
}
