package upstream

import (
	"time"

	"toolsift/internal/model"
)

const (
	// A request in which the model invents a tool adds inventionWeight to its score,
	// and one with only real tools takes 1 away. So the score rises only for a model
	// that invents in about one request of ten, or more.
	inventionWeight = 10
	// inventiveScore marks a model as small, for inventiveTTL.
	inventiveScore = 25
	inventiveTTL   = 24 * time.Hour
)

// inventions follows how often a model calls tools that do not exist.
type inventions struct {
	Score    int
	MarkedAt time.Time
}

// NoteCalls records whether any call of a request named a tool that does not exist.
func (l *LearntQuirks) NoteCalls(invented bool) {
	if l.size() == model.Small || !invented && l.inventions.Score == 0 {
		return
	}
	l.store.records.Update(l.caller, l.key, func(record *quirkRecord) {
		switch seen := &record.Inventions; {
		case !invented:
			seen.Score = max(seen.Score-1, 0)
		case seen.Score+inventionWeight < inventiveScore:
			seen.Score += inventionWeight
		default:
			*seen = inventions{MarkedAt: time.Now()}
		}
	})
}

// size completes the configured size by what traffic has shown. A model on a
// self-hosted server counts as small unless its name says otherwise.
func (l *LearntQuirks) size() model.Size {
	size, selfHosted := l.configured.Size, l.told != toldWindow{}
	if size == model.UnknownSize && selfHosted || size != model.StatedLarge && time.Since(l.inventions.MarkedAt) < inventiveTTL {
		return model.Small
	}
	return size
}
