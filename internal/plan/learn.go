package plan

import (
	"slices"

	"toolsift/internal/plan/ledger"
	"toolsift/internal/session"
)

// outcome is what became of a step.
type outcome struct {
	choice choice
	reason Reason
	// first and last are the planned tools of the first round and of the last.
	first, last toolSet
	rounds      []ledger.Round
	// called holds the tools that the model called.
	called []int
	// layout is nil unless the conversation has late tools.
	layout    *Layout
	rehearsal *Rehearsal
}

// learner updates an application's record with the outcome of a step.
type learner struct {
	outcome
	step *step
	app  *application
	// described is the step as the ledger knows it.
	described ledger.Step
	// usage is the record that shaped the choice. It is nil unless choice.byBill is set.
	usage *usage
}

// learn updates app, and returns the conversation's new record and the step's
// bill. It changes nothing else, since a shared store may ask for it again.
func learn(app *application, s *step, result outcome) (session.Tools, ledger.Bill) {
	l := &learner{outcome: result, step: s, app: app}
	l.described = s.forLedger(l.promptIsKnown())
	record := s.Session.Previous.Tools
	var bill ledger.Bill
	if inControl(s.Request) {
		bill = l.learnControl(&record)
	} else {
		bill = l.learnRouted(&record)
	}

	record.Application, record.Catalog = s.application, s.Catalog.ID
	record.Sent = s.lists.stored(l.last)
	record.Prefix = l.rounds[len(l.rounds)-1].Prefix.ID
	record.Called = union(record.Called, s.Catalog.Keys(l.called))

	app.Cache.Record(record.Prefix, s.now)
	app.LastPrompt = s.prompt
	if app.Tools == nil && s.sharesCatalog() {
		app.Tools = s.Catalog.Keys(s.lists.all().list())
	}
	return record, bill
}

// learnRouted learns from a step outside the control group, and returns its bill.
func (l *learner) learnRouted(record *session.Tools) ledger.Bill {
	l.app.Cache.Learn(l.described, l.rounds[0])
	planned := l.input(known(strategy(record.Strategy)), l.step.sent, l.first)
	if l.choice.byBill {
		planned = l.learnStrategies(record)
		l.learnUsage(record)
	}
	if l.layout != nil {
		planned = l.learnLate(record)
	}
	bill := l.bill(planned)
	if l.layout != nil {
		l.countLateLoss(bill)
	}
	return bill
}

// promptIsKnown reports whether another conversation has just had the same system prompt.
func (l *learner) promptIsKnown() bool {
	if !l.choice.byBill && l.layout == nil {
		return l.app.LastPrompt == l.step.prompt
	}
	at, isNew := l.app.findPrompt(l.step)
	return !isNew && l.app.Prompts[at].Hash == l.step.prompt
}

// input models a round that sends tools under a strategy, after a round that sent before.
func (l *learner) input(s strategy, before, tools toolSet) ledger.Input {
	shared := lastShared(l.step, l.app, l.usage, s, tools)
	return l.app.Cache.Input(l.described, l.step.lists.bytes(tools), tools.equal(before), shared)
}

// learnStrategies charges each strategy for this step, misses included, and
// notes their sets in record. It returns the input of the conversation's own.
func (l *learner) learnStrategies(record *session.Tools) (own ledger.Input) {
	step, app := l.step, l.app
	continues := step.Session.Continues
	app.countStep(!continues, l.described.HistoryBytes)
	if !continues {
		app.Strategy = l.choice.strategy
	}
	chooser := newChooser(step, app)
	l.usage = chooser.usage

	record.Strategy = int(l.choice.strategy)
	record.SetByStrategy = make([]session.ToolSet, strategies)
	for s := range strategies {
		before := step.setByStrategy[s]
		first, last := l.setsOf(s, chooser)
		input := l.input(s, before, first)
		missed := !last.equal(first)
		if missed {
			input = input.Plus(l.input(s, first, last))
		}
		if missed || continues && !first.equal(before) {
			app.Growths[s]++
		}
		app.Inputs[s] = app.Inputs[s].Plus(input)
		record.SetByStrategy[s] = step.lists.stored(last)
		if s == workingSet && !last.whole() && step.sharesCatalog() {
			l.usage.share(sharedSet{record.SetByStrategy[s], step.lists.prefixID(last), step.now})
		}
		if s == l.choice.strategy {
			own = input
		}
	}
	return own
}

