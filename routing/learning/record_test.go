package learning

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"toolsift/routing/internal/vector"
)

func randomLesson(random *rand.Rand, tools uint64, dimensions int) Lesson {
	key := func() []Key { return []Key{Key(random.Uint64N(tools))} }
	request := make([]float32, dimensions)
	for i := range request {
		request[i] = float32(random.NormFloat64())
	}
	return Lesson{Called: key(), Earlier: key(), Previous: key(), Request: vector.Unit(request), Model: "m", Fingerprint: uint16(random.Uint32()) | 1}
}

func TestARecordIsBounded(t *testing.T) {
	for _, dimensions := range []int{384, 3072} {
		random := rand.New(rand.NewPCG(1, 2))
		var r Record
		for range 1500 {
			r = r.Learn(randomLesson(random, 700, dimensions))
			if r.Bytes() > 1200<<10 {
				t.Fatalf("%d tools of %d dimensions take %d bytes", len(r.Tools), dimensions, r.Bytes())
			}
		}
	}
}

func TestLearningLeavesEarlierRecordsAlone(t *testing.T) {
	learn := func(r Record, seed uint64) Record {
		random := rand.New(rand.NewPCG(seed, 0))
		for range 2 * decayEvery {
			r = r.Learn(randomLesson(random, 20, 8))
		}
		return r
	}
	first := learn(Record{}, 1)
	learn(first, 2)
	if !reflect.DeepEqual(first, learn(Record{}, 1)) {
		t.Error("a record changed while a later one learnt")
	}
}

func TestWhatIsNoLongerUsedIsForgotten(t *testing.T) {
	const old, companion, current Key = 1, 2, 3
	r := Record{}.Learn(Lesson{Called: []Key{old, companion}, Request: []float32{1, 0}, Fingerprint: 1})
	for i := range 20 * decayEvery {
		r = r.Learn(Lesson{Called: []Key{current}, Fingerprint: uint16(i + 1)})
	}
	if len(r.Tools) != 1 {
		t.Errorf("%d tools are remembered", len(r.Tools))
	}
}

func TestTheMeanRequestFollowsAChange(t *testing.T) {
	var r Record
	for i := range 600 {
		request := []float32{1, 0}
		if i >= 500 {
			request = []float32{0, 1}
		}
		r = r.Learn(Lesson{Called: []Key{1}, Request: request, Fingerprint: uint16(i + 1)})
	}
	if got := r.Tools[1].Resemblance([]float32{0, 1}); got < 0.95 {
		t.Errorf("the new kind of request has a resemblance of %v", got)
	}
}

func TestAnotherModelKeepsCountsAndDropsVectors(t *testing.T) {
	r := Record{}.Learn(Lesson{Called: []Key{1}, Request: []float32{1, 0}, Model: "old", Fingerprint: 1})
	r = r.Learn(Lesson{Called: []Key{2}, Request: []float32{1, 0}, Model: "new", Fingerprint: 1})
	if old := r.Tools[1]; old.Calls != 1 || old.Request != nil || r.Model != "new" {
		t.Errorf("under the model %q the old tool is %+v", r.Model, old)
	}
}
