package ollama

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"toolsift/rewrite"
	"toolsift/rewrite/internal/rawjson"
	"toolsift/rewrite/internal/splice"
	"toolsift/rewrite/internal/usual"
)

// splicer joins Ollama's streams. Each line has a piece of text, a piece of thinking or
// whole calls. Clients stop at the one that is done, so only the last round's may reach them.
type splicer struct {
	*rewrite.Draft
	request *codec
	backlog splice.Backlog
	// owed has the words of a line in the backlog, which the client gets apart if it does not get that line.
	owed string
	// needsBreak is set while the client's last text is an earlier round's, from
	// which new text must be set apart.
	needsBreak bool

	*roundState
}

// roundState is the state of the round being read.
type roundState struct {
	text, thinking strings.Builder
	calls          []rewrite.Call
	shown          bool   // the client gets some of its text or thinking
	end            string // the line that is done
}

func (r *codec) NewSplicer(d *rewrite.Draft) rewrite.Splicer {
	return &splicer{Draft: d, request: r, roundState: &roundState{}}
}

func (s *splicer) Begin() string {
	s.backlog.Discard()
	s.needsBreak = slices.ContainsFunc(s.TurnsOf(0), func(t *rewrite.Turn) bool { return t.TextLeft })
	s.roundState = &roundState{}
	return s.settle()
}

// settle returns the line that is owed, if any.
func (s *splicer) settle() (owed string) {
	if owed, s.owed = s.owed, ""; owed != "" {
		s.backlog.Discard()
	}
	return owed
}

func (s *splicer) Read(e rewrite.Event) (string, bool, error) {
	_, line, err := usual.ParseEvent(e)
	if err != nil {
		return "", false, err
	}
	message, done := line.Get("message"), line.Get("done").Bool()
	text, thinking, calls := message.Get("content").Str, message.Get("thinking").Str, message.Get("tool_calls")
	held := 0
	if len(calls.Array()) > 0 {
		held, s.calls = len(calls.Raw), appendCalls(s.calls, calls)
	}
	if s.HoldsText {
		s.text.WriteString(text)
		held, text = held+len(text), ""
	}
	s.Budget.Keep(&s.text, text)
	s.Budget.Keep(&s.thinking, thinking)
	if len(s.calls) > rewrite.MaxParts {
		return "", false, rewrite.TooManyParts()
	}
	if err := s.Budget.Hold(held); err != nil {
		return "", false, err
	}
	if done {
		s.end = e.Data
	}

	s.shown = s.shown || text+thinking != ""
	switch {
	case done || held > 0:
		s.backlog.Add(e)
		if text+thinking == "" {
			return "", done, nil
		}
		earlier := s.settle()
		s.owed = s.line(words(s.setApart(text), thinking))
		return earlier, done, nil
	case text != "" && s.needsBreak:
		e = e.WithData(rawjson.SetString(e.Data, "message.content", s.setApart(text)))
	}
	return s.settle() + e.Raw, false, nil
}

// setApart returns text with a break before it, if it is the first after that of an earlier round.
func (s *splicer) setApart(text string) string {
	if text == "" || !s.needsBreak {
		return text
	}
	s.needsBreak = false
	return "\n\n" + text
}

// words returns a message without calls.
func words(text, thinking string) string {
	message := `{"role":"assistant","content":` + rawjson.Quote(text) + `}`
	if thinking == "" {
		return message
	}
	return rawjson.SetString(message, "thinking", thinking)
}

// line returns a line of toolsift's own, which is not the last.
func (s *splicer) line(message string) string {
	now := time.Now().UTC().Format(time.RFC3339Nano)
	return s.request.Framing.Frame("", `{"model":`+rawjson.Quote(s.request.Model)+`,"created_at":"`+now+`","message":`+message+`,"done":false}`)
}

func (s *splicer) HasOutput() bool { return s.shown }

func (s *splicer) End() (*rewrite.Round, error) {
	if s.end == "" {
		return nil, rewrite.EndedEarly()
	}
	return newRound(s.end, &rewrite.Turn{Text: s.text.String(), Calls: s.calls, Parts: []string{words("", s.thinking.String())}}), nil
}

func (s *splicer) Heartbeat() string { return s.line(words("", "")) }

func (s *splicer) Finish(turns []*rewrite.Turn) string {
	t := turns[0]
	var lines strings.Builder
	if !s.backlog.Discarded && !t.Rewritten(writeCall) {
		for _, e := range s.backlog.Events {
			lines.WriteString(e.Raw)
		}
		return lines.String()
	}
	lines.WriteString(s.settle())
	text := s.setApart(rewrite.JoinSaid(slices.DeleteFunc(s.TurnsOf(t.Choice), func(t *rewrite.Turn) bool { return t.TextLeft })))
	if t.Note != "" {
		text += s.Note(t)
	}
	if text != "" || len(t.Calls) > 0 {
		lines.WriteString(s.line(withCalls(words(text, ""), t.Calls)))
	}
	return lines.String() + s.request.Framing.Frame("", ending(s.Draft, t, words("", "")))
}

// Fail passes on the upstream's own line, unless that may hold a call.
func (s *splicer) Fail(e *rewrite.Error) string {
	if e.Event.Raw != "" && !gjson.Get(e.Event.Data, "message.tool_calls").Exists() {
		return s.settle() + e.Event.Raw
	}
	_, body := Protocol.WriteError(e)
	return s.settle() + s.request.Framing.Frame("", body)
}
