package exchange

import (
	"time"

	"toolsift/internal/state"
	"toolsift/routing/learning"
)

// learner keeps, for each caller, what the ranker has learnt from the model's
// calls. A nil learner knows nothing and learns nothing.
type learner struct {
	records *state.Table[learning.Record]
}

func newLearner(enabled bool, store *state.Store) *learner {
	if !enabled {
		return nil
	}
	return &learner{state.NewTable(store, state.Schema[learning.Record]{
		Name: "learning", Version: 1, MaxAge: 60 * 24 * time.Hour, MaxBytes: 16 << 20, Size: (*learning.Record).Bytes, Batched: true,
	})}
}

func (l *learner) recall(r *request) learning.Record {
	if l == nil || r.catalog.Ranker == nil {
		return learning.Record{}
	}
	record, _ := l.records.Get(r.caller, "")
	return record
}

// learn notes that the model called these tools. A call that the client forced
// says nothing about what the request needs.
func (l *learner) learn(r *request, called []int) {
	if l == nil || r.catalog.Ranker == nil || len(called) == 0 || len(r.wire.Chosen) > 0 {
		return
	}
	lesson := r.catalog.Ranker.Lesson(r.catalog.Conversation(r.history.Messages), called)
	if len(lesson.Called) > 0 {
		l.records.Update(r.caller, "", func(record *learning.Record) { *record = record.Learn(lesson) })
	}
}
