package proxy

import (
	"errors"
	"io"
	"math"
	"net/http"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"toolsift/internal/catalog"
	"toolsift/internal/config"
	"toolsift/internal/plan"
	"toolsift/internal/policy"
	"toolsift/internal/telemetry"
	"toolsift/internal/thread"
	"toolsift/internal/trace"
	"toolsift/rewrite"
	"toolsift/routing"
)

// exchange is a visit whose request has been read: one request of the client,
// and all the rounds with the upstream that it takes to answer it.
type exchange struct {
	*visit
	request  *rewrite.Request
	catalog  *catalog.Catalog
	callerID string
	// sharesTools is set if the request holds no tool list of its own, only a known catalog's.
	sharesTools bool
	history     thread.History
	inline      map[[2]string]catalog.Tool // of the history, by namespace and name
	released    []policy.Call              // confirmed by the user, and not yet made

	plan   *plan.Plan
	reply  *rewrite.Reply
	client *eventStream

	own           bool             // send the client's own request, less what policy forbids
	dropReasoning bool             // from the hidden turns too
	last          rewrite.Outgoing // the latest upstream request
	lastStatus    int
	lastHeader    http.Header // of its reply
	tries         int
	called        []int           // the routed tools that the model called
	noted         map[string]bool // the names of all tools that it called
	searches      []trace.Search
}

func newExchange(v *visit, request *rewrite.Request, tools *catalog.Catalog) *exchange {
	x := &exchange{visit: v, request: request, catalog: tools, callerID: v.caller(), noted: map[string]bool{}}
	x.history = v.threads.Recall(x.callerID, request)
	x.inline = make(map[[2]string]catalog.Tool, len(x.history.Inline))
	for _, tool := range x.history.Inline {
		x.inline[[2]string{tool.Namespace, tool.Name}] = tools.Describe(tool)
	}
	x.client = newEventStream(x)
	v.report.Model = request.Model
	v.report.Received = len(request.Toolset.Tools)
	return x
}

func (x *exchange) hasTools() bool { return x.request.HasTools() || len(x.history.Inline) > 0 }

// serve answers the client, whatever happens.
func (x *exchange) serve() {
	defer x.client.close()
	defer func() {
		if fault := recover(); fault != nil {
			x.fail(x.panicked(fault))
		}
	}()
	x.makePlan(false)
	turns, err := x.converse()
	if x.mayFallBack(err) {
		turns, err = x.fallBack(err)
	}
	if err != nil {
		x.conclude(nil)
		x.failWith(err)
		return
	}
	x.deliver(turns)
}

// converse returns the turn that the client gets for each choice.
func (x *exchange) converse() ([]*rewrite.Turn, error) {
	limits := x.settings.Limits
	x.client.stopHeartbeat()
	x.reply = x.request.NewReply(rewrite.ReplyOptions{
		HeldBytes:  int(limits.HeldBytes),
		EventBytes: int(limits.BodyBytes),
		SumInput:   x.settings.Replies.Usage == config.SumInput,
	}, x.client)
	round, err := x.ask(nil)
	if err != nil {
		return nil, err
	}
	turns := slices.Clone(round.Turns)
	for i, turn := range turns {
		if turns[i], err = x.settle(turn, round.Usage.Output/len(turns)); err != nil {
			return nil, err
		}
	}
	return turns, nil
}

// settle is the round loop. It answers the model's searches and reports its
// faults, unseen by the client, until a turn can be delivered. output is the
// number of tokens in turn.
func (x *exchange) settle(turn *rewrite.Turn, output int) (*rewrite.Turn, error) {
	searches, repairs := x.settings.Limits.Searches, x.settings.Limits.Repairs
	if x.request.Shared {
		repairs = 0
	}
	var hidden []rewrite.Answer
	for {
		review := x.review(turn, output)
		switch {
		case review.searches() && searches > 0:
			searches--
			x.report.Searches++
		case review.faulty() && repairs > 0:
			repairs--
			x.report.Repairs++
		default:
			return turn, x.release(turn, review)
		}
		hidden = append(hidden, rewrite.Answer{Turn: turn, Results: x.answer(turn, review, searches == 0)})
		round, err := x.ask(hidden)
		if err != nil {
			return nil, err
		}
		turn, output = round.Turns[0], round.Usage.Output
	}
}

