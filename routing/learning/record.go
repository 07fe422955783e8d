// Package learning owns what the ranker learns from the calls that a model really
// makes: which requests each tool answers, and which tools go together. It
// holds counts and mean vectors, and no text.
package learning

import (
	"cmp"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"toolsift/routing/internal/vector"
)

// Key identifies a tool by its name, in any catalog and any process.
type Key uint64

// KeyOf returns the key of a tool.
func KeyOf(namespace, name string) Key {
	return Key(xxh3.HashStringSeed(name, xxh3.HashString(namespace)))
}

// Record is what has been learnt from one caller. It is plain data and is never
// changed in place, so it can be read without a lock. The zero value is empty.
type Record struct {
	Lessons uint64
	// Calls counts the calls that were learnt from, and Repeats those of a tool that was already known. Both fade.
	Calls, Repeats float32
	// Model is the version of the embedding model that the vectors came from.
	Model string
	Tools map[Key]*Tool
}

// Tool is what has been learnt of one tool. Its counts fade.
type Tool struct {
	// Calls counts the conversations that called the tool.
	Calls float32
	// Request is the mean vector of the requests that led to those calls, and Requests is their count.
	Request  []float32
	Requests float32
	// With counts the tools that were called for the same request, and Next those called right after.
	With, Next []Companion
	// Recent holds fingerprints of the latest requests, so that one that is repeated counts once.
	Recent [4]uint16
	// Lesson is the number of the last lesson that concerned the tool.
	Lesson uint64
}

// Companion counts how often one tool came with another.
type Companion struct {
	Tool  Key
	Count float32
}

// Lesson is what one reply of a model shows.
type Lesson struct {
	// Called are the tools that the reply calls and that its conversation had not called before.
	Called []Key
	// Earlier are the tools that were first called for the same request, in earlier replies.
	Earlier []Key
	// Previous are the tools of the conversation's last calls.
	Previous []Key
	// Request is the unit vector of the user's request by Model, or nil.
	Request     []float32
	Model       string
	Fingerprint uint16
}

// Learn returns the record with a lesson added.
func (r Record) Learn(lesson Lesson) Record {
	called := slices.DeleteFunc(slices.Clone(lesson.Called), func(key Key) bool {
		known := r.Tools[key]
		return known != nil && slices.Contains(known.Recent[:], lesson.Fingerprint)
	})
	if len(called) == 0 {
		return r
	}
	next := r
	next.Lessons++
	next.Tools = make(map[Key]*Tool, len(r.Tools)+len(called))
	maps.Copy(next.Tools, r.Tools)
	if lesson.Request != nil && lesson.Model != r.Model {
		next.changeModel(lesson.Model)
	}
	for i, key := range called {
		next.Calls++
		if known := r.Tools[key]; known != nil && known.Calls > 0 {
			next.Repeats++
		}
		next.edit(key).addCall(lesson)
		for _, other := range slices.Concat(lesson.Earlier, called[:i]) {
			next.pair(key, other)
			next.pair(other, key)
		}
		for _, previous := range lesson.Previous {
			t := next.edit(previous)
			t.Next = counted(t.Next, key)
		}
	}
	if next.Lessons%decayEvery == 0 {
		next.fade()
	}
	next.trim(min(maxTools, maxFloats/max(len(lesson.Request), 1)))
	return next
}

// edit replaces a tool with a copy that may be changed. The copy still shares its slices.
func (r *Record) edit(key Key) *Tool {
	var t Tool
	if known := r.Tools[key]; known != nil {
		t = *known
	}
	t.Lesson = r.Lessons
	r.Tools[key] = &t
	return &t
}

func (r *Record) pair(key, other Key) {
	t := r.edit(key)
	t.With = counted(t.With, other)
}

// changeModel drops the vectors, which mean nothing to another model, and keeps the counts.
func (r *Record) changeModel(model string) {
	r.Model = model
	for key, known := range r.Tools {
		t := *known
		t.Request, t.Requests = nil, 0
		r.Tools[key] = &t
	}
}

func (t *Tool) addCall(lesson Lesson) {
	t.Calls++
	t.Recent = [...]uint16{lesson.Fingerprint, t.Recent[0], t.Recent[1], t.Recent[2]}
	if lesson.Request == nil {
		return
	}
	if len(t.Request) != len(lesson.Request) {
		t.Request, t.Requests = nil, 0
	}
	t.Requests = min(t.Requests+1, meanWindow)
	mean := make([]float32, len(lesson.Request))
	vector.AddScaled(mean, t.Request, 1-1/t.Requests)
	vector.AddScaled(mean, lesson.Request, 1/t.Requests)
	t.Request = mean
}

// counted returns a copy of list with one more count for key. In a full list, key replaces the rarest.
func counted(list []Companion, key Key) []Companion {
	list = slices.Clone(list)
	i := slices.IndexFunc(list, func(c Companion) bool { return c.Tool == key })
	if i < 0 {
		i = min(len(list), maxCompanions-1)
		list = append(list[:i], Companion{Tool: key})
	}
	list[i].Count++
	slices.SortStableFunc(list, func(a, b Companion) int { return cmp.Compare(b.Count, a.Count) })
	return list
}

func (r *Record) fade() {
	r.Calls *= decay
	r.Repeats *= decay
	for key, known := range r.Tools {
		t := *known
		t.Calls *= decay
		t.Requests *= decay
		t.With, t.Next = faded(t.With), faded(t.Next)
		r.Tools[key] = &t
		if t.Calls < forgotten && len(t.Next) == 0 {
			delete(r.Tools, key)
		}
	}
}

func faded(list []Companion) []Companion {
	var kept []Companion
	for _, c := range list {
		if c.Count*decay >= forgotten {
			kept = append(kept, Companion{c.Tool, c.Count * decay})
		}
	}
	return kept
}

// trim drops the tools that have gone unused for longest.
func (r *Record) trim(most int) {
	if len(r.Tools) <= most {
		return
	}
	newestFirst := slices.SortedFunc(maps.Keys(r.Tools), func(a, b Key) int {
		return cmp.Or(cmp.Compare(r.Tools[b].Lesson, r.Tools[a].Lesson), cmp.Compare(a, b))
	})
	for _, key := range newestFirst[most:] {
		delete(r.Tools, key)
	}
}

// Bytes estimates the memory that r holds.
func (r Record) Bytes() int {
	const perTool, perCompanion = 150, 16
	size := 0
	for _, t := range r.Tools {
		size += perTool + 4*len(t.Request) + perCompanion*(len(t.With)+len(t.Next))
	}
	return size
}