// setsOf returns the tools of the first round and of the last under a strategy.
// One that runs on paper grows, as a search would have made it, if it lacked a called tool.
func (l *learner) setsOf(s strategy, c *chooser) (first, last toolSet) {
	if s == l.choice.strategy && !l.step.Shadow {
		return l.first, l.last
	}
	first = l.choice.setByStrategy[s]
	if first.hasAll(l.called) {
		return first, first
	}
	return first, c.grow(s, first, l.called)
}

// learnUsage counts the calls under the step's system prompt, which it notes in record.
func (l *learner) learnUsage(record *session.Tools) {
	for _, u := range l.touchUsage(record) {
		l.countCalls(u, l.step.confident())
	}
}

// touchUsage returns the usage records that the step counts in, and notes its
// system prompt in record.
func (l *learner) touchUsage(record *session.Tools) []*usage {
	prompt, isNew := l.app.touchPrompt(l.step)
	record.Prompt, record.NewPrompt = prompt.ID, isNew
	if !l.step.Session.History.Partial {
		prompt.Hash = l.step.prompt
	}
	if isNew {
		return []*usage{&prompt.Usage, &l.app.General}
	}
	return []*usage{&prompt.Usage}
}

// countCalls adds the step's calls and confident picks to u, and scores the ranker on the calls.
func (l *learner) countCalls(u *usage, confident []int) {
	s := l.step
	if len(l.called) > 0 {
		calledBefore := u.called(s.Catalog)
		for _, tool := range l.called {
			if !slices.Contains(s.required, tool) {
				u.Coverage.Observe(calledBefore.has(tool), coverageMemory)
			}
		}
		l.scorePicks(&u.Novelty, calledBefore)
		if s.hasCalled() && s.strays(calledBefore) {
			l.scorePicks(&u.Strays, calledBefore)
		}
		for strategy, before := range s.setByStrategy {
			if before.exists() {
				l.scorePicks(&u.Trust[strategy], before)
			}
		}
	}
	u.note(s, l.called, confident)
}

// scorePicks notes how many doubtful picks beyond a set were called, against how
// many the ranker expected.
func (l *learner) scorePicks(rate *ledger.Rate, tools toolSet) {
	s := l.step
	tools = tools.with(s.required, s.confident())
	hits := 0.0
	for _, tool := range l.called {
		if !tools.has(tool) && slices.Contains(s.ranking.Picked, tool) {
			hits++
		}
	}
	rate.Add(hits, s.missRisk(tools), decayPerConversation)
}

// bill returns the step's entry in the ledger. planned is the modelled input of its plan.
func (l *learner) bill(planned ledger.Input) ledger.Bill {
	s, cache := l.step, &l.app.Cache
	all := s.lists.all()
	direct := l.input(everything, all, all)
	firstInput := direct
	switch {
	case s.Shadow:
	case l.layout != nil:
		firstInput = planned
	default:
		firstInput = cache.Input(l.described, l.rounds[0].Prefix.Bytes, l.first.equal(s.sent), cache.LastSent(l.rounds[0].Prefix.ID))
	}

	bill := cache.Bill(l.described, l.rounds, firstInput)
	switch {
	case s.Shadow && !l.first.whole():
		bill.With = cache.Estimate(l.described, l.rounds, s.lists.bytes(l.first), planned)
	case !s.Shadow && (!l.first.whole() || l.reason == Cheaper && l.followsFiltering()):
		bill.Without = cache.Estimate(l.described, l.rounds, s.lists.bytes(all), direct)
	}
	return bill
}

// followsFiltering reports whether the whole list is new to the provider's cache
// only because earlier requests were filtered.
func (l *learner) followsFiltering() bool {
	s, cache := l.step, &l.app.Cache
	if s.Session.Continues {
		return !s.sent.whole()
	}
	wholeSent := cache.LastSent(s.lists.prefixID(s.lists.all()))
	return cache.Warm(cache.LastRequest, s.now) && !cache.Warm(wholeSent, s.now)
}