// makePlan chooses the tools of the first round. If routing fails, that is all of them.
func (x *exchange) makePlan(shadow bool) {
	request := plan.Request{
		Caller:      x.callerID,
		Model:       x.request.Model,
		Catalog:     x.catalog,
		Messages:    x.history.Messages,
		Named:       slices.Concat(x.request.Named, x.request.Allowed),
		MustCall:    x.request.MustCall,
		Breakpoints: x.request.HasBreakpoints(),
		Partial:     x.history.Partial,
		Shadow:      shadow,
	}
	for _, call := range x.released {
		request.Named = append(request.Named, call.Name)
	}
	if x.takesFindersName() {
		request.Whole = plan.NameTaken
	}
	if strings.EqualFold(x.header.Get(routingHeader), "off") {
		request.Whole = plan.RoutingOff
	}
	defer func() {
		if fault := recover(); fault != nil {
			x.logger.Error("routing failed, so every tool is sent", "id", x.report.ID, "panic", fault, "stack", string(debug.Stack()))
			request.Whole = plan.RoutingFault
			x.plan = x.planner.Plan(x.ctx, request)
		}
		x.notePlan()
	}()
	x.plan = x.planner.Plan(x.ctx, request)
}

// takesFindersName reports whether a tool of the history has the Finder's name,
// which avoids only the catalog's. Without the Finder a dropped tool would be lost.
func (x *exchange) takesFindersName() bool {
	if len(x.inline) == 0 {
		return false // asking for the Finder would build its index
	}
	finder := x.catalog.Finder()
	return finder != nil && x.inline[[2]string{"", finder.Name}].Tool != nil
}

func (x *exchange) notePlan() { x.report.Sent, x.report.Reason = x.plan.Count(), x.plan.Reason }

const outOfScope = "None of your tools fits this request. Say that it is outside what you can do here, and do not attempt it."

// edit returns how the next round differs from the client's request.
func (x *exchange) edit(hidden []rewrite.Answer) rewrite.Edit {
	e := x.permittedEdit(func(tool int) bool { return x.own || x.plan.Has(tool) }, !x.request.Shared)
	e.Hidden = hidden
	if e.DropReasoning = x.plan.Unsigned(); x.dropReasoning {
		e.DropReasoning = math.MaxInt
	}
	if x.own {
		return e
	}
	e.AskUsage = x.plan.TakesUsage()
	if x.plan.Searchable() {
		e.Lead = x.catalog.Finder().Definition
	}
	if x.plan.MayAddText() {
		e.Describe, e.Instruction = x.catalog.Guidance(), x.catalog.Instruction(x.plan.Has)
	}
	if x.plan.Ranking.Evidence == routing.NoMatch && x.settings.Routing.OnNoMatch == config.OutOfScope && !x.request.MustCall && len(hidden) == 0 {
		e.Instruction = outOfScope
	}
	return e
}

// deliver gives the client its reply.
func (x *exchange) deliver(turns []*rewrite.Turn) {
	if x.report.Outcome == "" {
		x.report.Outcome = telemetry.Answered
	}
	if !x.reply.Streamed() {
		body := x.reply.Body(turns)
		x.conclude(turns)
		x.send(x.lastStatus, x.replyHeader(x.lastHeader), body)
		return
	}
	// The client may send its next request as soon as it has the last frames.
	frames := x.reply.Finish(turns)
	x.conclude(turns)
	if _, err := io.WriteString(x.client, frames); err != nil {
		x.report.Error = logged(x.explain(err))
	}
}

// failWith gives the client the upstream's own reply if there is one and nothing has left.
func (x *exchange) failWith(err error) {
	x.client.stopHeartbeat()
	e := x.explain(err)
	if r, ok := errors.AsType[*refusal](err); ok && !x.client.opened() {
		x.report.Error = e.Code
		x.send(r.cause.Status, x.replyHeader(r.header), r.body)
		return
	}
	x.fail(e)
}

func (x *exchange) fail(e *rewrite.Error) {
	if x.client.stopHeartbeat(); !x.client.opened() {
		x.refuse(e)
		x.setHeader(x.replyHeader(http.Header{}))
		return
	}
	x.report.Error = logged(e)
	_, _ = io.WriteString(x.client, x.reply.Fail(e)) // a client that has left needs no reason
}

func (x *exchange) replyHeader(upstream http.Header) http.Header {
	upstream.Set(requestIDHeader, x.report.ID)
	upstream.Set(receivedHeader, strconv.Itoa(x.report.Received))
	upstream.Set(sentHeader, strconv.Itoa(x.report.Sent))
	upstream.Set(reasonHeader, string(x.report.Reason))
	return upstream
}
