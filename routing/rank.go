package routing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"toolsift/routing/internal/vector"
	"toolsift/routing/terms"
)

const (
	maxCandidates = 128
	maxEarlier    = 4 // This many user messages before the latest count.
	maxCalled     = 4 // The siblings of this many tools last called count.
	maxResults    = 3 // This many of the latest tool results count.
	maxSystem     = 3 // This many leading system messages count.
)

// Rank chooses the tools for the next step of a conversation.
//
// It assumes that the caller also sends the tools already called, and leaves
// room for them. Work on each message is cached, so the steps of a tool loop
// repeat none of it.
func (c *Catalog) Rank(ctx context.Context, conversation []Message) Ranking {
	return c.decide(ctx, conversation).Ranking
}

// decision is a Ranking with what led to it.
type decision struct {
	Ranking
	catalog    *index
	latest     *match
	text       string    // This is the text of the latest user message.
	likelihood []float32 // It has an element for each entry.
	called     []bool    // It has an element for each tool.
	lastCalled []int     // The latest comes first.
	mentioned  []int     // The last reply or tool results ask for these.
	spared     []int     // The conversation names these, so no other member of their family stands for them.
	hasContext bool      // Something besides the words of the latest user message points to a tool.
	// experience grows from 0 towards 1 with what has been learnt from the caller.
	experience float32
	// bestUnaided is the highest likelihood by the conversation's words alone. The bar for
	// picking follows it, so that a tool that gains by use does not push others out.
	bestUnaided float32
	widen       bool
	weight      float32 // This is the total weight of the evidence in likelihood.
}

func (c *Catalog) decide(ctx context.Context, conversation []Message) *decision {
	s := c.usableSpace()
	var d *decision
	if cascade := c.router.options.Cascade; cascade != nil {
		d = c.weigh(ctx, nil, conversation)
		d.listCandidates()
		d.pickCascade(ctx, s, cascade)
	} else {
		d = c.weigh(ctx, s, conversation)
		d.listCandidates()
		d.pick()
	}
	if s == nil && !c.space.Load().isComplete() {
		d.Degraded = c.router.model.degradation()
	}
	if d.latest.foreign {
		d.Degraded = cmp.Or(d.Degraded, UnreadableText)
	}
	return d
}

// weigh gives every tool its likelihood: the weighted mean of its shares of the
// conversation's messages.
func (c *Catalog) weigh(ctx context.Context, s *space, conversation []Message) *decision {
	d := &decision{
		Ranking:    Ranking{reasons: make([]reason, len(c.sizes))},
		catalog:    c.index,
		latest:     &match{wordless: true},
		likelihood: make([]float32, len(c.entries)),
		called:     make([]bool, len(c.sizes)),
	}
	if len(c.sizes) == 0 {
		d.Evidence = NoMatch
		return d
	}
	m := c.newMatcher(s)
	opaque := d.addRequests(ctx, m, conversation)
	d.addReply(m, conversation)
	d.addCalls(m, conversation)
	d.addResults(conversation)
	for _, message := range conversation[:min(len(conversation), maxSystem)] {
		if message.Role == System {
			d.add(m.context(message.Text), systemWeight)
		}
	}
	vector.Scale(d.likelihood, 1/(d.weight+doubtWeight))
	d.bestUnaided = highest(d.likelihood)
	if len(c.learnt.Tools) > 0 {
		d.addUsage(c.learnt, s)
		d.addCompanions(c.learnt, conversation)
	}
	d.addPrerequisites(m)
	d.addFallbacks()
	d.addMentioned()
	d.judge(opaque)
	d.matchWorkflows()
	return d
}

func (d *decision) add(m *match, weight float32) {
	d.spared = append(append(d.spared, m.named...), m.versions...)
	if m.share != nil {
		weight *= m.strength()
		vector.AddScaled(d.likelihood, m.share, weight)
		d.weight += weight
	}
}

// addRequests adds the latest user messages, and reports whether the very latest is opaque.
func (d *decision) addRequests(ctx context.Context, m matcher, conversation []Message) (opaque bool) {
	seen, weight := 0, earlierWeight
	for i := len(conversation) - 1; i >= 0 && seen <= maxEarlier; i-- {
		message := &conversation[i]
		if message.Role != User {
			continue
		}
		request := m.request(ctx, message.Text)
		d.Degraded = cmp.Or(d.Degraded, request.degraded)
		seen++
		if seen == 1 {
			d.latest, d.text, opaque = request, message.Text, message.Opaque
			d.add(request, 1)
			if request.correction { // The request that was served badly still stands.
				weight = 0.5
			}
			continue
		}
		d.add(request, weight)
		d.hasContext = d.hasContext || request.matches()
		weight *= earlierDecay
	}
	return opaque
}

// addReply adds the assistant's last words, which a bare "yes" agrees to.
func (d *decision) addReply(m matcher, conversation []Message) {
	for _, message := range slices.Backward(conversation) {
		if message.Role == Assistant && message.Text != "" {
			reply := m.context(message.Text)
			d.add(reply, assistantWeight)
			d.mentioned = appendNew(d.mentioned, reply.lacked...)
			d.hasContext = d.hasContext || reply.matches()
			return
		}
	}
}

