package blocks

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
	"toolsift/rewrite/internal/usual"
)

// Partial is what the deltas of a block have come to.
type Partial struct {
	Start           string // the block's JSON as it began
	TextKey         string // the member that Text continues
	Text, Signature strings.Builder
	Input           splice.Arguments
	// Others has the JSON of what else was added, such as citations.
	Others []string
}

// block is a content block whose deltas are still arriving.
type block struct {
	Partial
	index    int64 // the upstream's
	class    usual.PartClass
	position int  // the client's index; -1 until it has one
	withheld bool // the client never gets it
	closed   bool
	backlog  splice.Backlog
}

// waits reports whether the block is held back from the client.
func (b *block) waits() bool { return b.position < 0 && !b.withheld }

// Stream joins the blocks of streamed rounds. SDKs need them to be numbered from zero, and
// never to interleave. So whatever follows a held call waits behind it. Each string
// that a method returns is frames for the client.
type Stream struct {
	format  *Format
	framing rewrite.Framing
	draft   *rewrite.Draft
	shown   int // blocks that the client has

	// The rest is the state of the round being read.
	blocks  []*block
	holding bool
	turn    *rewrite.Turn // nil until the round is complete
}

// NewStream returns the blocks of a reply that has none yet.
func (f *Format) NewStream(framing rewrite.Framing, d *rewrite.Draft) *Stream {
	return &Stream{format: f, framing: framing, draft: d}
}

// Begin starts another round. The client gets what was held of the last one, less its calls.
func (s *Stream) Begin() string {
	frames, afterCall := "", false
	for _, b := range s.blocks {
		if b.position >= 0 && !b.closed { // an error broke it off
			frames += s.format.StopEvent(s.framing, b.position).Raw
		}
		// Reasoning that follows a call is signed over it, and the client does not get the call.
		afterCall = afterCall || b.class.IsCall()
		b.withheld = b.withheld || afterCall && s.draft.Source.Signed && s.format.isReasoning(b.Start)
	}
	frames += s.release(&rewrite.Turn{Unsaid: s.turn == nil || s.turn.Unsaid})
	s.blocks, s.holding, s.turn = nil, false, nil
	return frames
}

// Start adds a block under the upstream's index. Its events must then be given to Read.
func (s *Stream) Start(index int64, content gjson.Result) error {
	if !content.IsObject() {
		return rewrite.BrokenReply("the upstream sent a content block that is not a JSON object")
	}
	if len(s.blocks) == rewrite.MaxParts {
		return rewrite.TooManyParts()
	}
	d := s.draft
	b := &block{Partial: Partial{Start: content.Raw}, index: index, class: s.format.Classify(content), position: -1}
	b.withheld = d.Hidden() && d.Source.Signed && s.format.IsReasoning(content)
	s.blocks = append(s.blocks, b)
	s.holding = s.holding || b.class.IsCall() || d.HoldsText && s.format.IsText(content)
	if s.holding && !b.withheld {
		return d.Budget.Hold(len(b.Start))
	}
	if !b.withheld {
		b.position = s.nextPosition()
	}
	if !d.Budget.MayKeep(len(b.Start)) {
		b.Start = s.format.TextBlock("") // which a hidden round leaves out
	}
	return nil
}

// Hold adds a block that has come whole and without events. It waits for the end of the round.
func (s *Stream) Hold(index int64, content gjson.Result) error {
	s.holding = true
	if err := s.Start(index, content); err != nil {
		return err
	}
	b := s.blocks[len(s.blocks)-1]
	b.closed = true
	b.backlog.Discard()
	return nil
}

// Read takes an event of the block at index, and its delta if it has one. stops says that it is the block's last.
func (s *Stream) Read(e rewrite.Event, index int64, delta gjson.Result, stops bool) (frames string, err error) {
	b := s.blockAt(index)
	if b == nil {
		return "", rewrite.BrokenReply("the upstream continued a content block that it had not started")
	}
	if b.waits() {
		b.backlog.Add(e)
		freed := s.format.AddDelta(&b.Partial, delta)
		err = s.draft.Budget.Hold(payloadBytes(delta) - freed)
	} else if s.draft.Budget.MayKeep(payloadBytes(delta)) {
		s.format.AddDelta(&b.Partial, delta)
	}
	if b.position >= 0 {
		frames = s.frame(b, e)
	}
	b.closed = b.closed || stops
	return frames, err
}

