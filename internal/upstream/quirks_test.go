package upstream

import (
	"testing"
	"testing/synctest"
	"time"

	"toolsift/internal/model"
	"toolsift/internal/state"
)

func TestQuirksLastOnlyOnceConfirmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := NewQuirkStore(state.Memory())
		open := func() *LearntQuirks {
			return store.Open("ann", "azure", "m", model.Spec{Limits: model.Limits{MaxTools: 200}})
		}
		expect := func(when string, lessons *LearntQuirks, want Quirks) {
			t.Helper()
			if lessons.Quirks != want {
				t.Errorf("%s: got %+v, want %+v", when, lessons.Quirks, want)
			}
		}
		learnt := Quirks{Limits: model.Limits{MaxTools: 128, MaxDescription: 1024}, RefusesUsage: true, SignsReasoning: true}

		lessons := open()
		lessons.Quirks = learnt
		expect("before an answer", open(), Quirks{})
		lessons.Discard()
		lessons.Confirm("")
		expect("once discarded", open(), Quirks{})

		lessons.Quirks = learnt
		lessons.Confirm("")
		expect("once confirmed", open(), learnt)
		if got, want := open().Spec(), (model.Spec{Limits: model.Limits{MaxTools: 128, MaxDescription: 1024}, SignedReasoning: true}); got != want {
			t.Errorf("the spec are %+v, want %+v", got, want)
		}
		expect("for another caller", store.Open("bo", "azure", "m", model.Spec{}), Quirks{})
		expect("for another upstream", store.Open("ann", "openai", "m", model.Spec{}), Quirks{})
		expect("for another model", store.Open("ann", "azure", "n", model.Spec{}), Quirks{})

		time.Sleep(2 * limitTTL)
		expect("hours later", open(), Quirks{SignsReasoning: true})
	})
}
