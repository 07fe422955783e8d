package proxy

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"toolsift/internal/telemetry"
	"toolsift/rewrite"
)

// shadow is a copy of a request and its reply, which pass through unchanged.
// It is studied once the client has its reply, and so adds no time.
type shadow struct {
	visit          *visit
	request, reply capture
	encoding       string // of the reply
	streamed       bool
}

// capture keeps what is written to it, or nothing once that is too much.
type capture struct {
	claim *claim
	limit int
	bytes []byte
	lost  bool
}

func (c *capture) Write(p []byte) (int, error) {
	if c.lost = c.lost || len(c.bytes)+len(p) > c.limit || c.claim.grow(len(p)) != nil; c.lost {
		c.bytes = nil
	} else {
		c.bytes = append(c.bytes, p...)
	}
	return len(p), nil
}

// observe relays a request, and keeps a copy if it may have tools.
func (v *visit) observe(mayHaveTools bool) {
	if mayHaveTools {
		empty := capture{claim: &v.claim, limit: int(v.settings.Limits.BodyBytes)}
		v.shadow = &shadow{visit: v, request: empty, reply: empty}
		v.body.tee = &v.shadow.request
	}
	v.relay(v.passing())
}

// expect returns where to copy the reply's body.
func (s *shadow) expect(response *http.Response) io.Writer {
	s.encoding = response.Header.Get("Content-Encoding")
	s.streamed = strings.Contains(response.Header.Get("Content-Type"), "event-stream")
	return &s.reply
}

// submit queues the copy for study, which then records the visit. It reports
// false if there is nothing to study, or no time for it.
func (s *shadow) submit() bool {
	if s.request.lost || s.reply.lost || s.visit.report.Status != http.StatusOK {
		return false
	}
	select {
	case s.visit.shadows <- s:
		return true
	default:
		return false
	}
}

// watchShadows studies copies in the order that their replies ended.
func (s *server) watchShadows() {
	for shadow := range s.shadows {
		shadow.study()
	}
}

// study plans and guards the request as if that mattered.
func (s *shadow) study() {
	v := s.visit
	defer v.report.Log(v.logger)
	defer v.count()
	defer v.survive()
	v.ctx = v.lifetime
	if err := s.replay(); err != nil {
		v.report.Error = "not studied: " + logged(v.unreadable(err))
	}
}

func (s *shadow) replay() error {
	v := s.visit
	tenant, err := v.identify()
	if err != nil {
		return &rewrite.Error{Message: err.Error()}
	}
	x, err := v.read(s.request.bytes, tenant)
	if err != nil || !x.hasTools() {
		return err
	}
	if err := x.admit(); err != nil {
		return err
	}
	x.makePlan(true)

	limit := int(v.settings.Limits.BodyBytes)
	body, err := v.claim.readDecoded(bytes.NewReader(s.reply.bytes), s.encoding, len(s.reply.bytes), limit)
	if err != nil {
		return err
	}
	x.reply = x.request.NewReply(rewrite.ReplyOptions{HeldBytes: limit, EventBytes: limit}, io.Discard)
	var round *rewrite.Round
	if s.streamed {
		round, err = x.reply.ReadStream(bytes.NewReader(body), rewrite.Source{})
	} else {
		round, err = x.reply.ReadBody(string(body), rewrite.Source{})
	}
	if err != nil {
		return err
	}
	x.plan.Answered(round.Usage)
	v.report.Rounds, v.report.Outcome = 1, telemetry.Answered
	for _, turn := range round.Turns {
		for i := range turn.Calls {
			x.judge(&turn.Calls[i])
		}
	}
	// Writing the reply is what notes its id, for a request that continues it.
	if s.streamed {
		x.reply.Finish(round.Turns)
	} else {
		x.reply.Body(round.Turns)
	}
	x.conclude(round.Turns)
	return nil
}