// payloadBytes returns the size of what a delta adds to its block.
func payloadBytes(delta gjson.Result) (bytes int) {
	for key, value := range delta.ForEach {
		if key.Str != "type" {
			bytes += len(value.Raw)
		}
	}
	return bytes
}

func (s *Stream) blockAt(index int64) *block {
	for _, b := range slices.Backward(s.blocks) {
		if b.index == index {
			return b
		}
	}
	return nil
}

// frame returns one of b's events under the client's index.
func (s *Stream) frame(b *block, e rewrite.Event) string {
	if b.index == int64(b.position) {
		return e.Raw
	}
	return e.With(rawjson.SetInt(e.Data, s.format.IndexKey, b.position))
}

func (s *Stream) nextPosition() int {
	s.shown++
	return s.shown - 1
}

// Forget takes the block at index out of the turn. The next block then has its place.
func (s *Stream) Forget(index int64) {
	b := s.blockAt(index)
	if b != nil && b.position >= 0 && b.position == s.shown-1 {
		s.shown--
	}
	s.blocks = slices.DeleteFunc(s.blocks, func(other *block) bool { return other == b })
	s.holding = slices.ContainsFunc(s.blocks, (*block).waits)
}

// HasOutput is rewrite.Splicer's method.
func (s *Stream) HasOutput() bool {
	return slices.ContainsFunc(s.blocks, func(b *block) bool { return !b.withheld && !b.class.IsCall() })
}

// End returns the turn that read makes of the round's content, with the arguments as they were streamed.
func (s *Stream) End(read func(content gjson.Result) *rewrite.Turn) *rewrite.Turn {
	content := make([]string, len(s.blocks))
	for i, b := range s.blocks {
		content[i] = s.format.Whole(&b.Partial)
	}
	s.turn = read(gjson.Parse(rawjson.Array(content)))
	for i, call := range s.turn.Calls {
		if input := s.blocks[call.Slot].Input.Value(); input != "" && !call.Unknown {
			s.turn.Calls[i].Arguments = input
		}
	}
	return s.turn
}

// Finish returns the last blocks of a reply that ends in t.
func (s *Stream) Finish(t *rewrite.Turn) string {
	frames := s.release(t)
	if t.Note != "" {
		frames += s.Say(s.draft.Note(t))
	}
	return frames
}

// Say returns a block with text of toolsift's own.
func (s *Stream) Say(text string) string {
	p := Partial{Start: s.format.TextBlock(""), TextKey: "text"}
	p.Text.WriteString(text)
	return s.newBlock(s.format.Events(s.framing, s.shown, &p))
}

// release returns the held blocks, with those calls that t still has.
func (s *Stream) release(t *rewrite.Turn) string {
	var frames strings.Builder
	for slot, b := range s.blocks {
		call, kept := t.CallAt(slot)
		switch {
		case !b.waits() || b.class.IsCall() && !kept || s.format.unsays(t, b.Start):
		case b.closed && !b.backlog.Discarded && (!kept || s.joinsTo(b, call)):
			b.position = s.nextPosition()
			for _, e := range b.backlog.Events {
				frames.WriteString(s.frame(b, e))
			}
		case kept && !call.Unknown:
			frames.WriteString(s.newBlock(s.format.CallEvents(s.framing, s.shown, call)))
		default:
			frames.WriteString(s.newBlock(s.format.Events(s.framing, s.shown, &b.Partial)))
		}
	}
	for _, call := range t.Added() {
		frames.WriteString(s.newBlock(s.format.CallEvents(s.framing, s.shown, call)))
	}
	return frames.String()
}

// joinsTo reports whether a client that joins the block's events gets this call.
func (s *Stream) joinsTo(b *block, call rewrite.Call) bool {
	if call.Unknown {
		return true
	}
	started := s.format.ReadCall(gjson.Parse(b.Start))
	sameArguments := b.Input.JoinTo(call.Arguments) || b.Input.JoinTo("") && started.Arguments == call.Arguments
	return sameArguments && started.ID == call.ID && started.Name == call.Name && started.Namespace == call.Namespace
}

// newBlock returns the frames of the client's next block, given its events up to its stop.
func (s *Stream) newBlock(events []rewrite.Event) string {
	var frames strings.Builder
	for _, e := range append(events, s.format.StopEvent(s.framing, s.nextPosition())) {
		frames.WriteString(e.Raw)
	}
	return frames.String()
}
