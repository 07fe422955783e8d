package plan

import (
	"slices"
	"sync"
	"time"
)

// fade is what an application's figures are multiplied by when a conversation
// opens, so that they speak of about the last fifty.
const fade = 0.98

type modelKey struct {
	caller string
	name   uint64
}

type appKey struct {
	model   modelKey
	catalog uint64
}

// app is what is known of one caller's use of one catalog on one model.
type app struct {
	mu    sync.Mutex
	cache cache
	style style // in which conversations open

	bills         [styles]tally
	conversations float64
	histories     float64 // bytes, summed over steps
	steps         float64
	growths       [styles]float64

	general    *habit    // of conversations whose system prompt is new
	habits     []*habit  // by system prompt, the latest used last
	allSent    time.Time // when the latest request came, which sent everything at least on paper
	lastPrompt uint64
}

func newApp() *app {
	return &app{general: newHabit(0, nil), cache: cache{fit: fit{perByte: 0.25}, life: shortestLife}}
}

func (a *app) bytes() int {
	total := 1024 + a.general.bytes() + a.cache.sent.bytes()
	for _, h := range a.habits {
		total += h.bytes()
	}
	return total
}

// open counts a new conversation.
func (a *app) open() {
	for style := range a.bills {
		a.bills[style], a.growths[style] = a.bills[style].times(fade), fade*a.growths[style]
	}
	a.conversations, a.steps, a.histories = fade*a.conversations+1, fade*a.steps, fade*a.histories
}

// horizon is the expected number of steps that follow this one.
func (a *app) horizon() float64 { return (a.steps + 4) / (a.conversations + 1) }

// regrowth is how often a conversation's set is expected to grow in a style.
func (a *app) regrowth(s style) float64 { return a.growths[s] / (a.conversations + 1) }

// habitsOf returns the habits that a conversation teaches, and notes them in it.
func (a *app) habitsOf(c *conversation, continues bool, prompt uint64, text string) []*habit {
	const mostHabits = 16
	at := slices.IndexFunc(a.habits, func(h *habit) bool {
		return continues && h.id == c.habit || !continues && h.prompt == prompt
	})
	if at < 0 {
		words := newSketch(text)
		at = nearest(a.habits, words)
		if c.novel = at < 0; c.novel {
			a.habits = append(a.habits[max(len(a.habits)-mostHabits+1, 0):], newHabit(prompt, words))
			at = len(a.habits) - 1
		}
	}
	h := a.habits[at]
	a.habits, c.habit = append(slices.Delete(a.habits, at, at+1), h), h.id
	if c.novel {
		return []*habit{a.general, h}
	}
	return []*habit{h}
}
