package proxy_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// exchanged is one request of a conversation, with what came of it.
type exchanged struct {
	// parent is the request whose reply this one follows, or nil.
	parent *exchanged
	// asked is the history that the client sent, and fields the rest of its request.
	asked  []string
	fields string
	reply  seen
	// rounds are the prompts that the upstream got for it.
	rounds []prompt
}

// randomClient holds conversations that branch, and checks every upstream request of them.
type randomClient struct {
	*scene
	vendor *vendor
	random *rand.Rand
	// stored is set if it continues replies by their ids.
	stored bool
	past   []*exchanged
	// hidden and inserted count the requests with hidden rounds and with late tools.
	hidden, inserted int
}

// act makes one request. Most follow the latest reply.
func (c *randomClient) act() {
	if len(c.past) == 0 {
		c.follow(nil)
		return
	}
	earlier := oneOf(c.random, c.past...)
	switch c.random.IntN(12) {
	case 0:
		c.follow(nil)
	case 1, 2:
		c.follow(earlier)
	case 3, 4:
		c.retry(earlier)
	case 5:
		c.edit(earlier)
	default:
		c.follow(c.past[len(c.past)-1])
	}
}

// follow answers the reply to parent, or opens a conversation if that is nil.
func (c *randomClient) follow(parent *exchanged) {
	c.history, c.fields = nil, ""
	switch {
	case c.stored && parent == nil:
		c.startStored()
	case c.stored:
		c.last = parent.reply
		c.continueStored()
	case parent != nil:
		c.history = slices.Concat(parent.asked, parent.reply.replay)
	}
	need := oneOf(c.random, toolbox()[5:]...)
	if parent != nil && len(parent.reply.calls) > 0 {
		c.history = append(c.history, c.results(parent.reply.calls, fmt.Sprint("Result ", len(c.past), "."))...)
	} else {
		// The same few words recur, so that different conversations have the same history.
		c.add("user", oneOf(c.random, "Go on.", "Please "+strings.ReplaceAll(need.name, "_", " the ")+"."))
	}
	c.exchange(parent, oneOf(c.random, need.name, need.name, ""))
}

// retry sends a request again, as if its reply had not arrived.
func (c *randomClient) retry(original *exchanged) {
	c.history, c.fields = slices.Clone(original.asked), original.fields
	repeated := c.exchange(original.parent, oneOf(c.random, toolbox()[5:]...).name)
	c.expect(slices.Equal(repeated.rounds[0].blocks, original.rounds[0].blocks), "a retry got another prompt")
}

// edit rewords the last entry of an ancestor's history, and sends the rest again
// without its reasoning, which no upstream would accept after the change.
func (c *randomClient) edit(x *exchanged) {
	if c.stored || x.parent == nil || x.parent.parent == nil {
		c.follow(x.parent)
		return
	}
	at := len(x.parent.asked) - 1
	c.history, c.fields = slices.Clone(x.asked[:at]), ""
	c.history = append(c.history, strings.Replace(x.asked[at], `."`, fmt.Sprint(`, edit `, len(c.past), `."`), 1))
	for _, entry := range x.asked[at+1:] {
		if gjson.Get(entry, "content.0.type").Str == "thinking" {
			entry, _ = sjson.Delete(entry, "content.0")
		}
		if gjson.Get(entry, "type").Str != "reasoning" {
			c.history = append(c.history, entry)
		}
	}
	c.exchange(x.parent.parent, "")
}

// exchange sends the scene's request, for which the model needs a tool unless
// that is empty. The model may first search, or make an invalid call.
func (c *randomClient) exchange(parent *exchanged, need string) *exchanged {
	search, invalid := searchFor(oneOf(c.random, toolbox()...).name), call{name: "put", args: "{}"}
	c.vendor.aim(need, oneOf(c.random, nil, nil, nil, []call{search}, []call{invalid}, []call{search, invalid})...)
	before := len(c.vendor.answered())
	x := &exchanged{parent: parent, asked: slices.Clone(c.history), fields: c.fields}
	x.reply = c.send()
	x.rounds = c.vendor.answered()[before:]
	if len(x.rounds) == 0 || len(c.vendor.refusals) > 0 {
		c.Fatalf("request %d was refused: %q", len(c.past), c.vendor.refusals)
	}
	if need != "" {
		c.expectCalls(need, validArguments(need))
	}
	c.expectNotIn(x.reply.body, "namespace", "find_tools", "defer_loading", "tool_addition", "additional_tools")
	c.checkRounds(x)
	c.past = append(c.past, x)
	return x
}

// checkRounds requires that each round of x extends the prompt before it, and has all the reasoning.
func (c *randomClient) checkRounds(x *exchanged) {
	first := x.rounds[0]
	before := first
	switch {
	case x.parent != nil && c.stored:
		before = x.parent.rounds[len(x.parent.rounds)-1]
	case x.parent != nil:
		before = x.parent.rounds[0] // The client's history lacks the hidden rounds.
	}
	for i, round := range x.rounds {
		c.expect(gjson.Get(round.body, "tools").Raw == gjson.Get(before.body, "tools").Raw, "request %d changed the tools in round %d", len(c.past), i)
		c.expect(round.extends(before), "request %d does not extend the prompt in round %d", len(c.past), i)
		c.expect(round.lost == 0, "request %d lost reasoning in round %d", len(c.past), i)
		before = round
	}
	history := strings.Join(x.asked, "")
	given := strings.Count(history, `"signature"`) + strings.Count(history, `"encrypted_content"`)
	c.expect(c.stored || first.thoughts == given, "request %d gave %d of %d thoughts to the model", len(c.past), first.thoughts, given)

	if len(x.rounds) > 1 {
		c.hidden++
	}
	if strings.Contains(first.body, "tool_addition") || strings.Contains(first.body, "additional_tools") {
		c.inserted++
	}
}

func TestEachRequestExtendsTheLast(t *testing.T) {
	const seeds, requests = 2, 60
	table := behaviours{}
	for seed := range uint64(seeds) {
		for name, stored := range map[string]bool{"whole histories": false, "stored replies": true} {
			table[fmt.Sprint(name, ", seed ", seed)] = func(s *scene) {
				s.teach("outing/SKILL.md", "---\nsteps: [list_museum, create_ticket]\n---\nPlan a visit to the museum.")
				s.teach("rate_contract/SKILL.md", "Rate from one to five.")
				c := &randomClient{scene: s, vendor: s.withVendor(), random: rand.New(rand.NewPCG(seed, 0)), stored: stored}
				for len(c.past) < requests && !s.Failed() {
					c.act()
				}
				s.expect(c.hidden > requests/4 && c.inserted > requests/6, "%d requests had hidden rounds, and %d late tools", c.hidden, c.inserted)
				s.expect(s.proxy().metric(earlierReasoningLost) == 0, "a loss of earlier reasoning was reported")
			}
		}
	}
	play(t, table, lateDialects...)
}
