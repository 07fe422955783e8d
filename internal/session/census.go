package session

import (
	"maps"
	"time"

	"toolsift/internal/state"
)

// openHours is how long a conversation counts as open after its latest request.
// No client says when one has ended.
const openHours = 24

// census counts the shaped conversations by the hour of their latest request.
type census map[int64]int

func newCensusTable(store *state.Store) *state.Table[census] {
	return state.NewTable(store, state.Schema[census]{
		Name: "census", Version: 1, MaxAge: maxAge, MaxBytes: 1 << 16, Size: func(c *census) int { return 64 + 32*len(*c) }, Batched: true,
	})
}

func hourOf(t time.Time) int64 { return t.Unix() / 3600 }

// moveInCensus takes a conversation from one hour to another. The hour 0 stands for not being counted.
func (s *Store) moveInCensus(from, to int64) {
	if from == to {
		return
	}
	s.census.Update("", "", func(c *census) {
		if *c == nil {
			*c = census{}
		}
		(*c)[from]--
		(*c)[to]++
		maps.DeleteFunc(*c, func(hour int64, count int) bool { return count <= 0 || hour == 0 || hour < to-openHours })
	})
}

// OpenShaped returns about how many conversations with late tools have had a
// request in the day before now. They would lose their reasoning without toolsift.
func (s *Store) OpenShaped(now time.Time) int {
	open := 0
	s.census.View("", "", func(c *census) {
		for hour, count := range *c {
			if hour >= hourOf(now)-openHours {
				open += count
			}
		}
	})
	return open
}
