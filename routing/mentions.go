package routing

import (
	"regexp"
	"slices"
	"strings"

	"toolsift/routing/terms"
)

const (
	// A text that names more tools than this lists them, and asks for none.
	maxMentioned = 3
	// This many bytes of a tool result or a reply are searched for names.
	maxMentionText = 2 << 10
	// A failure says so within this many bytes.
	maxFailureLead = 160
)

// failureWords show that a tool result reports a failure or a missing step.
var failureWords = []string{
	"error", "fail", "must ", "cannot", "can't", "unable", "denied", "unauthori", "required", "requires", " first", " before ",
	"not allowed", "not authenticated", "not logged", "错误", "失败", "请先",
}

// noFailure removes the fields with which many APIs report success.
var noFailure = strings.NewReplacer(`error":null`, "", `error": null`, "", `error":false`, "", `error": false`, "", `errors":[]`, "", `errors": []`, "")

func isFailure(result string) bool {
	lead := noFailure.Replace(strings.ToLower(terms.Head(result, maxFailureLead)))
	return slices.ContainsFunc(failureWords, func(word string) bool { return strings.Contains(lead, word) })
}

// namedIn returns the tools whose names stand in text as a program would write them.
func (c *index) namedIn(text string) []int {
	var found []int
	for _, name := range terms.Identifiers(text) {
		if tool, ok := c.positions[name]; ok {
			found = appendNew(found, tool)
		} else {
			found = appendNew(found, c.bySpelling[strings.ToLower(name)]...)
		}
	}
	return found
}

// askedForIn is namedIn for a text that no user wrote, and that may merely list tools.
func (c *index) askedForIn(text string) []int {
	if found := c.namedIn(text); len(found) <= maxMentioned {
		return found
	}
	return nil
}

// describedIn returns the tools of whose names one sentence of text has every
// word, as "press the brake pedal" has those of "pressBrakePedal".
// scores are the keyword scores of text.
func (c *index) describedIn(text string, scores []float32) []int {
	const considered = 8
	var found []int
	candidates := best(scores[:len(c.sizes)], considered)
	for _, sentence := range terms.Sentences(text) {
		words := terms.Of(sentence)
		for _, candidate := range candidates {
			name := terms.Of(strings.Join(terms.Words(c.bareName(candidate.position())), " "))
			if len(name) > 1 && !slices.ContainsFunc(name, func(term terms.Term) bool { return !slices.Contains(words, term) }) {
				found = appendNew(found, candidate.position())
			}
		}
	}
	return found[:min(len(found), maxMentioned)]
}

// unavailable matches a sentence in which a model says that it lacks a tool.
var unavailable = regexp.MustCompile(`(?i)(\bnot|n['’]t|\bno longer) (currently |been |seem to be )?(available|accessible|provided|declared|loaded|among)\b` +
	`|\bunavailable\b|(\bnot|n['’]t) (currently |seem to )?(have|see|find|access)\b|\bno (access|\S+ (tool|function)|tool|function)\b` +
	`|不可用|没有.{0,40}(工具|函数)|无法(使用|调用|访问)`)

// Lacked returns the tools that a model's reply says are not available to it.
// The reply must give their exact names, since prose about a task is no evidence.
func (c *Catalog) Lacked(reply string) []int { return c.lackedIn(reply) }

func (c *index) lackedIn(reply string) []int {
	var found []int
	for _, sentence := range terms.Sentences(terms.Ends(reply, maxMentionText)) {
		if named := c.askedForIn(sentence); len(named) > 0 && unavailable.MatchString(sentence) {
			found = appendNew(found, named...)
		}
	}
	return found[:min(len(found), maxMentioned)]
}
