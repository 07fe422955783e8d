package routing

import (
	"context"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"toolsift/routing/internal/vector"
	"toolsift/routing/learning"
)

// maxLessonTools is how many calls of one reply, or of one request, are learnt from.
const maxLessonTools = 8

// With returns the same catalog, ranking with what has been learnt from one caller.
func (c *Catalog) With(record learning.Record) *Catalog { return &Catalog{c.index, record} }

// Lesson returns what is shown by a model's answering conversation with calls of
// these tools. Only the first call of a tool in a conversation teaches anything,
// so that one long conversation cannot outweigh many short ones.
func (c *Catalog) Lesson(conversation []Message, calls []int) learning.Lesson {
	lesson := learning.Lesson{}
	seen := map[int]bool{}
	addNew := func(keys []learning.Key, calls []int) []learning.Key {
		for _, tool := range calls {
			if c.isTool(tool) && !seen[tool] && len(keys) < maxLessonTools {
				keys = append(keys, c.entries[tool].key)
			}
			seen[tool] = true
		}
		return keys
	}
	request := ""
	for _, message := range conversation {
		if message.Role == User {
			request, lesson.Earlier = message.Text, nil
		}
		lesson.Earlier = addNew(lesson.Earlier, message.Calls)
	}
	lesson.Called = addNew(nil, calls)
	if len(lesson.Called) == 0 {
		return learning.Lesson{}
	}
	lesson.Previous = c.lastCalls(conversation)
	lesson.Fingerprint = uint16(xxh3.HashString(request)) | 1
	if s := c.usableSpace(); s != nil {
		// Without a deadline the matcher uses only a vector that ranking has left in the cache.
		cachedOnly := matcher{index: c.index, space: s}
		lesson.Request, lesson.Model = cachedOnly.request(context.Background(), request).vector, s.model
	}
	return lesson
}

// lastCalls returns the tools of the last message that calls any.
func (c *index) lastCalls(conversation []Message) []learning.Key {
	for _, message := range slices.Backward(conversation) {
		var keys []learning.Key
		for _, tool := range message.Calls {
			if c.isTool(tool) && len(keys) < maxCalled && !slices.Contains(keys, c.entries[tool].key) {
				keys = append(keys, c.entries[tool].key)
			}
		}
		if len(keys) > 0 {
			return keys
		}
	}
	return nil
}

// addUsage moves likelihood to the tools that were called for requests like the
// latest, and to those that are called often. A fixed share stays where the
// definitions put it, so a tool that was never called can still be sent.
func (d *decision) addUsage(record learning.Record, s *space) {
	relevance := record.Relevance()
	d.experience = relevance * float32(record.Lessons) / (float32(record.Lessons) + halfExperience)
	var request []float32
	if s != nil && s.model == record.Model {
		request = d.latest.vector
	}
	logits := make([]float32, len(d.called))
	for key, t := range record.Tools {
		if tool, ok := d.catalog.byKey[key]; ok && !d.called[tool] {
			resemblance := t.Resemblance(request)
			logits[tool] = relevance * (learntGain*t.Trust()*max(resemblance-learntFloor, 0) + priorGain*float32(math.Log1p(float64(t.Calls))))
			d.hasContext = d.hasContext || resemblance*t.Trust() >= familiar
		}
	}

	learnt := slices.Clone(d.likelihood)
	for tool, logit := range logits {
		if logit > 0 {
			base := unseenShare / float32(len(logits))
			learnt[tool] = (learnt[tool]+base)*float32(math.Exp(float64(logit))) - base
		}
	}
	before, after := sum(d.likelihood), sum(learnt)
	if after == 0 {
		return
	}
	shrink := max(before, min(after, confident)) / after
	vector.Scale(learnt, shrink)
	d.bestUnaided *= 1 - learntShare*(1-shrink)
	for tool, logit := range logits {
		gain := learntShare * (learnt[tool] - d.likelihood[tool])
		if d.likelihood[tool] >= confident {
			// What the user clearly asks for stays so, whatever others have called.
			d.likelihood[tool] = max(d.likelihood[tool]+gain, confident)
		} else {
			d.likelihood[tool] += gain
		}
		if logit > 0 {
			d.credit(tool, gain, cause{kind: calledForSimilar})
		}
	}
}

// addCompanions raises the tools that were called together with the likeliest
// ones, and those that followed the conversation's last calls.
func (d *decision) addCompanions(record learning.Record, conversation []Message) {
	c := d.catalog
	for _, seed := range best(d.likelihood[:len(d.called)], linkSeeds) {
		if d.called[seed.position()] {
			continue
		}
		for key, chance := range record.With(c.entries[seed.position()].key) {
			if tool, ok := c.byKey[key]; ok {
				d.raise(tool, withWeight*chance*seed.value(), cause{kind: calledWith, tool: seed.position()})
			}
		}
	}
	previous := c.lastCalls(conversation)
	weight := nextWeight
	if len(previous) > 0 && conversation[len(conversation)-1].Role == User {
		// A new request that says what it wants outweighs what usually comes next.
		weight *= 1 - d.latest.strength()*newRequestDiscount
	}
	for _, last := range previous {
		why := cause{kind: calledAfter, tool: c.byKey[last]}
		for key, chance := range record.Next(last) {
			if tool, ok := c.byKey[key]; ok {
				d.raise(tool, weight*chance/float32(len(previous)), why)
			}
		}
	}
}