// addResults adds the tool results that end the conversation. They are new at
// each step, so their match is not cached.
func (d *decision) addResults(conversation []Message) {
	start := len(conversation)
	for start > 0 && len(conversation)-start < maxResults && conversation[start-1].Role == Result {
		start--
	}
	c := d.catalog
	var successes []string
	for _, result := range conversation[start:] {
		d.mentioned = appendNew(d.mentioned, c.askedForIn(terms.Ends(result.Text, maxMentionText))...)
		if isFailure(result.Text) {
			d.addFailure(terms.Ends(result.Text, 2*maxResultText))
		} else {
			successes = append(successes, terms.Ends(result.Text, maxResultText/(len(conversation)-start)))
		}
	}
	if len(successes) > 0 {
		d.add(fuse(c.keywordScores(strings.Join(successes, "\n")), nil), resultWeight)
	}
}

// addFailure adds a result that reports a failure. It often says which step was
// missing, and that is not one of the tools already called.
func (d *decision) addFailure(text string) {
	scores := d.catalog.keywordScores(text)
	for _, tool := range d.lastCalled {
		scores[tool] = 0
	}
	for _, tool := range d.catalog.describedIn(text, scores) {
		// A server knows its own steps. The words of another's tool are in its text by chance.
		if len(d.lastCalled) == 0 || !d.catalog.strangers(tool, d.lastCalled[0]) {
			d.mentioned = appendNew(d.mentioned, tool)
		}
	}
	d.add(fuse(scores, nil), failureWeight)
}

// addMentioned makes the tools that the user names, or that the last results ask for, count as clearly asked for.
func (d *decision) addMentioned() {
	d.mentioned = slices.DeleteFunc(d.mentioned, func(tool int) bool { return d.called[tool] })
	d.mentioned = d.mentioned[:min(len(d.mentioned), maxMentioned)]
	for _, tool := range d.mentioned {
		d.likelihood[tool] = max(d.likelihood[tool], confident)
		d.hasContext = true
	}
	for _, tool := range d.latest.named {
		d.likelihood[tool] = max(d.likelihood[tool], confident)
	}
}

// addCalls marks the tools already called, and adds the last few with their siblings.
func (d *decision) addCalls(m matcher, conversation []Message) {
	last := make([]int, 0, maxCalled)
	for _, message := range slices.Backward(conversation) {
		for _, tool := range message.Calls {
			if tool < 0 || tool >= len(d.called) || d.called[tool] {
				continue
			}
			d.called[tool] = true
			if len(last) < maxCalled {
				last = append(last, tool)
			}
		}
	}
	d.lastCalled = last
	for _, tool := range last {
		const again = 0.2 // This part stays with the tool itself.
		weight := calledWeight / float32(len(last))
		vector.AddScaled(d.likelihood, m.siblings(tool).share, (1-again)*weight)
		d.likelihood[tool] += again * weight
		d.weight += weight
		d.hasContext = true
	}
}

// judge sets the evidence, which picking may still raise from Weak to Clear.
func (d *decision) judge(opaque bool) {
	latest := d.latest
	d.widen = latest.correction || latest.foreign
	d.Correction = latest.correction
	switch {
	case latest.matches(), len(latest.named)+len(latest.declared) > 0:
		d.Evidence = Weak
	case latest.smallTalk && !opaque && !d.hasContext:
		d.Evidence, d.SmallTalk = NoMatch, true
	case opaque, latest.foreign, latest.wordless && !d.hasContext:
		d.Evidence = Unreadable
	case d.hasContext, d.hasLeader():
		d.Evidence = Weak
	default:
		d.Evidence = NoMatch
	}
}

// hasLeader reports whether one tool fits the latest message far better than
// the rest do, however poorly that is.
func (d *decision) hasLeader() bool {
	top := best(d.latest.share, leaderRivals+1)
	return len(top) > leaderRivals && top[0].value() >= leaderMargin*top[leaderRivals].value()
}

// matchWorkflows finds the workflows that rival the best tool, and makes their steps as likely.
func (d *decision) matchWorkflows() {
	c := d.catalog
	if len(c.steps) == 0 || d.Evidence == NoMatch {
		return
	}
	bar := max(highest(d.likelihood)/2, likely)
	for w, steps := range c.steps {
		if likelihood := d.likelihood[len(c.sizes)+w]; likelihood >= bar && len(steps) > 0 {
			d.Workflows = append(d.Workflows, w)
			for _, tool := range steps {
				d.likelihood[tool], d.reasons[tool] = max(d.likelihood[tool], likelihood), pendingStep
			}
		}
	}
}

func (d *decision) listCandidates() {
	d.supersede()
	top := best(d.likelihood[:len(d.called)], maxCandidates)
	d.Candidates = make([]Candidate, len(top))
	for i, key := range top {
		d.Candidates[i] = d.candidate(key.position())
	}
}

func (d *decision) candidate(tool int) Candidate {
	return Candidate{tool, min(d.likelihood[tool], 1), d.latest.keyword.score(tool), d.latest.cosine.score(tool)}
}
